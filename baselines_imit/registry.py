"""Looks up env types and learners. Learners are imported by name, late, so that any layer may use this."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

from baselines_imit.runtime import tasks
from baselines_imit.runtime.errors import UnknownLearnerError, UserError, did_you_mean
from baselines_imit.runtime.imports import import_user_object

# By the name that --alg takes: the class, in algorithms/.
CLASSES = {
    "gail": "gail.Gail",
    "bgail": "bgail.Bgail",
    "airl": "airl.AirlLearner",
    "bc": "bc.CloningLearner",
    "bco": "bco.BcoLearner",
    "dagger": "dagger.Dagger",
    "gaifo": "gaifo.Gaifo",
    "trpo_mpi": "trpo.TrustRegionLearner",
    "ppo2": "ppo.PpoLearner",
    "copos": "copos.CoposLearner",
    "a2c": "a2c.A2c",
    "ppo1": "ppo1.Ppo1",
    "trpo_gae": "trpo_gae.TrpoGae",
    "deepq": "deepq.Deepq",
    "her": "her.Her",
    "sac": "sac.Sac",
    "td3": "td3.Td3",
    "ddpg": "ddpg.Ddpg",
    "dac": "dac.Dac",
    "sqil": "sqil.Sqil",
}
LEARNERS = tuple(CLASSES)
STABLE_BASELINES: tuple[str, ...] = (
    "sb.sac",
    "sb.td3",
    "sb.ddpg",
    "sb.dqn",
    "sb.a2c",
    "sb.ppo2",
    "sb.trpo",
    "sb.acer",
    "sb.acktr",
)
STABLE_BASELINES += ("acer", "acktr")  # its classes again, with baselines' names and defaults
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


def learner_class(alg: str) -> Any:
    if alg in STABLE_BASELINES:
        return importlib.import_module("baselines_imit.algorithms.stable_baselines").learner_class(alg)
    if alg in CLASSES:
        module, _, name = CLASSES[alg].partition(".")
        return getattr(importlib.import_module(f"baselines_imit.algorithms.{module}"), name)
    found = import_user_object(alg)
    if not hasattr(found, "settings_class"):
        raise UserError(f"{alg} is not a learner. Name a subclass of one, such as Gail or OnPolicyLearner.")
    return found


@functools.lru_cache(maxsize=None)
def _as_module(learner: Any) -> SimpleNamespace:
    """What the modules of a learner's package hold, for a class that has no package."""
    return SimpleNamespace(
        Settings=learner.settings_class({}),
        make_learner=learner.create,
        learn=learner.learn,
        PRESETS=learner.presets,
        __all__=[],
    )


def get_alg_module(alg: str, submodule: str | None = None) -> Any:
    """The module `baselines_imit.<alg>.<submodule or alg>`, or that of a registered learner.

    For 'module:Class', and for a learner that has no path from baselines, an object with the same members.
    """
    is_ours = alg in CLASSES or alg in STABLE_BASELINES
    has_path = is_ours and "." not in alg and importlib.util.find_spec(f"baselines_imit.{alg}") is not None
    if has_path and submodule != "presets":
        return importlib.import_module(f"baselines_imit.{alg}.{submodule or alg}")
    if is_ours or ":" in alg:
        return _as_module(learner_class(alg))
    package = _registered.get(alg) or _installed().get(alg)
    if package is None:
        known = [*CLASSES, *_registered, *_installed(), *STABLE_BASELINES]
        raise UnknownLearnerError(
            f"Unknown learner '{alg}'.{did_you_mean(alg, known)} The learners are: {', '.join(known)}. "
            "Name one of your own as module:Class."
        )
    return importlib.import_module(f"{package}.{submodule or package.rpartition('.')[2]}")


def get_generator_module(name: str) -> Any:
    """The module of a learner that can update an adversarial learner's policy."""
    if name in CLASSES or name in _registered or ":" in name or name in _installed():
        module = get_alg_module(name)
        if hasattr(module, "make_learner") and module.Settings.generates:
            return module
    generators = [alg for alg in CLASSES if learner_class(alg).Settings.generates]
    raise UserError(f"generator must be one of {', '.join(generators)}, or your own as module:Class, not {name!r}.")


def get_learn_function(alg: str) -> Callable[..., Any]:
    return get_alg_module(alg).learn


def get_learn_function_defaults(
    alg: str, env_type: str, find: Callable[..., ModuleType] = get_alg_module
) -> dict[str, Any]:
    """The `defaults` module's values for this env type, or {}. `find` stands in for `get_alg_module`."""
    try:
        module = find(alg, "defaults")
    except ImportError:
        return {}
    is_type = env_type in getattr(module, "__all__", dir(module))
    return getattr(module, env_type)() if is_type else {}
