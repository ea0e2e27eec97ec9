from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.spaces import over_parts, repeated


class VecFrameStack(VecEnvWrapper):
    """The last `nstack` observations along the last axis, oldest first. Zeros stand before an episode's start.

    Each part of a Dict or a Tuple is stacked by itself.
    """

    stateful = ("stackedobs",)

    def __init__(self, venv: VecEnv, nstack: int | None = None, *, n_stack: int = 4) -> None:
        super().__init__(venv)
        self.nstack = n_stack if nstack is None else nstack
        self.observation_space = repeated(self.observation_space, self.nstack)
        self.stackedobs = self._zeros()

    def _zeros(self) -> Any:
        return over_parts(lambda part: np.zeros((self.num_envs, *part.shape), part.dtype), self.observation_space)

    def _push(self, stacks: Any, obs: Any) -> Any:
        self.stackedobs = over_parts(_pushed, self.observation_space, stacks, obs)
        return over_parts(lambda _, stack: stack.copy(), self.observation_space, self.stackedobs)

    def reset(self) -> Any:
        return self._push(self._zeros(), self.venv.reset())

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        for index in np.flatnonzero(dones):
            self._end_episode(index, infos[index])
        return self._push(self.stackedobs, obs), rewards, dones, infos

    def _end_episode(self, index: int, info: dict[str, Any]) -> None:
        space = self.observation_space
        rows = over_parts(lambda _, stacks: stacks[index], space, self.stackedobs)
        if "terminal_observation" in info:
            info["terminal_observation"] = over_parts(_pushed, space, rows, info["terminal_observation"])
        over_parts(lambda _, row: row.fill(0), space, rows)


def _pushed(space: Space, stack: np.ndarray, newest: Any) -> np.ndarray:
    newest = np.asarray(newest, space.dtype)
    return np.concatenate([stack[..., newest.shape[-1] :], newest], -1)
