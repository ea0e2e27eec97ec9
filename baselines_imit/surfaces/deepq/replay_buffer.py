"""baselines' buffers of tuples, for a script's own loop. `--alg=deepq` uses engine/replay.py."""

from __future__ import annotations

import random
from typing import Any, Sequence

import numpy as np

from baselines_imit.engine.replay import PrioritizedReplay
from baselines_imit.runtime.errors import UserError

__all__ = ["PrioritizedReplayBuffer", "ReplayBuffer"]


class ReplayBuffer:
    """The latest `size` steps. Python's `random` draws them, with replacement."""

    def __init__(self, size: int) -> None:
        self._storage: list[Any] = []
        self._maxsize, self._next_idx = int(size), 0

    def __len__(self) -> int:
        return len(self._storage)

    def add(self, obs_t: Any, action: Any, reward: float, obs_tp1: Any, done: Any) -> None:
        self._storage[self._next_idx : self._next_idx + 1] = [(obs_t, action, reward, obs_tp1, done)]
        self._next_idx = (self._next_idx + 1) % self._maxsize

    def _encode_sample(self, idxes: Sequence[int]) -> tuple[np.ndarray, ...]:
        columns = zip(*[self._storage[index] for index in idxes])
        return tuple(np.array([np.asarray(value) for value in column]) for column in columns)

    def sample(self, batch_size: int) -> tuple[Any, ...]:
        """Five arrays, in the order of `add`'s arguments."""
        return self._encode_sample([random.randrange(len(self)) for _ in range(batch_size)])


class PrioritizedReplayBuffer(ReplayBuffer):
    """Draws a step in proportion to its priority ** alpha. A new one has the largest priority so far."""

    def __init__(self, size: int, alpha: float) -> None:
        super().__init__(size)
        self._priorities = PrioritizedReplay(int(size), alpha)

    def add(self, *args: Any, **kwargs: Any) -> None:
        self._priorities.add({"index": np.array([self._next_idx])})
        super().add(*args, **kwargs)

    def sample(self, batch_size: int, beta: float) -> tuple[Any, ...]:  # type: ignore[override]
        """The five arrays, the importance weights, and the steps' indices."""
        self._priorities.beta = beta
        drawn = self._priorities.sample(1, batch_size, np.random.default_rng(random.getrandbits(64)))
        indices = drawn["rows"].tolist()
        return (*self._encode_sample(indices), drawn["weights"], indices)

    def update_priorities(self, idxes: Sequence[int], priorities: Any) -> None:
        if not np.all(np.asarray(priorities) > 0):
            raise UserError("Priorities must be positive. Add a small number to the absolute errors.")
        self._priorities.update_priorities(np.asarray(idxes), priorities)
