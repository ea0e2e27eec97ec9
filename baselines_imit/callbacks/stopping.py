"""Callbacks that end training."""

from __future__ import annotations

import time

import numpy as np

from baselines_imit.callbacks.base import BaseCallback


class StopTrainingOnMaxEpisodes(BaseCallback):
    """Stops once the envs of a rank have ended `max_episodes` episodes each, on average."""

    def __init__(self, max_episodes: int, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.max_episodes, self.n_episodes = max_episodes, 0

    def _on_step(self) -> bool:
        names = self.locals  # stable-baselines' learners have three places for it
        dones = np.atleast_1d(
            names["dones"] if "dones" in names else names["done"] if "done" in names else names["self"].dones
        )
        self.n_episodes += int(dones.sum())
        return self.n_episodes < self.max_episodes * len(dones) or self._stop(f"{self.n_episodes} episodes have ended")


class StopTrainingOnTimeLimit(BaseCallback):
    """Stops after `seconds` of wall-clock time."""

    def __init__(self, seconds: float, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.seconds = seconds

    def _on_training_start(self) -> None:
        self._deadline = time.monotonic() + self.seconds

    def _on_step(self) -> bool:
        return time.monotonic() < self._deadline or self._stop(f"{self.seconds} seconds have passed")
