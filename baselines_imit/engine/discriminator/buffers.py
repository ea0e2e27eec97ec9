"""Keeping a policy's steps for the discriminator."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env import VecEnv
from baselines_imit.demos.transitions import PARTS, Transitions
from baselines_imit.runtime.errors import UserError

__all__ = ["ReplayBuffer"]


class ReplayBuffer:
    """The latest `capacity` transitions. Their shapes are those of the first that are stored; `venv` is not needed."""

    def __init__(self, capacity: int, venv: VecEnv | None = None, rng: np.random.Generator | None = None) -> None:
        if capacity < 1:
            raise UserError(f"A replay buffer's capacity must be at least 1, not {capacity}.")
        self.capacity, self.rng = capacity, rng or np.random.default_rng(0)
        self._arrays: dict[str, np.ndarray] = {}
        self._stored = 0  # ever

    @classmethod
    def from_data(cls, transitions: Transitions, capacity: int | None = None) -> ReplayBuffer:
        buffer = cls(capacity or len(transitions))
        buffer.store(transitions)
        return buffer

    def size(self) -> int:
        return min(self._stored, self.capacity)

    def store(self, transitions: Any) -> None:
        """Anything with obs, acts, next_obs and dones. Of more than `capacity`, the last are kept."""
        new = Transitions.of(transitions)[-self.capacity :]
        for name in PARTS:
            values = getattr(new, name)
            if name not in self._arrays:
                self._arrays[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            if values.shape[1:] != self._arrays[name].shape[1:]:
                raise UserError(
                    f"This buffer holds {name} of shape {self._arrays[name].shape[1:]}, not {values.shape[1:]}."
                )
        for name, array in self._arrays.items():
            array[(self._stored + np.arange(len(new))) % self.capacity] = getattr(new, name)
        self._stored += len(new)

    def sample(self, n_samples: int) -> Transitions:
        """With replacement."""
        if self.size() == 0:
            raise UserError("The replay buffer is empty. Store transitions first.")
        rows = self.rng.integers(self.size(), size=n_samples)
        return Transitions.of({name: array[rows] for name, array in self._arrays.items()})

    def state(self) -> dict[str, Any]:
        return {"arrays": {name: it[: self.size()].copy() for name, it in self._arrays.items()}, "stored": self._stored}

    def restore(self, state: dict[str, Any]) -> None:
        self._arrays, self._stored = {}, 0
        if state["arrays"]:
            self.store(state["arrays"])
        self._stored = state["stored"]
