"""Ids of gym's Box2D and toy tasks that old scripts name, and that gym 0.26 has retired or cannot step on NumPy 2."""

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
_WALKERS = {"BipedalWalker-v2": 1600, "BipedalWalkerHardcore-v2": 2000}  # with their time limits


def install() -> None:
    if not IS_OLD_GYM:
        for env_id, (entry_point, limit, kwargs) in _TOYS.items():
            gym.register(env_id, entry_point=entry_point, max_episode_steps=limit, kwargs=kwargs)
        after_import("gym.envs.box2d.lunar_lander", _compute_in_doubles)
    for env_id, limit in _WALKERS.items():
        gym.register(env_id, entry_point="gym.envs.box2d:BipedalWalker", max_episode_steps=limit)
    usual = catalog._construct

    def construct(env_id: str, library: Any, spec: Any, kwargs: dict[str, Any]) -> Any:
        if spec.id == "LunarLanderContinuous-v2" and not IS_OLD_GYM:
            return import_extra("gym.envs.box2d", "box2d", env_id).LunarLander(continuous=True, **kwargs)
        if spec.id in _WALKERS and spec.entry_point == "gym.envs.box2d:BipedalWalker":  # and not a script's own
            return catalog.make(_later_walker(spec.id), **kwargs).unwrapped
        return usual(env_id, library, spec, kwargs)

    catalog._construct = construct


@functools.lru_cache(maxsize=None)
def _later_walker(env_id: str) -> str:
    later = env_id.replace("-v2", "-v3")
    if mpi.launcher_rank() == 0:
        print(f"Running {later} for {env_id}. Its lidar readings differ, so old policies may not fit.", file=sys.stderr)
    return later


def _compute_in_doubles(lander: Any) -> None:
    """Box2D refuses a float32, which NumPy 1 turned into a double in the engines' arithmetic."""

    def in_doubles(function: Any) -> Any:
        return lambda *args: np.float64(function(*args))

    lander.np = view(np, clip=in_doubles(np.clip), sign=in_doubles(np.sign))
