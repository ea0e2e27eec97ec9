"""ACER's replay buffer of rollouts, in which each frame of a stack is stored once."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.engine.replay import Replay
from baselines_imit.runtime.gym import Env

__all__ = ["Buffer"]

_COLUMNS = ("enc_obs", "actions", "rewards", "mus", "dones", "masks")


class Buffer:
    """The latest `size` steps of each env of a VecFrameStack. It draws from NumPy's global generator."""

    def __init__(self, env: Env, nsteps: int, size: int = 50000) -> None:
        self.nenv, self.nsteps, self.nstack = env.num_envs, nsteps, env.nstack
        self.size = size // nsteps
        self._replay = Replay(self.size)

    @property
    def num_in_buffer(self) -> int:
        return len(self._replay)

    def has_atleast(self, frames: int) -> bool:
        """`frames` counts the steps of one env."""
        return self.num_in_buffer >= frames // self.nsteps

    def can_sample(self) -> bool:
        return self.num_in_buffer > 0

    def put(self, enc_obs: Any, actions: Any, rewards: Any, mus: Any, dones: Any, masks: Any) -> None:
        """One rollout of each env, as `Runner.run` gives them."""
        arrays = zip(_COLUMNS, (enc_obs, actions, rewards, mus, dones, masks))
        self._replay.add({name: np.asarray(array)[None] for name, array in arrays})

    def take(self, x: np.ndarray, idx: np.ndarray, envx: np.ndarray) -> np.ndarray:
        return x[idx, envx]

    def get(self) -> tuple[np.ndarray, ...]:
        """(obs, actions, rewards, mus, dones, masks): for each env, one rollout of its own."""
        rollouts, envs = np.random.randint(self.num_in_buffer, size=self.nenv), np.arange(self.nenv)
        frames, *others = (self.take(self._replay.columns[name], rollouts, envs) for name in _COLUMNS)
        return (self.decode(frames, others[3]), *others)

    def decode(self, enc_obs: np.ndarray, dones: np.ndarray) -> np.ndarray:
        """From frames [envs, nsteps + nstack, ..., c] to stacks [envs, nsteps + 1, ..., nstack * c].

        A frame from an earlier episode than its stack's newest one is zero.
        """
        episode = np.pad(np.cumsum(dones, 1), [(0, 0), (self.nstack, 0)], "constant")  # of each frame
        layers = []
        for oldest in range(self.nstack):
            window = slice(oldest, oldest + self.nsteps + 1)
            frames = enc_obs[:, window].copy()
            frames[episode[:, window] != episode[:, self.nstack - 1 :]] = 0
            layers.append(frames)
        return np.concatenate(layers, -1)
