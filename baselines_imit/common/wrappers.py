"""Small env wrappers."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.bench.monitor import Monitor
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env


class TimeLimit(Wrapper):
    """Truncates episodes. It tells any Monitor beneath it, which would otherwise miss them."""

    stateful = ("_elapsed_steps",)

    def __init__(self, env: Env, max_episode_steps: int) -> None:
        super().__init__(env)
        if any(getattr(type(layer), "holds_rewards_back", False) for layer in layers(env)):
            raise UserError("A time limit around DelayedReward would lose the rewards still due. Put the limit inside.")
        self._monitors = [layer for layer in reversed(layers(env)) if isinstance(layer, Monitor)]
        self._max_episode_steps = max_episode_steps
        self._elapsed_steps = 0

    def reset(self, **kwargs: Any) -> np.ndarray:
        self._elapsed_steps = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        return self.counted(*self.env.step(action))

    @property
    def steps_left(self) -> int:
        return self._max_episode_steps - self._elapsed_steps

    def count_quiet_steps(self, steps: int) -> None:
        """For steps that the env beneath has taken, none of which ended the episode."""
        self._elapsed_steps += steps

    def counted(self, obs: Any, reward: float, done: bool, info: dict[str, Any]) -> Step:
        """What `step` returns, given what the env beneath did."""
        self._elapsed_steps += 1
        if self._elapsed_steps < self._max_episode_steps:
            return obs, reward, done, info
        info = {**info, "TimeLimit.truncated": not done or info.get("TimeLimit.truncated", False)}
        if not done:
            for monitor in self._monitors:
                info = monitor.end_episode(info)
        return obs, reward, True, info


class ClipActionsWrapper(Wrapper):
    """Clips actions to their Box. NaN passes through, so that it is noticed."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        if not spaces.is_box(self.action_space):
            raise UserError(f"Only Box actions can be clipped, not {self.action_space}. Leave ClipActionsWrapper out.")
        self._low, self._high = self.action_space.low, self.action_space.high

    def step(self, action: Any) -> Step:
        return self.env.step(np.minimum(np.maximum(action, self._low), self._high))


class RewardScaler(Wrapper):
    def __init__(self, env: Env, scale: float = 0.01) -> None:
        super().__init__(env)
        self.scale = scale

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        return obs, self.reward(reward), done, info

    def reward(self, reward: float) -> float:
        return reward * self.scale


class ObservationWrapper(Wrapper):
    def observation(self, obs: Any) -> Any:
        raise NotImplementedError

    def reset(self, **kwargs: Any) -> Any:
        return self.observation(self.env.reset(**kwargs))

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        return self.observation(obs), reward, done, info


class FlattenObservation(ObservationWrapper):
    """Gives one vector for any observation: the parts in the space's order, with categories one-hot."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.as_vector(self.env.observation_space)

    def observation(self, obs: Any) -> np.ndarray:
        return spaces.flatten(self.env.observation_space, obs)


def flatten_dicts(env: Env) -> Env:
    """`env` with its observations in one array, if they were a Dict or a Tuple."""
    return env if spaces.parts(env.observation_space) is None else FlattenObservation(env)
