"""The plots that a run leaves in its folder."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.runtime.imports import quietly
from baselines_imit.storage.files import atomic_write


@contextlib.contextmanager
def _plot(path: Path, title: str, xlabel: str, ylabel: str, legend: str) -> Iterator[Any]:
    with quietly():  # the first import announces that it builds a font cache
        from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), dpi=150, constrained_layout=True)
    axes = figure.subplots()
    yield axes
    axes.set(title=title.replace("$", r"\$"), xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    axes.legend(loc=legend)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def draw_returns(
    path: Path, title: str, history: Sequence[tuple[int, float]], final: float | None, expert: float | None
) -> None:
    steps, returns = np.reshape(history, (-1, 2)).T
    with _plot(path, title, "env steps, all ranks", "environment return", "lower right") as axes:
        axes.plot(steps, returns, marker="." if len(steps) < 30 else "", label="training (sampled actions)")
        if expert is not None:
            axes.axhline(expert, color="grey", linestyle="--", label="demonstrations")
        if final is not None:
            axes.plot(max(steps, default=0), final, "o", label="last model (deterministic)")


def draw_losses(path: Path, title: str, xlabel: str, ylabel: str, losses: Sequence[Sequence[float]]) -> None:
    """`losses` is [points, 2]: on the training and the validation set."""
    training, held_out = np.reshape(losses, (-1, 2)).T
    with _plot(path, title, xlabel, ylabel, "upper right") as axes:
        for label, values in (("training", training), ("validation", held_out)):
            if label == "training" or np.isfinite(values).any():
                axes.plot(np.arange(1, len(values) + 1), values, marker="." if len(values) < 30 else "", label=label)
        if len(training) and np.nanmin(losses) > 0:
            axes.set_yscale("log")
