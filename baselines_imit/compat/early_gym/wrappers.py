"""`gym.wrappers` for envs with the old API: gym 0.26's own between two adapters, and those that it has dropped."""

from __future__ import annotations

import sys
import time
from typing import Any

import numpy as np

from baselines_imit.common import wrappers
from baselines_imit.common.cmd_util import FlattenDictWrapper
from baselines_imit.compat.stand_ins import add, not_supplied
from baselines_imit.runtime.env_api import Step
from baselines_imit.runtime.gym import Env, gym

__all__ = ["ClipReward", "FilterObservationWrapper", "FlattenDictWrapper", "SignReward", "SkipWrapper"]

_ADAPTED = ("AutoResetWrapper", "FrameStack", "NormalizeObservation", "NormalizeReward", "RecordEpisodeStatistics")
# These exist to serve the new API.
_REMOVED = ("HumanRendering", "RecordVideo", "RenderCollection", "StepAPICompatibility", "VectorListInfo")

FilterObservationWrapper = gym.wrappers.FilterObservation


class ClipReward(gym.RewardWrapper):
    def __init__(self, env: Env, min_r: float, max_r: float) -> None:
        super().__init__(env)
        self.min_r, self.max_r = min_r, max_r

    def reward(self, reward: float) -> float:
        return np.clip(reward, self.min_r, self.max_r)


class SignReward(gym.RewardWrapper):
    def reward(self, reward: float) -> float:
        return np.sign(reward)


def SkipWrapper(repeat_count: int) -> type:
    """A wrapper class that repeats each action 1 + `repeat_count` times, and sums the rewards."""

    class Skipping(gym.Wrapper):
        stepcount = 0

        def reset(self, **kwargs: Any) -> Any:
            self.stepcount = 0
            return self.env.reset(**kwargs)

        def step(self, action: Any) -> Step:
            total = 0.0
            for _ in range(repeat_count + 1):
                obs, reward, done, info = self.env.step(action)
                self.stepcount += 1
                total += reward
                if done:
                    break
            return obs, total, done, {**info, "skip.stepcount": self.stepcount}

    return Skipping


class _NewApi(gym.Wrapper):
    """What one of gym 0.26's wrappers is given in place of an env with the old API."""

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs), {}

    def step(self, action: Any) -> Any:
        obs, reward, done, info = self.env.step(action)
        return obs, reward, done, False, info


class _Pictured(gym.Wrapper):
    render_mode = "rgb_array"

    def render(self, mode: str = "rgb_array", **kwargs: Any) -> Any:
        return self.env.render(mode, **kwargs)


def _adapted(new: Any) -> Any:
    class Adapted(new):
        def __init__(self, env: Env, *args: Any, **kwargs: Any) -> None:
            super().__init__(_NewApi(env), *args, **kwargs)

        def reset(self, **kwargs: Any) -> Any:
            return super().reset(**kwargs)[0]

        def step(self, action: Any) -> Step:
            obs, reward, done, _, info = super().step(action)
            return obs, reward, done, info

    return Adapted


def _replace(new: type, old: type) -> None:
    """In the package and in the wrapper's own module, where pickle looks for it."""
    old.__name__, old.__qualname__, old.__module__ = new.__name__, new.__name__, new.__module__
    setattr(gym.wrappers, new.__name__, old)
    setattr(sys.modules[new.__module__], new.__name__, old)


def replace_those_of_gym() -> None:
    from gym.wrappers.pixel_observation import PixelObservationWrapper

    class Rescaled(gym.wrappers.RescaleAction):
        def __init__(self, env: Env, a: Any = None, b: Any = None, min_action: Any = None, max_action: Any = None):
            super().__init__(env, min_action if a is None else a, max_action if b is None else b)

    class Pixels(PixelObservationWrapper):
        def __init__(self, env: Env, *args: Any, **kwargs: Any) -> None:
            super().__init__(_Pictured(env), *args, **kwargs)

    class Atari(_adapted(gym.wrappers.AtariPreprocessing)):  # type: ignore[misc]
        def __init__(self, env: Env, noop_max: int = 30, *args: Any, **kwargs: Any) -> None:
            from baselines_imit.common.atari_wrappers import NoopResetEnv

            # gym 0.26 would draw the number of idle frames from a generator of the new kind.
            super().__init__(NoopResetEnv(env, noop_max) if noop_max else env, 0, *args, **kwargs)

    _replace(gym.wrappers.RescaleAction, Rescaled)
    _replace(PixelObservationWrapper, Pixels)
    _replace(gym.wrappers.AtariPreprocessing, Atari)
    for name in _ADAPTED:
        _replace(getattr(gym.wrappers, name), _adapted(getattr(gym.wrappers, name)))
    for name in _REMOVED:
        delattr(gym.wrappers, name)
    _replace_time_limit()


def _replace_time_limit() -> None:
    """`isinstance(env, TimeLimit)` must hold for what `gym.make` returns, so it is the class that we use there."""
    initialise = wrappers.TimeLimit.__init__

    def with_default(wrapper: Any, env: Env, max_episode_steps: Any = None, max_episode_seconds: Any = None) -> None:
        if max_episode_seconds is not None:
            raise TypeError(not_supplied("TimeLimit's max_episode_seconds"))
        of_spec = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        initialise(wrapper, env, max_episode_steps or of_spec or sys.maxsize)

    # Subclasses use the insides that it had until gym 0.12, and take `time` from its module.
    add(wrappers.TimeLimit, _max_episode_seconds=None, _past_limit=lambda wrapper: wrapper.steps_left <= 0)
    add(gym.wrappers.time_limit, time=time, Wrapper=gym.Wrapper, logger=gym.logger)
    wrappers.TimeLimit.__init__ = with_default  # type: ignore[method-assign,assignment]
    gym.wrappers.TimeLimit = gym.wrappers.time_limit.TimeLimit = wrappers.TimeLimit
