from __future__ import annotations

import numpy as np

from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime.gym import spaces


class VecFrameStack(VecEnvWrapper):
    """The last `nstack` observations along the last axis, oldest first. Zeros stand before an episode's start."""

    stateful = ("stackedobs",)

    def __init__(self, venv: VecEnv, nstack: int | None = None, *, n_stack: int = 4) -> None:
        space = venv.observation_space
        self.nstack = nstack or n_stack
        low, high = np.tile(space.low, self.nstack), np.tile(space.high, self.nstack)
        super().__init__(venv, observation_space=spaces.Box(low, high, dtype=space.dtype))
        self.stackedobs = np.zeros((self.num_envs, *low.shape), space.dtype)

    def reset(self) -> np.ndarray:
        self.stackedobs = _pushed(np.zeros_like(self.stackedobs), self.venv.reset())
        return self.stackedobs.copy()

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        for index in np.flatnonzero(dones):
            info = infos[index]
            if "terminal_observation" in info:
                info["terminal_observation"] = _pushed(self.stackedobs[index], info["terminal_observation"])
            self.stackedobs[index] = 0
        self.stackedobs = _pushed(self.stackedobs, obs)
        return self.stackedobs.copy(), rewards, dones, infos


def _pushed(stack: np.ndarray, newest: np.ndarray) -> np.ndarray:
    return np.concatenate([stack[..., newest.shape[-1] :], newest.astype(stack.dtype, copy=False)], -1)
