"""baselines' functions for loading, smoothing and plotting many runs."""

from __future__ import annotations

import collections
import json
import math
import os
import re
import sys
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence, Tuple

import numpy as np

from baselines_imit.bench import results as logs
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike, user_path

Curve = Tuple[np.ndarray, np.ndarray]
GRID_POINTS = 512
COLORS = [f"C{number}" for number in range(10)]


def smooth(y: Any, radius: int, mode: str = "two_sided", valid_only: bool = False) -> np.ndarray:
    """The mean over `radius` points on each side, or if `mode` is 'causal' over the last `radius` points.

    With `valid_only` the first `radius` points are NaN, and if two-sided the last too. A series shorter than
    2 * radius + 1 becomes its mean.
    """
    if mode not in ("two_sided", "causal"):
        raise UserError(f"mode must be 'two_sided' or 'causal', not {mode!r}.")
    values = np.asarray(y, float)
    if len(values) < 2 * radius + 1:
        return np.full(len(values), values.mean() if len(values) else 0.0)
    ahead = radius if mode == "two_sided" else 0
    window = np.ones(2 * radius + 1 if mode == "two_sided" else radius)
    sums, counts = (np.convolve(it, window)[ahead : ahead + len(values)] for it in (values, np.ones(len(values))))
    means = sums / counts
    if valid_only:
        means[:radius] = means[len(means) - ahead :] = np.nan
    return means


def one_sided_ema(
    xolds: Any,
    yolds: Any,
    low: float | None = None,
    high: float | None = None,
    n: int = GRID_POINTS,
    decay_steps: float = 1.0,
    low_counts_threshold: float = 1e-8,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Resamples a curve at `n` even steps from `low` to `high`, which default to its ends. Returns (x, y, weight).

    Each y is a mean of the points up to its x, whose weights fall by e for every `decay_steps` steps back. It is NaN
    where the weights add up to less than `low_counts_threshold`.
    """
    from scipy.signal import lfilter  # slow to import

    x, y = np.asarray(xolds, float), np.asarray(yolds, float)
    low, high = x[0] if low is None else low, x[-1] if high is None else high
    if len(x) != len(y) or not x[0] <= low < high <= x[-1]:
        raise UserError(f"Cannot resample {len(y)} values at {len(x)} x from {x[0]} to {x[-1]} over {low} to {high}.")
    grid, spacing = np.linspace(low, high, n, retstep=True)
    x, y = x[x <= high], y[x <= high]
    cells = np.searchsorted(grid, x)
    weights = np.exp((x - grid[cells]) / (spacing * decay_steps))
    sums, counts = (
        lfilter([1.0], [1.0, -math.exp(-1 / decay_steps)], np.bincount(cells, it, n)) for it in (weights * y, weights)
    )
    return grid, _mean_where_known(sums, counts, low_counts_threshold), counts


def symmetric_ema(
    xolds: Any,
    yolds: Any,
    low: float | None = None,
    high: float | None = None,
    n: int = GRID_POINTS,
    decay_steps: float = 1.0,
    low_counts_threshold: float = 1e-8,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`one_sided_ema` over the points on both sides."""
    x, y = np.asarray(xolds, float), np.asarray(yolds, float)
    grid, before, counts_before = one_sided_ema(x, y, low, high, n, decay_steps, 0)
    _, after, counts_after = one_sided_ema(-x[::-1], y[::-1], -grid[-1], -grid[0], n, decay_steps, 0)
    sums = np.where(counts_before, before * counts_before, 0) + np.where(counts_after, after * counts_after, 0)[::-1]
    counts = counts_before + counts_after[::-1]
    return grid, _mean_where_known(sums, counts, low_counts_threshold), counts


def _mean_where_known(sums: np.ndarray, counts: np.ndarray, threshold: float) -> np.ndarray:
    return sums / np.where((counts >= threshold) & (counts > 0), counts, np.nan)


class Result(NamedTuple):
    monitor: Any = None  # DataFrames
    progress: Any = None
    dirname: Any = None
    metadata: Any = None  # of metadata.json


def load_results(
    root_dir_or_dirs: PathLike | Sequence[PathLike],
    enable_progress: bool = True,
    enable_monitor: bool = True,
    verbose: bool = False,
) -> list[Result]:
    """A Result for each folder under the roots that holds a progress or a monitor file."""
    roots = [root_dir_or_dirs] if isinstance(root_dir_or_dirs, (str, os.PathLike)) else root_dir_or_dirs
    results = []
    for root in map(user_path, roots):
        if not root.is_dir():
            raise UserError(f"{root} is not a folder. Give one that holds runs.")
        for folder in sorted(Path(name) for name, _, _ in os.walk(root)):
            result = _read_folder(folder, enable_progress, enable_monitor)
            if result.monitor is not None or result.progress is not None:
                results.append(result)
                if verbose:
                    print(f"Loaded {folder}")
    return results


def _read_folder(folder: Path, progress: bool, monitor: bool) -> Result:
    table = logs.progress_file(folder) if progress else None
    has_monitor = monitor and any(folder.glob("*monitor.csv"))
    metadata = folder / "metadata.json"
    return Result(
        logs.load_results(folder) if has_monitor else None,
        logs.read_frame(table) if table else None,
        str(folder),
        json.loads(metadata.read_text("utf-8")) if metadata.is_file() else None,
    )


def default_xy_fn(r: Result) -> Curve:
    """Smoothed returns against steps."""
    if r.monitor is None:
        raise UserError(f"{r.dirname} has no monitor file. Give an xy_fn that reads its progress.")
    return np.cumsum(r.monitor.l), smooth(r.monitor.r, 10)


def default_split_fn(r: Result) -> str:
    """The folder's name without a seed at its end: 'ppo' for 'ppo-3'."""
    return re.sub(r"-\d+$", "", Path(r.dirname).name)


def plot_results(
    allresults: Sequence[Result],
    *,
    xy_fn: Callable[[Result], Any] = default_xy_fn,
    split_fn: Callable[[Result], str] | None = default_split_fn,
    group_fn: Callable[[Result], str] | None = default_split_fn,
    average_group: bool = False,
    shaded_std: bool = True,
    shaded_err: bool = True,
    figsize: tuple[float, float] | None = None,
    legend_outside: bool = False,
    resample: int = 0,
    smooth_step: float = 1.0,
    tiling: str = "vertical",
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> tuple[Any, np.ndarray]:
    """A panel for each `split_fn` and a colour for each `group_fn`. Returns the figure and its axes [rows, columns].

    `resample` is a number of points for `symmetric_ema`, with the decay `smooth_step`. `average_group` draws each
    group's mean over the x that its runs share, with bands of the standard deviation and the standard error.
    """
    from matplotlib import pyplot

    panels: dict[str, dict[str, list[Curve]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for result in allresults:
        x, y = xy_fn(result)
        if len(y) == 0:
            print(f"{result.dirname} has nothing to plot yet, and is left out.", file=sys.stderr)
            continue
        curve = np.arange(len(y)) if x is None else np.asarray(x), np.asarray(y)
        panels[split_fn(result) if split_fn else ""][group_fn(result) if group_fn else ""].append(curve)
    rows, columns = _tiles(len(panels), tiling)
    figure, grid = pyplot.subplots(rows, columns, squeeze=False, figsize=figsize or (6 * columns, 6 * rows))
    names = sorted({name for groups in panels.values() for name in groups})
    for axes, (title, groups) in zip(grid.flat, sorted(panels.items())):
        lines = {}
        for name, curves in sorted(groups.items()):
            color = COLORS[names.index(name) % len(COLORS)]
            if average_group:
                x, ys = _on_one_grid(curves, resample or GRID_POINTS, smooth_step)
                mean, std = ys.mean(0), ys.std(0)
                (lines[f"{name} ({len(ys)})"],) = axes.plot(x, mean, color=color)
                for shown, width, alpha in ((shaded_err, std / math.sqrt(len(ys)), 0.4), (shaded_std, std, 0.2)):
                    if shown:
                        axes.fill_between(x, mean - width, mean + width, color=color, alpha=alpha)
                continue
            for x, y in curves:
                drawn = symmetric_ema(x, y, n=resample, decay_steps=smooth_step)[:2] if resample else (x, y)
                (lines[name],) = axes.plot(*drawn, color=color)
        if any(groups):
            place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if legend_outside else {}
            axes.legend(list(lines.values()), list(lines), **place)
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    figure.tight_layout()
    return figure, grid


def _tiles(panels: int, tiling: str) -> tuple[int, int]:
    if panels == 0:
        raise UserError("There are no results to plot. Check the folders given to load_results.")
    columns = {"vertical": 1, "horizontal": panels, "symmetric": math.ceil(math.sqrt(panels))}
    if tiling not in columns:
        raise UserError(f"tiling must be one of {', '.join(columns)}, not {tiling!r}.")
    return math.ceil(panels / columns[tiling]), columns[tiling]


def _on_one_grid(curves: Sequence[Curve], points: int, decay_steps: float) -> Curve:
    low, high = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    resampled = [symmetric_ema(x, y, low, high, points, decay_steps) for x, y in curves]
    return resampled[0][0], np.array([y for _, y, _ in resampled])
