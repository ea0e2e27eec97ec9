"""Trust Region Policy Optimization (Schulman et al. 2015, arXiv:1502.05477), with GAE, on any number of ranks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common import explained_variance
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.advantages import standardize
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner
from baselines_imit.engine.self_imitation import SelfImitation
from baselines_imit.engine.trust_region import TrustRegionStep
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import value_at
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi.settings import TrpoSettings

Settings = TrpoSettings


class TrustRegionLearner(OnPolicyLearner):
    settings: TrpoSettings

    def __init__(self, env: Env, settings: TrpoSettings) -> None:
        super().__init__(env, settings, settings.whole_episodes)
        agent = self.agent
        self.policy_step = self.make_policy_step()
        with agent.building("value_fit"):
            targets = tf.placeholder(tf.float32, [None])
            loss = tf.reduce_mean(tf.square(agent.pi.vf - targets))
            self.optimizers["value"] = adam = MpiAdam(agent.trainable("vf"))
            self.value_fit = MinibatchDriver("the value function", [agent.pi.X, targets], loss, adam)
            if settings.sil_update:
                self.optimizers["sil"] = adam = MpiAdam(agent.trainable(), epsilon=1e-5)
                self.sil = SelfImitation(agent, settings, settings.ent_coef, adam)

    def make_policy_step(self) -> TrustRegionStep:
        return TrustRegionStep(self.agent, self.settings.ent_coef, self.settings.cg_iters, self.settings.cg_damping)

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> dict[str, float]:
        """One policy step and one value fit. Self-imitation follows, outside the trust region."""
        settings = self.settings
        inputs, values, advantages, targets = self.estimate(batch, rewards)

        advantages = standardize(advantages, mpi.world() if settings.pool_advantages else mpi.World())
        losses = self.policy_step(inputs, flatten(batch.acts), advantages, value_at(settings.max_kl, fraction_left))

        stepsize = value_at(settings.vf_stepsize, fraction_left)
        how = (settings.vf_iters, settings.vf_batch_size, stepsize, self.shuffles)
        self.value_fit.fit([inputs, targets], *how, planned_fits=self.updates_of_one_size)

        if self.sil is not None:
            losses["SilSamples"] = self.sil.update(batch, rewards, value_at(settings.sil_lr, fraction_left))
        return {**losses, "ev_tdlam_before": explained_variance(values, targets)}

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        row = super().columns(losses, new_episodes)
        return row if self.sil is None else {**row, "AverageReturn": row["EpRewMean"]}


make_learner = TrustRegionLearner


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of TrpoSettings.

    With no positive limit the model is returned untrained, or as loaded from `load_path`.
    """
    return TrustRegionLearner(env, Settings.from_kwargs(kwargs)).result()
