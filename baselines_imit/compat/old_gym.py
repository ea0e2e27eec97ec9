"""gym as baselines knew it: `make` with the -v2 tasks and the old API, and the registry. early_gym/ has the rest."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path
from typing import Any

from baselines_imit.compat import early_gym, old_classic_control, old_mujoco
from baselines_imit.compat.stand_ins import add, is_installed
from baselines_imit.envs import make
from baselines_imit.runtime import tasks
from baselines_imit.runtime.env_api import OldApi
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.errors import UnknownEnvError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym, registered_kwargs
from baselines_imit.runtime.tasks import TaskSpec

_TIME_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"
_MANIPULATED = (
    *("Block", "BlockFull", "BlockRotateParallel", "BlockRotateXYZ", "BlockRotateZ"),
    *("Egg", "EggFull", "EggRotate", "Pen", "PenFull", "PenRotate"),
)
# Names, their version and their time limit.
_ROBOTICS = [
    (["FetchPickAndPlace", "FetchPush", "FetchReach", "FetchSlide"], 1, 50),
    (["HandReach"], 0, 50),
    ([f"HandManipulate{it}" for it in _MANIPULATED], 0, 100),
]


def install() -> None:
    importlib.import_module("gym.wrappers")  # gym 0.15 does not import it by itself
    early_gym.install()
    _install_registry()
    old_classic_control.install()
    old_mujoco.install()


class _Registry(dict):
    """gym 0.26's dict of specs, with the methods of the object that it replaced."""

    env_specs = property(lambda self: _Specs({spec.id: spec for spec in _all_specs()}))


class _Specs(dict):
    """Scripts delete an id here before they register it again."""

    def __delitem__(self, env_id: str) -> None:
        super().__delitem__(env_id)
        gym.envs.registry.pop(env_id, None)


def _all_specs() -> list[TaskSpec]:
    """Scripts take an env's type from the end of its entry point's module, so each is made to end in its type."""
    specs = {}
    for env_id, spec in (gym.envs.registry.env_specs if IS_OLD_GYM else gym.envs.registry).items():
        entry_point = spec.entry_point
        if not isinstance(entry_point, str):
            entry_point = f"{entry_point.__module__}:{getattr(entry_point, '__name__', '')}"
        if entry_point.startswith("gym.envs."):
            entry_point = f"gym.envs.{tasks.family(spec)}:{entry_point.partition(':')[2]}"
        limit, threshold = spec.max_episode_steps, spec.reward_threshold
        specs[env_id] = TaskSpec(env_id, entry_point, limit, threshold, registered_kwargs(spec))
    for spec in (*tasks.BUILT_IN.values(), *_atari_specs()):
        for env_id in {spec.id, spec.id.replace("-v2", "-v1")}:
            specs[env_id] = TaskSpec(**{**vars(spec), "id": env_id})
    return list({**{spec.id: spec for spec in _robotics_specs()}, **specs}.values())


def _robotics_specs() -> list[TaskSpec]:
    """Those of gym 0.15. Their library is not imported until one of them is made."""
    if not is_installed("gymnasium_robotics"):
        return []
    return [
        TaskSpec(f"{name}{reward}-v{version}", f"gym.envs.robotics:{name}Env", limit, None)
        for names, version, limit in _ROBOTICS
        for name in names
        for reward in ("", "Dense")
    ]


def _atari_specs() -> list[TaskSpec]:
    package = importlib.util.find_spec("ale_py")
    roms = [] if package is None else Path(package.origin or "").parent.glob("roms/*.bin")
    return [
        TaskSpec(f"{rom.stem.title().replace('_', '')}{variant}-v{version}", "gym.envs.atari:AtariEnv", None, None)
        for rom in roms
        for variant in ("", "Deterministic", "NoFrameskip")
        for version in (0, 4)
    ]


def _make(id: Any, **kwargs: Any) -> Any:
    """gym never compared an observation with its space, and some envs declare another one than they give."""
    try:
        env = make(id, **kwargs)
    except UnknownEnvError as error:
        raise gym.error.UnregisteredEnv(str(error)) from None
    for layer in layers(env):
        if isinstance(layer, OldApi):
            layer.checks_shapes = False
    return env


def _install_registry() -> None:
    registration = gym.envs.registration
    find, register = registration.spec, registration.register

    def spec(id: str) -> Any:
        try:
            return find(id)
        except gym.error.Error:
            return tasks.find_spec(id)[1]

    def register_as_before(id: str, *, timestep_limit: int | None = None, tags: Any = None, **kwargs: Any) -> None:
        if id in tasks.BUILT_IN:
            raise gym.error.Error(f"{id} is built in, and cannot be registered again. Give your env another id.")
        kwargs.setdefault("max_episode_steps", timestep_limit or (tags or {}).get(_TIME_LIMIT_TAG))
        kwargs.pop("trials", None)  # these two were for the scoreboard
        kwargs.pop("local_only", None)
        register(id, **kwargs)

    if not IS_OLD_GYM:
        registration.EnvSpec.make = lambda spec, **kwargs: _make(spec.id, **kwargs)
        gym.envs.registry = registration.registry = _Registry(registration.registry)
    for owner in (gym, gym.envs, registration):
        owner.make, owner.spec, owner.register = _make, spec, register_as_before
    gym.envs.registry.all = _all_specs
    add(type(gym.envs.registry), spec=staticmethod(spec), make=staticmethod(_make))
    add(type(gym.envs.registry), register=staticmethod(register_as_before))
    for kind in (TaskSpec, registration.EnvSpec):
        add(kind, _entry_point=property(lambda spec: spec.entry_point))
        add(kind, timestep_limit=property(lambda spec: spec.max_episode_steps))
    add(TaskSpec, make=lambda spec, **kwargs: _make(spec.id, **kwargs), _kwargs=property(lambda spec: spec.kwargs))
    add(TaskSpec, nondeterministic=False, trials=100)
    for kind in (TaskSpec,) if IS_OLD_GYM else (TaskSpec, registration.EnvSpec):
        add(kind, tags=property(lambda spec: {_TIME_LIMIT_TAG: spec.max_episode_steps}))
