"""Looks up env types and learners. Learners are imported by name, late, so that any layer may use this."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, Callable

from baselines_imit.runtime import tasks
from baselines_imit.runtime.errors import UnknownLearnerError, UserError, did_you_mean

LEARNERS = ("gail", "bgail", "airl", "bc", "bco", "trpo_mpi", "ppo2", "copos")
STABLE_BASELINES = ("sb.sac", "sb.td3", "sb.ddpg", "sb.dqn", "sb.a2c", "sb.ppo2", "sb.trpo")  # on the legacy stack
ENTRY_POINTS = "baselines_imit.learners"

_registered: dict[str, str] = {}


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


def register_learner(name: str, package: str) -> None:
    """Makes `--alg=name` find the modules `<package>.<last part of package>`, `.defaults` and `.presets`.

    An installed package does the same with an entry point `name = package` in the group `baselines_imit.learners`.
    """
    if name in LEARNERS or name in STABLE_BASELINES:
        raise UserError(f"There is a learner called {name} already. Choose another name.")
    _registered[name] = package


def _installed() -> dict[str, str]:
    try:
        metadata: Any = importlib.import_module("importlib.metadata")
    except ImportError:  # Python 3.7
        points = importlib.import_module("pkg_resources").iter_entry_points(ENTRY_POINTS)
        return {point.name: point.module_name for point in points}
    return {point.name: point.module for point in metadata.entry_points(group=ENTRY_POINTS)}


def get_alg_module(alg: str, submodule: str | None = None) -> Any:
    """The module `baselines_imit.<alg>.<submodule or alg>`, or that of a registered learner."""
    if alg in STABLE_BASELINES:
        return importlib.import_module("baselines_imit.sb.sb").as_module(alg, submodule)
    package = f"baselines_imit.{alg}" if alg in LEARNERS else _registered.get(alg) or _installed().get(alg)
    if package is None:
        known = [*LEARNERS, *_registered, *_installed(), *STABLE_BASELINES]
        raise UnknownLearnerError(
            f"Unknown learner '{alg}'.{did_you_mean(alg, known)} The learners are: {', '.join(known)}."
        )
    return importlib.import_module(f"{package}.{submodule or package.rpartition('.')[2]}")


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
