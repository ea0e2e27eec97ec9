"""Which env an id stands for: a built-in task, or else one that is registered with gymnasium or gym."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from dataclasses import dataclass, field, replace
from typing import Any

from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UnknownEnvError, UserError, did_you_mean
from baselines_imit.runtime.gym import gym, registered
from baselines_imit.runtime.imports import import_extra, import_user_module
from baselines_imit.runtime.robotics import register_robotics


@dataclass(frozen=True)
class TaskSpec:
    """`envs.make(spec.id, **spec.kwargs)` makes the env again."""

    id: str
    entry_point: Any
    max_episode_steps: int | None
    reward_threshold: float | None
    kwargs: dict[str, Any] = field(default_factory=dict)


BUILT_IN = {
    env_id: TaskSpec(env_id, f"baselines_imit.envs.{entry_point}", steps, threshold)
    for env_id, entry_point, steps, threshold in [
        ("Hopper-v2", "mujoco:HopperEnv", 1000, 3800.0),
        ("Walker2d-v2", "mujoco:Walker2dEnv", 1000, None),
        ("HalfCheetah-v2", "mujoco:HalfCheetahEnv", 1000, 4800.0),
        ("Ant-v2", "mujoco:AntEnv", 1000, 6000.0),
        ("Humanoid-v2", "mujoco:HumanoidEnv", 1000, None),
        ("HumanoidStandup-v2", "mujoco:HumanoidStandupEnv", 1000, None),
        ("Swimmer-v2", "mujoco:SwimmerEnv", 1000, 360.0),
        ("Reacher-v2", "mujoco:ReacherEnv", 50, -3.75),
        ("InvertedPendulum-v2", "mujoco:InvertedPendulumEnv", 1000, 950.0),
        ("InvertedDoublePendulum-v2", "mujoco:InvertedDoublePendulumEnv", 1000, 9100.0),
        ("CartPole-v0", "classic_control:CartPoleEnv", 200, 195.0),
        ("CartPole-v1", "classic_control:CartPoleEnv", 500, 475.0),
        ("MountainCar-v0", "classic_control:MountainCarEnv", 200, -110.0),
        ("MountainCarContinuous-v0", "classic_control:Continuous_MountainCarEnv", 999, 90.0),
        ("Acrobot-v1", "classic_control:AcrobotEnv", 500, -100.0),
        ("Pendulum-v0", "classic_control:PendulumEnv", 200, None),
    ]
}
V3_TASKS = {
    f"{name}-v3": replace(
        BUILT_IN[f"{name}-v2"], id=f"{name}-v3", entry_point=f"baselines_imit.envs.mujoco_v3:{name}Env"
    )
    for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant", "Swimmer", "Humanoid")
}
LIBRARY_TYPES = ("mujoco", "classic_control", "atari", "box2d", "toy_text", "robotics")
_V1_TO_V2 = {f"{env_id[:-1]}1": env_id for env_id in BUILT_IN if env_id.endswith("-v2")}
_ROBOTICS = ("Fetch", "HandReach", "HandManipulate", "PointMaze_", "AntMaze_")
_ATARI_ID = re.compile(r"([A-Z][A-Za-z]*?)(-ram)?(NoFrameskip|Deterministic)?-v([04])")


def task_name(env_id: str) -> str:
    """'Hopper' for 'Hopper-v2' and 'module:Hopper-v2'."""
    return env_id.rpartition(":")[2].rsplit("-v", 1)[0]


def find_spec(env_id: str) -> tuple[Any, Any]:
    """The env's library (None for a built-in task) and its spec.

    For 'module:Name' the module is imported first, also from the working folder. It may register the name, or define
    it as a class or a function.
    """
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            imported = import_user_module(module)
        except (UserError, ImportError) as error:
            raise UnknownEnvError(f"Cannot make the env '{env_id}'. {error}") from None
        if callable(getattr(imported, name, None)):
            return gym, TaskSpec(env_id, env_id, None, None)
    elif name in BUILT_IN:
        return None, BUILT_IN[name]
    elif name in _V1_TO_V2:
        return None, _in_place_of(name)
    if name.startswith("ALE/"):
        import_extra("ale_py", "atari", name)  # registers these ids
    if name.startswith(_ROBOTICS) and _is_left_to_robotics(name):
        register_robotics(name)
    others = registered()
    if name in V3_TASKS and (name not in others or family(others[name][1]) == "mujoco"):  # unless a user took the id
        return None, V3_TASKS[name]
    if name in others and family(others[name][1]) != "atari":
        return others[name]
    if name == "Blackjack-v0":  # gym's card game, though it looks like the id of an Atari game
        raise UnknownEnvError(
            "gym has withdrawn Blackjack-v0. Give Blackjack-v1 for the card game, or ALE/Blackjack-v5 for Atari's."
        )
    game = _atari_game(name)
    if game is not None:
        return None, game
    if name not in others:
        hint = did_you_mean(name, BUILT_IN) or did_you_mean(name, others)
        raise UnknownEnvError(
            f"Unknown env '{env_id}'.{hint} Built in: {', '.join([*BUILT_IN, *V3_TASKS])}, and Atari ids such as "
            "PongNoFrameskip-v4. For an env of your own, give module:Id, where importing the module registers the id."
        )
    return others[name]


def _is_left_to_robotics(env_id: str) -> bool:
    """Unless a user has registered the id, or on the legacy stack gym has."""
    _, spec = registered().get(env_id, (None, None))
    return spec is None or str(spec.entry_point).startswith("gymnasium_robotics")


def _atari_game(env_id: str) -> TaskSpec | None:
    """gym's Atari ids. A name that says neither NoFrameskip, Deterministic nor -ram must be that of a known game."""
    match = _ATARI_ID.fullmatch(env_id)
    if match is None:
        return None
    name, ram, variant, version = match.groups()
    game = re.sub("(?<!^)(?=[A-Z])", "_", name).lower()
    if not ram and not variant and env_id not in registered() and not _is_game(game):
        return None
    skip = 3 if game == "space_invaders" else 4
    frameskip, limit = {
        None: ((2, 5), 10_000 if version == "0" else 100_000),
        "Deterministic": (skip, 100_000),
        "NoFrameskip": (1, skip * 100_000),
    }[variant]
    how = dict(obs_type="ram" if ram else "image", repeat_action_probability=0.25 if version == "0" else 0.0)
    return TaskSpec(
        env_id, "baselines_imit.envs.atari:AtariEnv", limit, None, dict(game=game, frameskip=frameskip, **how)
    )


def _is_game(game: str) -> bool:
    try:
        return game in importlib.import_module("ale_py.roms").get_all_rom_ids()
    except (ImportError, AttributeError):
        return False


@functools.lru_cache(maxsize=None)
def _in_place_of(v1_id: str) -> TaskSpec:
    spec = BUILT_IN[_V1_TO_V2[v1_id]]
    if mpi.launcher_rank() == 0:
        print(f"Running {spec.id} for {v1_id}: the same task, on MuJoCo 2.1's physics, not 1.31's.", file=sys.stderr)
    return spec


def family(spec: Any) -> str:
    """The group of tasks that the entry point names, such as 'mujoco'; for an env of your own, its module."""
    entry_point = spec.entry_point
    if callable(entry_point):  # gymnasium keeps the ids of the mujoco-py tasks, as functions that raise an error
        entry_point = "mujoco" if "mujoco" in getattr(entry_point, "__name__", "") else entry_point.__module__
    parts = entry_point.partition(":")[0].split(".")
    if parts[0] == "ale_py":
        return "atari"
    if parts[0] == "gymnasium_robotics":
        return "robotics"
    if parts == ["baselines_imit", "envs", "mujoco_v3"]:
        return "mujoco"
    return parts[2] if parts[0] in ("gym", "gymnasium") and len(parts) > 2 else parts[-1]
