"""A learner's use of VecNormalize: the same statistics, but updated once an iteration and shared by all ranks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.engine.advantages import linear_recurrence
from baselines_imit.engine.collector import flatten
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env


class Normalizer:
    """Adopts the VecNormalize that it is given, or holds one that is switched off.

    `raw_env` is the env beneath, flattened if its observations are not a Box. All ranks start from rank 0's statistics.
    """

    def __init__(self, env: Env) -> None:
        self.raw_env, found = beneath_scaling(env)
        self.adopted = found is not None
        self.wrapper = found or VecNormalize(self.raw_env, ob=False, ret=False)
        self.returns = np.zeros(self.raw_env.num_envs)  # discounted, of the running episodes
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

    def reward_scale(self) -> float:
        """What `scale_rewards` multiplies by, before it clips."""
        rms = self.wrapper.ret_rms
        return 1.0 if rms is None or not self.wrapper.norm_reward else float(rms.var + self.wrapper.epsilon) ** -0.5

    def state(self) -> dict[str, Any]:
        return self.wrapper.statistics()

    def restore(self, state: dict[str, Any]) -> None:
        self.wrapper.set_statistics(state)
