"""Repeatable evaluation of envs that draw from `random` or `np.random`."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.env_layers import seed_global_generators
from baselines_imit.runtime.gym import Env

__all__ = ["SeedsGlobalGenerators"]


class SeedsGlobalGenerators(Wrapper):
    """Seeds the two global generators for the episode that follows `seed`.

    When that episode ends they get their old states back, so that evaluating a policy does not disturb its training.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._outside: Any = None

    def seed(self, seed: int | None = None) -> Any:
        self._outside = self._outside or (random.getstate(), np.random.get_state())
        seed_global_generators(seed)
        return self.env.seed(seed)

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        if done:
            self._give_back()
        return obs, reward, done, info

    def close(self) -> None:
        self._give_back()
        self.env.close()

    def _give_back(self) -> None:
        if self._outside is not None:
            random.setstate(self._outside[0])
            np.random.set_state(self._outside[1])
            self._outside = None
