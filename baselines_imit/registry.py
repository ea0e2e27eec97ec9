"""Looks up env types and learners. Learners are imported by name, late, so that any layer may use this."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, Callable

from baselines_imit.core import tasks
from baselines_imit.core.errors import UnknownLearnerError, did_you_mean

LEARNERS = ("gail", "bgail", "airl", "bc", "bco", "trpo_mpi", "ppo2", "copos")


def get_env_type(args: Any) -> tuple[str, str]:
    """(env_type, env_id), from an id or from an object with `env` and perhaps `env_type`.

    The type is the family in the env's entry point, such as 'mujoco'. For 'module:Id' it is the module.
    """
    env_id = args if isinstance(args, str) else args.env
    given = getattr(args, "env_type", None)
    if given is not None:
        return given, env_id
    for spec in tasks.BUILT_IN.values():
        if env_id == tasks.family(spec):  # a type's name stands for one of its envs
            return env_id, spec.id
    library, spec = tasks.find_spec(env_id)
    return env_id.rpartition(":")[0] or tasks.family(spec), spec.id if library is None else env_id


def get_default_network(env_type: str) -> str:
    return "cnn" if env_type in ("atari", "retro") else "mlp"


def get_alg_module(alg: str, submodule: str | None = None) -> ModuleType:
    """The module `baselines_imit.<alg>.<submodule or alg>`."""
    if alg not in LEARNERS:
        raise UnknownLearnerError(
            f"Unknown learner '{alg}'.{did_you_mean(alg, LEARNERS)} The learners are: {', '.join(LEARNERS)}."
        )
    return importlib.import_module(f"baselines_imit.{alg}.{submodule or alg}")


def get_learn_function(alg: str) -> Callable[..., Any]:
    return get_alg_module(alg).learn


def get_learn_function_defaults(
    alg: str, env_type: str, find: Callable[..., ModuleType] = get_alg_module
) -> dict[str, Any]:
    """The original's settings for this type of env; {} if it had none. `find` stands in for `get_alg_module`."""
    try:
        module = find(alg, "defaults")
    except ImportError:
        return {}
    is_type = env_type in getattr(module, "__all__", dir(module))
    return getattr(module, env_type)() if is_type else {}
