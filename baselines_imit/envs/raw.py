"""From any env or VecEnv to the VecEnv that a model works on: raw observations, in one array."""

from __future__ import annotations

import copy
import warnings
from typing import Any

from baselines_imit.common.vec_env import VecEnv, VecEnvObservationWrapper, VecFlatten, VecNormalize, VecVideoRecorder
from baselines_imit.common.vec_env.vec_env import as_vec_env
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, gym
from baselines_imit.runtime.spaces import is_box

__all__ = ["as_vec_env", "beneath_scaling"]


class _WithGymSpaces(VecEnvObservationWrapper):
    """For a VecEnv of stable-baselines3, whose spaces are gymnasium's. Every wrapper here converts them."""

    def process(self, obs: Any) -> Any:
        return obs


def beneath_scaling(env: Env, flatten: bool = True) -> tuple[VecEnv, VecNormalize | None]:
    """The env without its VecNormalize, and that wrapper if there is one. Only a video recorder may enclose it."""
    given = as_vec_env(env)
    venv = inner = given.venv if isinstance(given, VecVideoRecorder) else given
    while hasattr(inner, "venv"):
        _warn_of_foreign_normalization(inner)
        inner = inner.venv
        if isinstance(inner, VecNormalize):
            raise UserError(f"VecNormalize is inside a {type(venv).__name__}. Make it the outermost wrapper.")
    scaling = venv if isinstance(venv, VecNormalize) else None
    raw = venv if scaling is None else scaling.venv
    if not isinstance(raw.action_space, gym.Space):
        raw = _WithGymSpaces(raw)
    if isinstance(given, VecVideoRecorder):
        recorder = copy.copy(given)  # with the same camera
        recorder.venv, raw = raw, recorder
    return VecFlatten(raw) if flatten and not is_box(raw.observation_space) else raw, scaling


def _warn_of_foreign_normalization(wrapper: VecEnv) -> None:
    is_foreign = type(wrapper).__name__ == "VecNormalize" and not isinstance(wrapper, VecNormalize)
    if is_foreign and getattr(wrapper, "norm_obs", True):
        warnings.warn(
            f"The VecNormalize of {type(wrapper).__module__.partition('.')[0]} normalises observations before the "
            "model sees them, and a saved model does not hold its statistics. "
            "Use baselines_imit.common.vec_env.VecNormalize in its place.",
            stacklevel=1,
        )
