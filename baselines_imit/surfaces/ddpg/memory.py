"""baselines' replay memory, for a script's own loop. It draws from NumPy's global generator."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

__all__ = ["Memory", "RingBuffer", "array_min2d"]


class RingBuffer:
    """The latest `maxlen` arrays. Index 0 is the oldest, which lies at `data[start]`."""

    def __init__(self, maxlen: int, shape: Sequence[int], dtype: Any = "float32") -> None:
        self.maxlen, self.start, self.length = int(maxlen), 0, 0
        self.data = np.zeros((self.maxlen, *shape), dtype)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, idx: int) -> np.ndarray:
        if not 0 <= idx < self.length:
            raise KeyError(idx)
        return self.get_batch(idx)

    def get_batch(self, idxs: Any) -> np.ndarray:
        return self.data[(self.start + np.asarray(idxs)) % self.maxlen]

    def append(self, v: Any) -> None:
        place = (self.start + self.length) % self.maxlen
        self.data[place : place + 1] = v
        if self.length == self.maxlen:
            self.start = (place + 1) % self.maxlen
        else:
            self.length += 1


def array_min2d(x: Any) -> np.ndarray:
    """Numbers become a column."""
    return np.array(x) if np.ndim(x) >= 2 else np.reshape(x, (-1, 1))


class Memory:
    def __init__(self, limit: int, action_shape: Sequence[int], observation_shape: Sequence[int]) -> None:
        self.limit = int(limit)
        self.observations0 = RingBuffer(limit, observation_shape)
        self.actions = RingBuffer(limit, action_shape)
        self.rewards = RingBuffer(limit, (1,))
        self.observations1 = RingBuffer(limit, observation_shape)
        self.terminals1 = RingBuffer(limit, (1,))

    @property
    def nb_entries(self) -> int:
        return len(self.observations0)

    def _rings(self) -> dict[str, RingBuffer]:
        return {
            "obs0": self.observations0,
            "actions": self.actions,
            "rewards": self.rewards,
            "obs1": self.observations1,
            "terminals1": self.terminals1,
        }

    def append(self, obs0: Any, action: Any, reward: Any, obs1: Any, terminal1: Any, training: bool = True) -> None:
        if training:
            for ring, value in zip(self._rings().values(), (obs0, action, reward, obs1, terminal1)):
                ring.append(np.reshape(value, ring.data.shape[1:]))

    def sample(self, batch_size: int) -> dict[str, np.ndarray]:
        """obs0, actions, rewards, obs1 and terminals1, each float32 and with at least two axes."""
        rows = np.random.randint(self.nb_entries, size=batch_size)
        return {name: array_min2d(ring.get_batch(rows)) for name, ring in self._rings().items()}
