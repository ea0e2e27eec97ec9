"""Which env an id stands for: a built-in task, or else one that is registered with gymnasium or gym."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

from baselines_imit.core.errors import UnknownEnvError, did_you_mean
from baselines_imit.core.gym import registered


@dataclass(frozen=True)
class TaskSpec:
    id: str
    entry_point: str
    max_episode_steps: int
    reward_threshold: float


BUILT_IN = {
    spec.id: spec
    for spec in [
        TaskSpec("Hopper-v2", "baselines_imit.envs.mujoco:HopperEnv", 1000, 3800.0),
        TaskSpec("CartPole-v0", "baselines_imit.envs.classic_control:CartPoleEnv", 200, 195.0),
        TaskSpec("CartPole-v1", "baselines_imit.envs.classic_control:CartPoleEnv", 500, 475.0),
        TaskSpec("MountainCar-v0", "baselines_imit.envs.classic_control:MountainCarEnv", 200, -110.0),
    ]
}


def task_name(env_id: str) -> str:
    """'Hopper' for 'Hopper-v2' and 'module:Hopper-v2'."""
    return env_id.rpartition(":")[2].rsplit("-v", 1)[0]


def find_spec(env_id: str) -> tuple[Any, Any]:
    """The env's library (None for a built-in task) and its spec. For 'module:Id' the module is imported first."""
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise UnknownEnvError(
                f"Cannot import the module of '{env_id}': {error}. Install it, or set PYTHONPATH."
            ) from None
    elif name in BUILT_IN:
        return None, BUILT_IN[name]
    others = registered()
    if name not in others:
        hint = did_you_mean(name, BUILT_IN) or did_you_mean(name, others)
        raise UnknownEnvError(
            f"Unknown env '{env_id}'.{hint} Built in: {', '.join(BUILT_IN)}. "
            "For an env of your own, give module:Id, where importing the module registers the id."
        )
    return others[name]
