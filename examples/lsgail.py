"""Least-squares GAIL (after Mao et al. 2017). Run it with --alg=examples.lsgail:LsGail."""

from dataclasses import dataclass

import numpy as np

from baselines_imit.algorithms.gail import Discriminator, Gail
from baselines_imit.engine.settings import setting
from baselines_imit.runtime.tf import tf


class LeastSquares(Discriminator):
    @dataclass
    class Settings(Discriminator.Settings):
        target: float = setting(1.0, "The expert's label. The policy's is its negative.", above=0)

    def objective(self, policy, expert):
        expert_error = tf.square(expert.logits - self.settings.target)
        policy_error = tf.square(policy.logits + self.settings.target)
        return -tf.reduce_mean(expert_error, 0) - tf.reduce_mean(policy_error, 0)

    def reward_from(self, logits):
        return np.maximum(0, 1 - 0.25 * (logits - self.settings.target) ** 2)


class LsGail(Gail):
    discriminator_class = LeastSquares
