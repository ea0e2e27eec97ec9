"""gym as baselines knew it: `make` with the -v2 tasks and the old API, the registry, the wrappers and the seeding."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any

from baselines_imit.common import wrappers
from baselines_imit.common.cmd_util import FlattenDictWrapper
from baselines_imit.compat import old_mujoco
from baselines_imit.compat.stand_ins import add, supply
from baselines_imit.envs import classic_control, make, seeding
from baselines_imit.runtime import tasks
from baselines_imit.runtime.errors import UnknownEnvError, UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym, registered_kwargs
from baselines_imit.runtime.tasks import TaskSpec

_TIME_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"
_CLASSIC_MODULES = {
    "acrobot": "AcrobotEnv",
    "cartpole": "CartPoleEnv",
    "continuous_mountain_car": "Continuous_MountainCarEnv",
    "mountain_car": "MountainCarEnv",
    "pendulum": "PendulumEnv",
}


def install() -> None:
    _install_registry()
    _share_constants(classic_control.CartPoleEnv.__base__)
    old_mujoco.install()
    add(importlib.import_module("gym.wrappers"), FlattenDictWrapper=FlattenDictWrapper)
    add(gym.logger, setLevel=gym.logger.set_level)
    if not IS_OLD_GYM:
        _install_old_api()


class _Registry(dict):
    """gym 0.26's dict of specs, with the methods of the object that it replaced."""

    env_specs = property(lambda self: {spec.id: spec for spec in _all_specs()})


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
    return list(specs.values())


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
    try:
        return make(id, **kwargs)
    except UnknownEnvError as error:
        raise gym.error.UnregisteredEnv(str(error)) from None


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
        register(id, **kwargs)

    if not IS_OLD_GYM:
        gym.envs.registry = registration.registry = _Registry(registration.registry)
    for owner in (gym, gym.envs, registration):
        owner.make, owner.spec, owner.register = _make, spec, register_as_before
    gym.envs.registry.all = _all_specs
    add(type(gym.envs.registry), spec=staticmethod(spec), make=staticmethod(_make))
    for kind in (TaskSpec, registration.EnvSpec):
        add(kind, _entry_point=property(lambda spec: spec.entry_point))
        add(kind, timestep_limit=property(lambda spec: spec.max_episode_steps))
    add(TaskSpec, tags=property(lambda spec: {_TIME_LIMIT_TAG: spec.max_episode_steps}))


def _share_constants(classic_task: Any) -> None:
    """Scripts vary a task by setting `gravity` or `length` on it, which must reach the env inside that steps it."""

    def get(task: Any, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(task._env, name)

    def put(task: Any, name: str, value: Any) -> None:
        inner = vars(task).get("_env")
        if isinstance(getattr(inner, name, None), (int, float)):
            steps_itself = isinstance(task, (classic_control.PendulumEnv, classic_control.Continuous_MountainCarEnv))
            if steps_itself and name not in ("g", "m", "l", "dt", "goal_velocity"):
                raise UserError(f"{name} is fixed in {type(task).__name__}. Give your own env a step() that uses it.")
            setattr(inner, name, value)
        object.__setattr__(task, name, value)

    add(classic_task, __getattr__=get, __setattr__=put)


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
    gym.wrappers.TimeLimit = gym.wrappers.time_limit.TimeLimit = wrappers.TimeLimit
    gym.GoalEnv = gym.core.GoalEnv = type("GoalEnv", (gym.Env,), {})
    supply("gym.utils.seeding", np_random=seeding.np_random, hash_seed=seeding.hash_seed)
    classes = {name: getattr(classic_control, name) for name in _CLASSIC_MODULES.values()}
    supply("gym.envs.classic_control", **classes)
    for module, name in _CLASSIC_MODULES.items():
        supply(f"gym.envs.classic_control.{module}", **{name: classes[name]})
