"""Small env wrappers."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.gym import Env


class TimeLimit(Wrapper):
    stateful = ("_elapsed_steps",)

    def __init__(self, env: Env, max_episode_steps: int) -> None:
        super().__init__(env)
        self._max_episode_steps = max_episode_steps
        self._elapsed_steps = 0

    def reset(self, **kwargs: Any) -> np.ndarray:
        self._elapsed_steps = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        return self.counted(*self.env.step(action))

    def counted(self, obs: Any, reward: float, done: bool, info: dict[str, Any]) -> Step:
        """What `step` returns, given what the env beneath did."""
        self._elapsed_steps += 1
        if self._elapsed_steps >= self._max_episode_steps:
            return obs, reward, True, {"TimeLimit.truncated": not done, **info}
        return obs, reward, done, info


class ClipActionsWrapper(Wrapper):
    """Clips actions to their Box. NaN passes through, so that it is noticed."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._low, self._high = self.action_space.low, self.action_space.high

    def step(self, action: Any) -> Step:
        return self.env.step(np.minimum(np.maximum(action, self._low), self._high))


class RewardScaler(Wrapper):
    def __init__(self, env: Env, scale: float = 0.01) -> None:
        super().__init__(env)
        self.scale = scale

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        return obs, reward * self.scale, done, info


class ObservationWrapper(Wrapper):
    def observation(self, obs: Any) -> Any:
        raise NotImplementedError

    def reset(self, **kwargs: Any) -> Any:
        return self.observation(self.env.reset(**kwargs))

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        return self.observation(obs), reward, done, info


class FlattenObservation(ObservationWrapper):
    """Gives one vector for a Dict or a Tuple: the parts in the space's order, with categories one-hot."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.as_box(self.env.observation_space)

    def observation(self, obs: Any) -> np.ndarray:
        return spaces.flatten(self.env.observation_space, obs)


def flatten_dicts(env: Env) -> Env:
    """`env` with its observations in one array, if they were a Dict or a Tuple."""
    return env if spaces.parts(env.observation_space) is None else FlattenObservation(env)
