"""From any env or VecEnv to the VecEnv that a model works on: raw observations, in one array."""

from __future__ import annotations

import copy

from baselines_imit.common.vec_env import DummyVecEnv, VecEnv, VecFlatten, VecNormalize, VecVideoRecorder
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.spaces import is_box


def as_vec_env(env: Env) -> VecEnv:
    return env if hasattr(env, "step_async") else DummyVecEnv([lambda: env])


def beneath_scaling(env: Env, flatten: bool = True) -> tuple[VecEnv, VecNormalize | None]:
    """The env without its VecNormalize, and that wrapper if there is one. Only a video recorder may enclose it."""
    given = as_vec_env(env)
    venv = inner = given.venv if isinstance(given, VecVideoRecorder) else given
    while hasattr(inner, "venv"):
        inner = inner.venv
        if isinstance(inner, VecNormalize):
            raise UserError(f"VecNormalize is inside a {type(venv).__name__}. Make it the outermost wrapper.")
    scaling = venv if isinstance(venv, VecNormalize) else None
    raw = venv if scaling is None else scaling.venv
    if isinstance(given, VecVideoRecorder):
        recorder = copy.copy(given)  # with the same camera
        recorder.venv, raw = raw, recorder
    return VecFlatten(raw) if flatten and not is_box(raw.observation_space) else raw, scaling
