from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.gym import Env


class DelayedReward(Wrapper):
    """Gives the summed reward every `delay` steps and at an episode's end, as in Oh et al. 2018. Returns are kept."""

    stateful = ("_owed", "_steps")
    holds_rewards_back = True

    def __init__(self, env: Env, delay: int = 20) -> None:
        super().__init__(env)
        self.delay, self._owed, self._steps = delay, 0.0, 0

    def reset(self, **kwargs: Any) -> np.ndarray:
        self._owed, self._steps = 0.0, 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        self._owed += reward
        self._steps += 1
        paid = self._owed if done or self._steps % self.delay == 0 else 0.0
        self._owed -= paid
        return obs, paid, done, info
