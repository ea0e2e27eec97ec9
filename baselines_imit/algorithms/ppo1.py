"""Proximal Policy Optimization (Schulman et al. 2017, arXiv:1707.06347), as baselines' ppo1, which the paper used.

Each iteration takes a batch with the policy pi_old, and then for several epochs of minibatches minimises

    -mean(min(ratio * A, clip(ratio, 1 - clip_param, 1 + clip_param) * A))     with ratio = pi / pi_old
    - entcoeff * entropy
    + mean((V - target)^2)

Unlike ppo2, it standardises the advantages A over a rank's whole batch, and clips neither values nor gradients.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Sequence

import numpy as np

from baselines_imit.algorithms.cloning import CloningSettings
from baselines_imit.common import explained_variance
from baselines_imit.common.distributions import Pd
from baselines_imit.common.models import mlp
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import function
from baselines_imit.engine.advantages import standardize
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner, OnPolicySettings
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.settings import Schedule, setting, value_at, with_default
from baselines_imit.engine.supervised import mean_over_chunks
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "Epochs", "Ppo1", "Ppo1Settings"]


@dataclass
class Ppo1Settings(CloningSettings, OnPolicySettings):
    heading: ClassVar[str] = "PPO"

    lam: float = with_default(OnPolicySettings, "lam", 0.95)

    timesteps_per_actorbatch: int = setting(
        2048, "Env steps in each rank's batch.", at_least=1, aliases=["timesteps_per_batch"], main=True
    )
    clip_param: float = setting(0.2, "How far the probability ratio may leave 1.", at_least=0, main=True)
    optim_epochs: int = setting(10, "Epochs over the batch.", at_least=1)
    optim_batchsize: int | None = setting(64, "The minibatch, on each rank. 0 or None: the whole batch.", at_least=0)
    optim_stepsize: Schedule = setting(3e-4, "Adam's learning rate.", at_least=0, aliases=["lr"], main=True)
    adam_epsilon: float = setting(1e-5, "Adam's epsilon.", above=0)
    schedule: str = setting("constant", "Whether the learning rate falls to 0.", choices=("constant", "linear"))
    anneal_clip: bool = setting(False, "clip_param follows the schedule too, as in baselines until February 2019.")

    def batch_size(self, num_env: int) -> int:
        return num_env * max(1, self.timesteps_per_actorbatch // num_env)

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if self.schedule == "constant":
            reasons["anneal_clip"] = "the schedule is constant"
        return reasons

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        steps = situation.steps_per_rank(batch)
        sizes = {"timesteps_per_actorbatch": steps, "optim_batchsize": steps // 8, "optim_epochs": 8}
        return {**super().tuned_as_generator(situation, batch), **sizes, "optim_stepsize": "lambda f: 1e-4 + 7e-4 * f"}


class Epochs:
    """The update of a policy whose distribution `pd` and `values` [N] follow from the placeholder `obs`.

    `old_pd` is pi_old, from the placeholders `old_inputs`, if it needs any.
    """

    def __init__(
        self,
        obs: Tensor,
        actions: Tensor,
        pd: Pd,
        values: Tensor,
        old_pd: Pd,
        old_inputs: Sequence[Tensor],
        variables: Sequence[Tensor],
        settings: Ppo1Settings,
    ) -> None:
        self.settings = settings
        advantages = tf.placeholder(tf.float32, [None])
        targets = tf.placeholder(tf.float32, [None])
        clip = tf.placeholder(tf.float32, [])

        ratio = tf.exp(pd.logp(actions) - old_pd.logp(actions))
        clipped_ratio = tf.clip_by_value(ratio, 1 - clip, 1 + clip)
        surrogate = -tf.reduce_mean(tf.minimum(ratio * advantages, clipped_ratio * advantages))
        entropy = tf.reduce_mean(pd.entropy())
        entropy_penalty = -settings.ent_coef * entropy
        value_loss = tf.reduce_mean(tf.square(values - targets))

        inputs = [obs, actions, *old_inputs, targets, advantages, clip]
        adam = MpiAdam(variables, epsilon=settings.adam_epsilon)
        self.driver = MinibatchDriver("PPO", inputs, surrogate + entropy_penalty + value_loss, adam)
        kl = tf.reduce_mean(old_pd.kl(pd))
        self._losses = function(inputs, [surrogate, entropy_penalty, value_loss, kl, entropy])

    def __call__(
        self,
        arrays: Sequence[np.ndarray],
        advantages: np.ndarray,
        fraction_left: float,
        rng: np.random.Generator,
        planned_updates: int | None = None,
    ) -> Metrics:
        """`arrays` are the observations, the actions, the old inputs and the targets. Returns the losses afterwards."""
        settings = self.settings
        factor = fraction_left if settings.schedule == "linear" else 1.0
        clip = settings.clip_param * (factor if settings.anneal_clip else 1.0)
        arrays = [*arrays, standardize(advantages.astype(np.float64), mpi.World())]
        self.driver.fit(
            arrays,
            epochs=settings.optim_epochs,
            batch_size=settings.optim_batchsize or len(advantages),
            stepsize=value_at(settings.optim_stepsize, fraction_left) * factor,
            rng=rng,
            constants=[clip],
            planned_fits=planned_updates,
        )
        losses = mpi.world().mean(mean_over_chunks(lambda *rows: self._losses(*rows, clip), arrays))
        return dict(zip(["loss_pol_surr", "loss_pol_entpen", "loss_vf_loss", "loss_kl", "loss_ent"], losses.tolist()))


class Ppo1(OnPolicyLearner):
    Settings: ClassVar[Any] = Ppo1Settings
    settings: Ppo1Settings
    episodes_in_means = 100

    def __init__(self, env: Env, settings: Ppo1Settings) -> None:
        super().__init__(env, settings)
        agent, pi = self.agent, self.agent.pi
        with agent.building("ppo1"):
            actions = pi.pdtype.sample_placeholder([None])
            old = pi.pdtype.param_placeholder([None])
            old_pd = pi.pdtype.pdfromflat(old)
            self.epochs = Epochs(pi.X, actions, pi.pd, pi.vf, old_pd, [old], agent.trainable(), settings)
        self.optimizers["ppo"] = self.epochs.driver.adam

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        inputs, values, advantages, targets = self.estimate(batch, rewards)
        arrays = [inputs, flatten(batch.acts), self.agent.distribution(inputs), targets]
        losses = self.epochs(arrays, advantages, fraction_left, self.shuffles, self.updates_of_one_size)
        return {**losses, "ev_tdlam_before": explained_variance(values, targets)}


# Presets. The first is the default.


def mujoco() -> dict[str, Any]:
    """baselines' ppo1.run_mujoco."""
    return {
        "network": mlp(num_hidden=64, num_layers=2, init="normc"),
        "normalize_observations": True,
        "timesteps_per_actorbatch": 2048,
        "optim_batchsize": 64,
        "optim_epochs": 10,
        "optim_stepsize": 3e-4,
        "ent_coef": 0.0,
        "schedule": "linear",
    }


def atari() -> dict[str, Any]:
    """baselines' ppo1.run_atari, which also had what --frame_stack=1 gives."""
    return {
        "network": "cnn",
        "value_network": "shared",
        "timesteps_per_actorbatch": 256,
        "optim_batchsize": 64,
        "optim_epochs": 4,
        "optim_stepsize": 1e-3,
        "ent_coef": 0.01,
        "schedule": "linear",
    }


def baselines(situation: Situation) -> dict[str, Any]:
    """Its launchers, which scale no rewards. Other types of env get the MuJoCo settings."""
    unscaled = {"normalize_env_obs": False, "normalize_env_ret": False}
    return {**plain(situation), **unscaled, **(atari() if situation.has_images else mujoco())}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: rewards are scaled, time limits are bootstrapped, and the batch is divided among the ranks."""
    if situation.has_images:
        return baselines(situation)
    return {
        **baselines(situation),
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "timesteps_per_actorbatch": situation.steps_per_rank(2048),
        "optim_batchsize": situation.share(128, at_least=16),
        "optim_stepsize": 5e-4,
    }


PRESETS: dict[str, Preset] = {"baselines": baselines, "tuned": tuned}
Ppo1.presets = PRESETS
