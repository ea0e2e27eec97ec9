"""Makes an env from its id."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.common.wrappers import TimeLimit
from baselines_imit.core import tasks
from baselines_imit.core.env_api import OldApi
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import IS_OLD_GYM, Env, gym
from baselines_imit.core.imports import quietly


def make(id: str, **kwargs: Any) -> Env:
    """An env with gym's old API: `seed`, `reset` to an observation, and a `step` of four values."""
    library, spec = tasks.find_spec(id)
    if library is None:
        env = _load(spec.entry_point)(**kwargs)
        env.spec = spec
        return TimeLimit(env, spec.max_episode_steps)
    try:
        with quietly():
            env = OldApi(_make_registered(library, spec, kwargs))
    except (ImportError, library.error.Error) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(
            f"Cannot make '{id}', which is not built in: {reason}\n"
            f"Install what it needs, or use a built-in task: {', '.join(tasks.BUILT_IN)}."
        ) from None
    env.spec = tasks.TaskSpec(id, spec.entry_point, spec.max_episode_steps, spec.reward_threshold)
    return env


def _load(entry_point: Any) -> Any:
    if callable(entry_point):
        return entry_point
    module, _, name = entry_point.partition(":")
    return getattr(importlib.import_module(module), name)


def _make_registered(library: Any, spec: Any, kwargs: dict[str, Any]) -> Env:
    if library is not gym:
        return library.make(spec.id, disable_env_checker=True, **kwargs)
    if IS_OLD_GYM:
        return gym.make(spec.id, **kwargs)
    # gym 0.26's own wrappers break on an env that was written for the old API.
    env = _load(spec.entry_point)(**{**spec.kwargs, **kwargs})
    return TimeLimit(env, spec.max_episode_steps) if spec.max_episode_steps else env
