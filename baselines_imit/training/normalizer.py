"""A learner's use of VecNormalize: the same statistics, but updated once an iteration and shared by all ranks."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from baselines_imit.common.vec_env import DummyVecEnv, VecEnv, VecFlatten, VecNormalize, VecVideoRecorder
from baselines_imit.core import mpi
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Env
from baselines_imit.core.spaces import is_box
from baselines_imit.training.advantages import linear_recurrence
from baselines_imit.training.collector import flatten


def as_vec_env(env: Env) -> VecEnv:
    return env if hasattr(env, "step_async") else DummyVecEnv([lambda: env])


class Normalizer:
    """Adopts the VecNormalize that it is given, or holds one that is switched off.

    `raw_env` is the env beneath, flattened if its observations are not a Box. All ranks start from rank 0's statistics.
    """

    def __init__(self, env: Env) -> None:
        given = as_vec_env(env)
        venv = inner = given.venv if isinstance(given, VecVideoRecorder) else given
        while hasattr(inner, "venv"):
            inner = inner.venv
            if isinstance(inner, VecNormalize):
                raise UserError(f"VecNormalize is inside a {type(venv).__name__}. Make it the outermost wrapper.")
        self.adopted = isinstance(venv, VecNormalize)
        raw_env = venv.venv if isinstance(venv, VecNormalize) else venv
        if isinstance(given, VecVideoRecorder):
            recorder = copy.copy(given)  # with the same camera
            recorder.venv, raw_env = raw_env, recorder
        self.raw_env = raw_env if is_box(raw_env.observation_space) else VecFlatten(raw_env)
        self.wrapper = venv if isinstance(venv, VecNormalize) else VecNormalize(self.raw_env, ob=False, ret=False)
        self.returns = np.zeros(venv.num_envs)  # discounted, of the running episodes
        self.restore(mpi.world().from_root(self.state))

    def update_observations(self, obs: np.ndarray) -> None:
        """`obs`: [N, ...], raw."""
        if self.wrapper.ob_rms is not None and self.wrapper.training:
            self.wrapper.ob_rms.update_pooled(obs, mpi.world())

    def scale_rewards(self, rewards: np.ndarray, dones: np.ndarray) -> np.ndarray:
        """Updates the spread of the discounted return, then divides by it. Both arrays are [T, num_env]."""
        if self.wrapper.ret_rms is not None and self.wrapper.training:
            goes_on = np.vstack([np.ones_like(dones[:1]), ~dones[:-1]])
            returns = linear_recurrence(rewards, self.wrapper.gamma * goes_on, self.returns)
            self.returns = returns[-1] * ~dones[-1]
            self.wrapper.ret_rms.update_pooled(flatten(returns), mpi.world())
        return self.wrapper.normalize_reward(rewards)

    def state(self) -> dict[str, Any]:
        return self.wrapper.statistics()

    def restore(self, state: dict[str, Any]) -> None:
        self.wrapper.set_statistics(state)
