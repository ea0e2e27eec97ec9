"""The progress bar."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, ContextManager

from tqdm import tqdm

from baselines_imit.callbacks.base import BaseCallback
from baselines_imit.runtime import mpi
from baselines_imit.runtime.terminal import terminal_width


class ProgressBar:
    """Rank 0's, if it is `shown`: on a terminal, or with `always` in a pipe or a notebook too."""

    def __init__(self, learner: Any, shown: bool = True, always: bool = False) -> None:
        self._learner = learner
        width = terminal_width() or (80 if always else None)
        self._bar = None
        if shown and width is not None and mpi.world().rank == 0 and learner.fraction_left > 0:
            layout = "{percentage:3.0f}%|{bar}| {desc}{elapsed} gone, {remaining} left"
            done = 1 - learner.fraction_left
            self._bar = tqdm(
                total=1.0, initial=done, file=sys.stdout, ncols=width - 1, bar_format=layout, smoothing=0.05, miniters=0
            )

    def show(self) -> None:
        if self._bar is not None:
            learner = self._learner
            self._bar.set_description_str(f"{learner.status()}, ", refresh=False)
            self._bar.update(1 - learner.fraction_left - self._bar.n)

    def hidden(self) -> ContextManager[Any]:
        """For writing to the terminal."""
        return contextlib.nullcontext() if self._bar is None else tqdm.external_write_mode(sys.stdout)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class _Steps:
    """What the bar reads, for a model of stable-baselines."""

    def __init__(self, model: Any, total: int) -> None:
        self._model, self._first, self._total = model, model.num_timesteps, total

    @property
    def fraction_left(self) -> float:
        return max(0.0, 1 - (self._model.num_timesteps - self._first) / self._total)

    def status(self) -> str:
        return f"{self._model.num_timesteps:,} steps"


class ProgressBarCallback(BaseCallback):
    """Shows the bar wherever the output goes."""

    def _on_training_start(self) -> None:
        ours = hasattr(self.model, "status")
        self._bar = ProgressBar(self.model if ours else _Steps(self.model, self.locals["total_timesteps"]), always=True)

    def _on_rollout_start(self) -> None:
        self._bar.show()

    def _on_training_end(self) -> None:
        self._bar.show()
        self._bar.close()
