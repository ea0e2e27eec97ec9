"""Gives gym's Env and its wrappers the old API, and the `_step` and `_reset` that subclasses defined until gym 0.9."""

from __future__ import annotations

import inspect
from typing import Any, Callable

from baselines_imit.common import wrappers
from baselines_imit.compat.stand_ins import add
from baselines_imit.runtime.gym import IS_OLD_GYM, gym

__all__ = ["install", "serve_underscored"]

_OF_ENVS = ("step", "reset", "render", "seed", "close")
_OF_WRAPPERS = ("observation", "reward", "action", "reverse_action")


class GoalEnv(gym.Env):
    """An env whose observations are a Dict of `observation`, `achieved_goal` and `desired_goal`."""

    def reset(self) -> Any:
        parts = getattr(self.observation_space, "spaces", {})
        for key in ("observation", "achieved_goal", "desired_goal"):
            if key not in parts:
                raise gym.error.Error(f"A GoalEnv's observation space must be a Dict with the key '{key}'.")

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        raise NotImplementedError


def install() -> None:
    if not IS_OLD_GYM:
        _install_old_api()
    gym.Env.__init_subclass__ = classmethod(_use_underscored)
    for name in _OF_ENVS:
        setattr(gym.Wrapper, f"_{name}", _passing_on(name))
    add(gym.logger, setLevel=gym.logger.set_level, MIN_LEVEL=gym.logger.WARN)

    def render(wrapper: Any, mode: str = "human", close: bool = False, **kwargs: Any) -> Any:
        """`close=True` only shut the window, which `close()` does now."""
        return None if close else wrapper.env.render(mode, **kwargs)

    wrappers.Wrapper.render = render  # type: ignore[method-assign,assignment]


def _install_old_api() -> None:
    """gym 0.26's base classes expect five values from `step` and two from `reset`, and have no `seed`."""

    def reward_step(wrapper: Any, action: Any) -> Any:
        obs, reward, done, info = wrapper.env.step(action)
        return obs, wrapper.reward(reward), done, info

    gym.Env.seed = lambda env, seed=None: None
    gym.Wrapper.seed = wrappers.Wrapper.seed
    gym.ObservationWrapper.reset = wrappers.ObservationWrapper.reset
    gym.ObservationWrapper.step = wrappers.ObservationWrapper.step
    gym.RewardWrapper.step = reward_step
    gym.GoalEnv = gym.core.GoalEnv = GoalEnv
    gym.Wrapper.compute_reward = _passing_on("compute_reward")
    gym.Wrapper.spec = property(lambda wrapper: vars(wrapper).get("_spec") or wrapper.env.spec, _set_spec)


def _set_spec(wrapper: Any, spec: Any) -> None:
    wrapper._spec = spec


def _passing_on(name: str) -> Callable[..., Any]:
    return lambda wrapper, *args, **kwargs: getattr(wrapper.env, name)(*args, **kwargs)


def serve_underscored(task: type) -> None:
    """Lets a subclass of one of our tasks call `super()._step(action)`."""
    add(task, **{f"_{name}": getattr(task, name) for name in ("step", "reset", "seed")})
    # Without this, a copy of gym's registry puts these in the place of a subclass's own `step` and `reset`.
    add(task, _gym_disable_underscore_compat=True)


def _is_of_a_library(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("gym", "baselines_imit")


def _use_underscored(kind: Any, **_: Any) -> None:
    """A class that defines `_step` gets it as its `step`, unless its author wrote a `step` too, which may call it."""
    if _is_of_a_library(kind):
        return
    for name in (*_OF_ENVS, *(_OF_WRAPPERS if issubclass(kind, gym.Wrapper) else ())):
        own = vars(kind).get(f"_{name}")
        if not inspect.isfunction(own):
            continue
        definer = next((it for it in kind.__mro__ if name in vars(it)), gym.Env)
        if _is_of_a_library(definer) or vars(definer)[name] is vars(definer).get(f"_{name}"):
            setattr(kind, name, own)
