"""Plots of many runs: a panel for each task, and a line with a band for each method."""

from __future__ import annotations

import collections
import math
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.bench.results import get_monitor_files, read_log
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import quietly
from baselines_imit.storage.files import atomic_write
from baselines_imit.studies.runs import Run, name_methods
from baselines_imit.studies.scores import Protocol, expert_return, score_of

POINTS = 200
EPISODES_IN_A_MEAN = 100
_STEPS = ("TimestepsSoFar", "misc/total_timesteps", "total_timesteps", "time/total_timesteps", "total timesteps")
_RETURNS = ("EpTrueRewMean", "EpRewMean", "eprewmean", "ep_reward_mean", "ep_rewmean", "rollout/ep_rew_mean")

Line = Any  # x [points], and y [seeds, points]


def learning_curve(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Env steps and the mean true training return.

    Another project's come from its monitor files if it has any, since its progress file may hold scaled returns.
    """
    progress, monitors = run.folder / "progress.csv", [] if run.config else get_monitor_files(run.folder)
    if monitors:
        logs = [read_log(path) for path in monitors]
        times = np.concatenate([log.columns["t"] + log.header.get("t_start", 0) for log in logs])
        returns, lengths = (np.concatenate([log.columns[name] for log in logs])[np.argsort(times)] for name in "rl")
        steps, returns = np.cumsum(lengths), _trailing_mean(returns, EPISODES_IN_A_MEAN)
    else:
        columns = read_log(progress).columns if progress.is_file() and progress.stat().st_size else {}
        x, y = (next((name for name in names if name in columns), None) for names in (_STEPS, _RETURNS))
        if x is None or y is None:
            raise UserError("it has logged no returns")
        steps, returns = columns[x] * (run.config.get("ranks", 1) if x == "misc/total_timesteps" else 1), columns[y]
    known = np.isfinite(steps) & np.isfinite(returns)
    if not known.any():
        raise UserError("it has logged no returns")
    return steps[known], returns[known]


def _trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    sums, ends = np.concatenate([[0], np.cumsum(values)]), np.arange(1, len(values) + 1)
    return (sums[ends] - sums[np.maximum(ends - window, 0)]) / np.minimum(ends, window)


def _over_seeds(curves: Sequence[tuple[np.ndarray, np.ndarray]], smooth: int) -> Line:
    """Over the steps that all seeds have reached."""
    last = min(steps[-1] for steps, _ in curves)
    grid = np.linspace(min(last, max(steps[0] for steps, _ in curves)), last, POINTS)
    return grid, np.array([np.interp(grid, steps, _trailing_mean(returns, smooth)) for steps, returns in curves])


def _gather(runs: Sequence[Run], ignored: Sequence[str], measure: Callable[[Run], Any]) -> tuple[Any, Any, list[str]]:
    """The measures by task and method, the experts' returns by task, and notes."""
    panels: Any = collections.defaultdict(lambda: collections.defaultdict(list))
    experts: Any = collections.defaultdict(list)
    notes = []
    for run, method in zip(runs, name_methods(runs, ignored)):
        try:
            measured = measure(run)
        except UserError as error:
            notes.append(f"Left out: {run.folder}: {error}")
            continue
        panels[run.task][method].append(measured)
        notes += [] if run.is_finished else [f"Unfinished: {run.folder}"]
        experts[run.task] += (
            [expert_return(run)] if run.config.get("demonstrations", {}).get("return_mean") is not None else []
        )
    if not panels:
        raise UserError(f"There is nothing to plot. {notes[0]}")
    return panels, experts, notes


def plot_curves(runs: Sequence[Run], path: Path, smooth: int) -> list[str]:
    """Returns notes on the runs that are left out or unfinished."""
    panels, experts, notes = _gather(runs, (), learning_curve)
    draw_curves(path, panels, experts, smooth)
    return notes


def draw_curves(path: Path, panels: Any, experts: Any, smooth: int = 1) -> None:
    """`panels[task][method]` has the steps and the returns of each seed."""
    lines = {task: {name: _over_seeds(it, smooth) for name, it in methods.items()} for task, methods in panels.items()}
    spread = {
        task: {name: (x, y.mean(0), y.std(0), f"{len(y)}") for name, (x, y) in it.items()} for task, it in lines.items()
    }
    _draw(path, spread, experts, "Env steps", "Training return")


def plot_against_trajectories(runs: Sequence[Run], path: Path, protocol: Protocol) -> list[str]:
    def measure(run: Run) -> tuple[int, float]:
        if not run.settings.get("num_expert_trajs"):
            raise UserError("it used no demonstrations")
        return run.settings["num_expert_trajs"], score_of(run, protocol)

    panels, experts, notes = _gather(runs, ("num_expert_trajs", "traj_frac", "max_iters"), measure)
    draw_against_trajectories(path, panels, experts, protocol.normalize)
    return notes


def draw_against_trajectories(path: Path, panels: Any, experts: Any, normalized: bool) -> None:
    """`panels[task][method]` has the number of trajectories and the score of each run."""

    def line(points: Sequence[tuple[int, float]]) -> Any:
        counts, scores = np.array(points).T
        groups = [scores[counts == count] for count in np.unique(counts)]
        seeds = " to ".join(map(str, sorted({min(map(len, groups)), max(map(len, groups))})))
        return np.unique(counts), np.array([it.mean() for it in groups]), np.array([it.std() for it in groups]), seeds

    lines = {task: {name: line(points) for name, points in methods.items()} for task, methods in panels.items()}
    experts = {task: [1.0] for task in panels} if normalized else experts
    _draw(path, lines, experts, "Expert trajectories", "Normalised score" if normalized else "Return", marker="o")


def _text(name: str) -> str:
    return name.replace("$", r"\$")


def _draw(path: Path, panels: Any, experts: Any, xlabel: str, ylabel: str, marker: str = "") -> None:
    with quietly():
        from matplotlib import rc_context, ticker
        from matplotlib.figure import Figure

    methods = list(dict.fromkeys(name for lines in panels.values() for name in lines))
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(3.6 * columns, 4.8), 3.0 * rows), dpi=200, constrained_layout=True)
    for number, (task, lines) in enumerate(panels.items(), 1):
        axes, handles, labels = figure.add_subplot(rows, columns, number), [], []
        for name, (x, mean, spread, seeds) in lines.items():
            index = methods.index(name)
            style: Any = dict(color=f"C{index % 10}", linestyle=("-", "-.", ":")[index // 10 % 3])
            handles += axes.plot(x, mean, marker=marker or ("o" if x[0] == x[-1] else ""), markersize=4, **style)
            axes.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.2, linewidth=0)
            labels.append(f"\u200b{_text(name)} (n = {seeds})")  # a label that starts with _ would be hidden
        if experts.get(task):
            handles.append(axes.axhline(np.mean(experts[task]), color="black", linestyle="--", linewidth=0.8))
            labels.append("expert")
        axes.set(title=_text(task), xlabel=xlabel, ylabel=ylabel)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.grid(alpha=0.25)
        for side in ("top", "right"):
            axes.spines[side].set_visible(False)
        axes.legend(handles[-20:], labels[-20:], fontsize="x-small", frameon=False)
    with rc_context({"pdf.fonttype": 42}), atomic_write(path) as file:  # journals refuse Type 3 fonts
        figure.savefig(file, format=path.suffix[1:].lower())
