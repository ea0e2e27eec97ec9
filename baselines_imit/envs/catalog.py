"""Makes an env from its id."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.common.wrappers import TimeLimit
from baselines_imit.runtime import tasks
from baselines_imit.runtime.env_api import with_old_api
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, Env, gym, registered_kwargs
from baselines_imit.runtime.imports import missing_extra, quietly


def make(id: Any, *, max_episode_steps: int | None = None, mujoco_py: bool = False, **kwargs: Any) -> Env:
    """An env with gym's old API: `seed`, `reset` to an observation, and a `step` of four values.

    `id` is a registered id, 'module:Id', a class or function that makes an env, or an env. `kwargs` go to the
    constructor. `max_episode_steps` replaces the time limit. `mujoco_py` selects gym's own code for a MuJoCo task.
    """
    if isinstance(id, str):
        library, spec = tasks.find_spec(id)
        env_id = spec.id if library is None else id
        if mujoco_py:
            library, spec = gym, _on_mujoco_py(spec)
        env = with_old_api(_construct(env_id, library, spec, kwargs))
        limit = max_episode_steps or spec.max_episode_steps
        own = {"max_episode_steps": max_episode_steps, "mujoco_py": mujoco_py}
        given = {name: value for name, value in own.items() if value}
        env.spec = tasks.TaskSpec(env_id, spec.entry_point, limit, spec.reward_threshold, {**kwargs, **given})
    else:
        is_env = hasattr(id, "step") and not isinstance(id, type)
        env, limit = with_old_api(id if is_env else id(**kwargs)), max_episode_steps
    return TimeLimit(env, limit) if limit else env


def _on_mujoco_py(spec: Any) -> Any:
    if spec.id not in {**tasks.BUILT_IN, **tasks.V3_TASKS} or tasks.family(spec) != "mujoco":
        raise UserError(f"mujoco_py applies to the built-in MuJoCo tasks, not to {spec.id}. Leave it out.")
    try:
        with quietly():
            importlib.import_module("mujoco_py")
    except Exception as error:  # it compiles itself on import
        reason = (str(error).strip().splitlines() or [repr(error)])[0]
        raise UserError(f"mujoco_py does not load ({reason}). Install mujoco-py, or leave the flag out.") from None
    return gym.spec(spec.id)


def _construct(env_id: str, library: Any, spec: Any, kwargs: dict[str, Any]) -> Env:
    """The env without a time limit. gym's own `make` is avoided: in 0.26 its wrappers break on the old API."""
    if spec.id == "LunarLanderContinuous-v2" and not IS_OLD_GYM:
        raise UserError(f"gym 0.26's {spec.id} fails on NumPy 2. Use LunarLanderContinuous-v3, or the TF1 environment.")
    try:
        with quietly():
            if library not in (None, gym):
                return library.make(spec.id, disable_env_checker=True, max_episode_steps=-1, **kwargs)
            return _load(spec.entry_point)(**{**registered_kwargs(spec), **kwargs})
    except TypeError as error:
        if "argument" not in str(error):
            raise
        raise UserError(f"Cannot make '{env_id}': {str(error).splitlines()[0]}. Check env_kwargs.") from None
    except (ImportError, AttributeError, (library or gym).error.Error) as error:
        if tasks.family(spec) == "box2d":  # gym 0.15 hides a missing Box2D, and so fails to find the class
            raise missing_extra(env_id, "box2d", error) from None
        if isinstance(error, AttributeError):
            raise
        raise UserError(
            f"Cannot make '{env_id}', which is not built in: {str(error).strip().splitlines()[0]}\n"
            f"Install what it needs, or use a built-in task: {', '.join([*tasks.BUILT_IN, *tasks.V3_TASKS])}."
        ) from None


def _load(entry_point: Any) -> Any:
    if callable(entry_point):
        return entry_point
    module, _, name = entry_point.partition(":")
    return getattr(importlib.import_module(module), name)
