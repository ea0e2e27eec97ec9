"""A learner's use of VecNormalize: the same statistics, but updated once an iteration and shared by all ranks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env import DummyVecEnv, VecEnv, VecNormalize
from baselines_imit.core import mpi
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Env
from baselines_imit.training.advantages import linear_recurrence
from baselines_imit.training.collector import flatten

_SETTINGS = ("clipob", "cliprew", "gamma", "epsilon")


def as_vec_env(env: Env) -> VecEnv:
    return env if hasattr(env, "step_async") else DummyVecEnv([lambda: env])


class Normalizer:
    """Adopts the VecNormalize that it is given, or holds one that is switched off. `raw_env` is the env beneath."""

    def __init__(self, env: Env) -> None:
        venv = inner = as_vec_env(env)
        while hasattr(inner, "venv"):
            inner = inner.venv
            if isinstance(inner, VecNormalize):
                raise UserError(f"VecNormalize is inside a {type(venv).__name__}. Make it the outermost wrapper.")
        self.adopted = isinstance(venv, VecNormalize)
        self.wrapper = venv if isinstance(venv, VecNormalize) else VecNormalize(venv, ob=False, ret=False)
        self.raw_env = self.wrapper.venv
        self.returns = np.zeros(venv.num_envs)  # discounted, of the running episodes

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
        ob_rms, ret_rms = self.wrapper.ob_rms, self.wrapper.ret_rms
        return {
            "ob_rms": ob_rms and ob_rms.state(),
            "ret_rms": ret_rms and ret_rms.state(),
            **{name: getattr(self.wrapper, name) for name in _SETTINGS},
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Observations become scaled as they were for the saved weights. Whether rewards are scaled stays as it is."""
        wrapper = self.wrapper
        wrapper.clipob, wrapper.epsilon = state["clipob"], state["epsilon"]
        wrapper.ob_rms = state["ob_rms"] and (wrapper.ob_rms or RunningMeanStd())
        for rms, saved in ((wrapper.ob_rms, state["ob_rms"]), (wrapper.ret_rms, state["ret_rms"])):
            if rms is not None and saved is not None:
                rms.restore(saved)
