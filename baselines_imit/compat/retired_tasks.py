"""Ids that old scripts name, and that gym has retired or cannot step on NumPy 2: Box2D, Fetch and toy tasks."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from baselines_imit.compat.stand_ins import after_import, view
from baselines_imit.envs import catalog
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import IS_OLD_GYM, gym
from baselines_imit.runtime.imports import import_extra

__all__ = ["install"]

# id: (entry point, time limit, keywords)
_TOYS = {
    "Blackjack-v0": ("gym.envs.toy_text:BlackjackEnv", None, {}),
    "FrozenLake-v0": ("gym.envs.toy_text:FrozenLakeEnv", 100, {"map_name": "4x4"}),
    "FrozenLake8x8-v0": ("gym.envs.toy_text:FrozenLakeEnv", 200, {"map_name": "8x8"}),
}
_FETCH_TASKS = ("FetchPickAndPlace", "FetchPush", "FetchReach", "FetchSlide")
# id: (entry point, time limit, the later id that runs in its place)
_REPLACED = {
    "BipedalWalker-v2": ("gym.envs.box2d:BipedalWalker", 1600, "BipedalWalker-v3"),
    "BipedalWalkerHardcore-v2": ("gym.envs.box2d:BipedalWalker", 2000, "BipedalWalkerHardcore-v3"),
    **{f"{task}-v0": (f"gym.envs.robotics:{task}Env", 50, f"{task}-v1") for task in _FETCH_TASKS},
}


def install() -> None:
    if not IS_OLD_GYM:
        for env_id, (entry_point, limit, kwargs) in _TOYS.items():
            gym.register(env_id, entry_point=entry_point, max_episode_steps=limit, kwargs=kwargs)
        after_import("gym.envs.box2d.lunar_lander", _compute_in_doubles)
    for env_id, (entry_point, limit, _) in _REPLACED.items():
        gym.register(env_id, entry_point=entry_point, max_episode_steps=limit)
    usual = catalog._construct

    def construct(env_id: str, library: Any, spec: Any, kwargs: dict[str, Any]) -> Any:
        if spec.id == "LunarLanderContinuous-v2" and not IS_OLD_GYM:
            return import_extra("gym.envs.box2d", "box2d", env_id).LunarLander(continuous=True, **kwargs)
        if spec.id in _REPLACED and spec.entry_point == _REPLACED[spec.id][0]:  # and not a script's own
            return catalog.make(_later_id(spec.id), **kwargs).unwrapped
        return usual(env_id, library, spec, kwargs)

    catalog._construct = construct


@functools.lru_cache(maxsize=None)
def _later_id(env_id: str) -> str:
    later = _REPLACED[env_id][2]
    if mpi.launcher_rank() == 0:
        print(f"Running {later} for {env_id}. The two differ, so old policies and scores may not fit.", file=sys.stderr)
    return later


def _compute_in_doubles(lander: Any) -> None:
    """Box2D refuses a float32, which NumPy 1 turned into a double in the engines' arithmetic."""

    def in_doubles(function: Any) -> Any:
        return lambda *args: np.float64(function(*args))

    lander.np = view(np, clip=in_doubles(np.clip), sign=in_doubles(np.sign))
