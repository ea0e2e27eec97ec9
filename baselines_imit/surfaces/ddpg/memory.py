"""baselines' replay memory, on the ring of engine/replay.py. It draws from NumPy's global generator."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.engine.replay import Replay

__all__ = ["Memory"]


class Memory:
    def __init__(self, limit: int, action_shape: Sequence[int], observation_shape: Sequence[int]) -> None:
        self.limit = int(limit)
        self._replay = Replay(self.limit)
        self._shapes = {
            "obs0": observation_shape,
            "actions": action_shape,
            "rewards": (1,),
            "obs1": observation_shape,
            "terminals1": (1,),
        }

    @property
    def nb_entries(self) -> int:
        return len(self._replay)

    def append(self, obs0: Any, action: Any, reward: Any, obs1: Any, terminal1: Any, training: bool = True) -> None:
        if training:
            given = zip(self._shapes.items(), (obs0, action, reward, obs1, terminal1))
            self._replay.add({name: np.asarray(it, np.float32).reshape(1, *shape) for (name, shape), it in given})

    def sample(self, batch_size: int) -> dict[str, np.ndarray]:
        """obs0, actions, rewards, obs1 and terminals1, each float32 and with at least two axes."""
        drawn = self._replay.take(np.random.randint(self.nb_entries, size=batch_size))
        return {name: drawn[name] if shape else drawn[name][:, None] for name, shape in self._shapes.items()}
