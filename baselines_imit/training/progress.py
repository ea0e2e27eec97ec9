"""The progress bar, shown only when a person is watching."""

from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING, Any, ContextManager

from tqdm import tqdm

from baselines_imit.core import mpi
from baselines_imit.core.terminal import terminal_width

if TYPE_CHECKING:
    from baselines_imit.training.learner import Learner


class ProgressBar:
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        width = terminal_width() if mpi.world().rank == 0 and learner.fraction_left > 0 else None
        self._bar = None
        if width is not None:
            layout = "{percentage:3.0f}%|{bar}| {desc}{elapsed} gone, {remaining} left"
            done = 1 - learner.fraction_left
            self._bar = tqdm(
                total=1.0, initial=done, file=sys.stdout, ncols=width - 1, bar_format=layout, smoothing=0.05, miniters=0
            )

    def show(self, mean_return: float) -> None:
        if self._bar is not None:
            self._bar.set_description_str(
                f"{self._learner.num_timesteps:,} steps, return {mean_return:.0f}, ", refresh=False
            )
            self._bar.update(1 - self._learner.fraction_left - self._bar.n)

    def hidden(self) -> ContextManager[Any]:
        """For writing to the terminal."""
        return contextlib.nullcontext() if self._bar is None else tqdm.external_write_mode(sys.stdout)

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()
