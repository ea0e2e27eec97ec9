"""`gym.envs.classic_control` to vary and to inherit from. Each of our tasks holds a library's env, which steps it."""

from __future__ import annotations

import functools
import math
from typing import Any

from baselines_imit.compat.early_gym.base_classes import serve_underscored
from baselines_imit.compat.stand_ins import add, supply
from baselines_imit.envs import classic_control
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym

__all__ = ["install"]

_MODULES = {
    "acrobot": "AcrobotEnv",
    "cartpole": "CartPoleEnv",
    "continuous_mountain_car": "Continuous_MountainCarEnv",
    "mountain_car": "MountainCarEnv",
    "pendulum": "PendulumEnv",
}


def install() -> None:
    add(classic_control.CartPoleEnv.__base__, __getattr__=_get_constant, __setattr__=_set)
    if IS_OLD_GYM:
        return
    classes = {name: getattr(classic_control, name) for name in _MODULES.values()}
    _observe_through(classic_control.PendulumEnv, "_get_obs")
    _observe_through(classic_control.AcrobotEnv, "_get_ob")
    supply("gym.envs.classic_control", **classes)
    for module, name in _MODULES.items():
        _step_as_a_subclass_says(classes[name])
        serve_underscored(classes[name])
        supply(f"gym.envs.classic_control.{module}", **{name: classes[name]})
    add(gym.envs.classic_control.pendulum, angle_normalize=lambda x: (x + math.pi) % (2 * math.pi) - math.pi)


def _get_constant(task: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(task._env, name)


def _set(task: Any, name: str, value: Any) -> None:
    """Scripts vary a task by setting `gravity` or `length` on it."""
    _pass_inwards(task, name, value)
    object.__setattr__(task, name, value)


def _pass_inwards(task: Any, name: str, value: Any) -> None:
    inner = vars(task).get("_env")
    if name == "steps_beyond_done" and inner is not None:  # which a subclass's own reset sets to None
        inner.steps_beyond_done = inner.steps_beyond_terminated = value
    elif name != "state" and isinstance(getattr(inner, name, None), (int, float, str, list)):
        if isinstance(task, classic_control.Continuous_MountainCarEnv) and name != "goal_velocity":
            raise UserError(f"{name} is fixed in {type(task).__name__}. Give your own env a step() that uses it.")
        setattr(inner, name, value)


@functools.lru_cache(maxsize=None)
def _own_constants(subclass: type, task: type) -> list[str]:
    """The public attributes and properties that a script's class adds to the task's."""
    added = [name for name in dir(subclass) if not name.startswith("_") and not hasattr(task, name)]
    return [name for name in added if not callable(getattr(subclass, name))]


def _step_as_a_subclass_says(kind: Any) -> None:
    """It may give a constant as an attribute of its class or as a property, and Acrobot's goal as `_terminal`."""
    usual = kind.step

    def step(task: Any, action: Any) -> Any:
        for name in _own_constants(task.__class__, kind):
            if hasattr(task._env, name):
                _pass_inwards(task, name, getattr(task, name))
        if hasattr(task, "_terminal"):
            task._env._terminal = task._terminal
        return usual(task, action)

    kind.step = step


def _observe_through(kind: Any, name: str) -> None:
    setattr(kind, name, kind.observe)
    kind.observe = lambda task: getattr(task, name)()
