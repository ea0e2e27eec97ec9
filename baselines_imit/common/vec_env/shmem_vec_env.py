"""A SubprocVecEnv whose observations travel through shared memory, which is faster for images."""

from __future__ import annotations

import itertools
import os
import tempfile
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.vec_env.subproc_vec_env import ChildVecEnv, SubprocVecEnv
from baselines_imit.common.vec_env.vec_env import VecStep
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.spaces import over_parts


def _map(folder: str, space: Space, rows: int, mode: Any) -> Any:
    """An array [rows, ...] for each part of the space, backed by a file in the folder."""
    paths = (os.path.join(folder, str(number)) for number in itertools.count())
    return over_parts(lambda part: np.memmap(next(paths), part.dtype, mode, shape=(rows, *part.shape)), space)


class _SharingChild(ChildVecEnv):
    def share(self, folder: str, rows: int, row: int) -> None:
        space = self.observation_space
        self._row = over_parts(lambda _, shared: shared[row : row + 1], space, _map(folder, space, rows, "r+"))

    def _write(self, obs: Any) -> None:
        over_parts(lambda _, row, batch: np.copyto(row, batch), self.observation_space, self._row, obs)

    def reset(self) -> None:
        self._write(super().reset())

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = super().step_wait()
        self._write(obs)
        return None, rewards, dones, infos


class ShmemVecEnv(SubprocVecEnv):
    child_class = _SharingChild

    def __init__(self, env_fns: Sequence[Callable[[], Env]], spaces: Any = None, context: str = "spawn") -> None:
        super().__init__(env_fns, spaces, context)
        # The mappings outlive the files, so nothing is left behind however the run ends.
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
            self._shared = _map(folder, self.observation_space, self.num_envs, "w+")
            for child in range(self.num_envs):
                self._ask(child, "share", folder, self.num_envs, child)
            self._answers()

    def _join(self, observations: Sequence[Any]) -> Any:
        return over_parts(lambda _, shared: np.array(shared), self.observation_space, self._shared)
