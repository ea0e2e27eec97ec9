"""What the loop saves, and when."""

from __future__ import annotations

import collections
import contextlib
from typing import TYPE_CHECKING

from baselines_imit.checkpoints.statistics import write_statistics
from baselines_imit.core import mpi
from baselines_imit.core.files import user_path

if TYPE_CHECKING:
    from baselines_imit.training.learner import Learner

STATE_INTERVAL = 20


class Saver:
    """Rank 0 writes model-<i> and rms-<i> after iteration i, counted from 0. Without `checkpoint_dir`, nothing."""

    def __init__(self, learner: Learner) -> None:
        settings = learner.settings
        self._learner = learner
        self._folder = None if settings.checkpoint_dir is None else user_path(settings.checkpoint_dir)
        self._interval, self._keep = (1, 0) if settings.store_ckpt else (settings.save_interval, settings.keep_last)
        self._saved: collections.deque[int] = collections.deque()

    def after_iteration(self) -> None:
        if self._folder is None or not self._interval:
            return
        index = self._learner.iteration - 1
        if index % self._interval == 0 and mpi.world().rank == 0:
            write_statistics(self._folder / f"rms-{index}", *self._learner.agent.statistics())
            self._learner.save(self._folder / f"model-{index}")
            if self._keep:
                self._saved.append(index)
            if len(self._saved) > self._keep:
                oldest = self._saved.popleft()
                for name in (f"model-{oldest}", f"rms-{oldest}"):
                    with contextlib.suppress(FileNotFoundError):
                        (self._folder / name).unlink()
        if self._learner.iteration % STATE_INTERVAL == 0:
            self._learner.save_state(self._folder / "state")

    def at_end(self) -> None:
        if self._folder is None:
            return
        self._learner.save_state(self._folder / "state")
        if mpi.world().rank == 0:
            self._learner.save(self._folder / "model-final")
