"""Proximal Policy Optimization (Schulman et al. 2017, arXiv:1707.06347), as baselines' ppo2, on any number of ranks.

Each iteration takes a batch with the policy pi_old, and then for several epochs of minibatches minimises

    -mean(min(ratio * A, clip(ratio, 1 - cliprange, 1 + cliprange) * A))     with ratio = pi / pi_old
    - ent_coef * entropy
    + vf_coef * mean(max((V - target)^2, (V clipped around V_old - target)^2)) / 2

where the advantages A come from GAE, and are standardised within each minibatch.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Iterator, TypeVar

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.cloning import CloningSettings
from baselines_imit.algorithms.sil import SelfImitation, SilSettings
from baselines_imit.common import explained_variance
from baselines_imit.common.distributions import Pd
from baselines_imit.common.models import Network
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.budgets import RoundsDown, check_one_batch_fits
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.minibatch import MinibatchDriver, minibatches
from baselines_imit.engine.on_policy import OnPolicyLearner, OnPolicySettings
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.settings import Schedule, setting, value_at, with_default
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.expressions import parse
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "PpoLearner", "PpoSettings", "clipped_losses"]

S = TypeVar("S", bound="PpoSettings")

NO_CLIPPING = 1e30


@dataclass
class PpoSettings(SilSettings, CloningSettings, OnPolicySettings):
    heading: ClassVar[str] = "PPO"
    trains_recurrent: ClassVar[bool] = True

    total_timesteps: int = setting(
        0, "Stop before this many env steps are passed, on each rank.", at_least=0, aliases=["num_timesteps"], main=True
    )
    value_network: Network | str = with_default(OnPolicySettings, "value_network", "shared")
    save_interval: int = with_default(OnPolicySettings, "save_interval", 0)
    log_interval: int = with_default(OnPolicySettings, "log_interval", 10)
    lam: float = with_default(OnPolicySettings, "lam", 0.95)

    nsteps: int = setting(2048, "Steps of each env in a batch.", at_least=1, aliases=["n_steps"], main=True)
    nminibatches: int = setting(4, "Minibatches in each epoch over the batch.", at_least=1)
    noptepochs: int = setting(4, "Epochs over the batch.", at_least=1)
    lr: Schedule = setting(3e-4, "Adam's learning rate.", at_least=0, aliases=["learning_rate"], main=True)
    cliprange: Schedule = setting(0.2, "How far the probability ratio may leave 1.", at_least=0, main=True)
    cliprange_vf: Schedule | None = setting(None, "How far values may move. None: cliprange. Below 0: any distance.")
    vf_coef: float = setting(0.5, "The weight of the value loss.", at_least=0)
    max_grad_norm: float | None = setting(0.5, "The gradient is clipped to this norm; None does not clip.", above=0)
    target_kl: float | None = setting(
        None, "End an update after the first minibatch whose approxkl is over 1.5 times this.", above=0
    )
    mpi_rank_weight: float = setting(1.0, "This rank's weight in the mean gradient.", at_least=0)

    model_fn: Any = field(default=None, repr=False)
    comm: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model_fn is not None:
            raise UserError("model_fn is not supported. To change the loss, subclass PpoLearner and override `losses`.")
        if self.comm is not None and self.comm.Get_size() != mpi.world().size:
            raise UserError("ppo2 trains on all ranks of the job, not on a part of them. Leave comm out.")
        if self.network.is_recurrent and self.value_network == "copy":
            raise UserError("A recurrent network cannot be copied for the values. Give --value_network=shared.")

    def batch_size(self, num_env: int) -> int:
        return self.nsteps * num_env

    def budget_spent(self, iterations: int, steps: int, num_env: int) -> int:
        return iterations * self.batch_size(num_env)

    def check_budget(self, num_env: int) -> None:
        check_one_batch_fits(self.total_timesteps, self.batch_size(num_env), "nsteps x num_env", "nsteps")

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        return {
            **super().tuned_as_generator(situation, batch),
            "nsteps": 8 * math.ceil(situation.steps_per_rank(batch) / situation.num_env / 8),
            "nminibatches": 8,
            "noptepochs": 8,
            "lr": "lambda f: 1e-4 + 7e-4 * f",
        }

    def with_inputs(self: S, env: Env) -> S:
        self.check_minibatches(getattr(env, "num_envs", 1), self.network.is_recurrent)
        return super().with_inputs(env)

    def check_minibatches(self, num_env: int, recurrent: bool) -> None:
        if recurrent and num_env % self.nminibatches:
            raise UserError(
                f"A recurrent policy's minibatches hold whole envs, so nminibatches ({self.nminibatches}) must divide "
                f"num_env ({num_env}). Change either."
            )
        if self.batch_size(num_env) % self.nminibatches:
            raise UserError(
                f"nminibatches ({self.nminibatches}) must divide the batch of nsteps x num_env = {self.nsteps} x "
                f"{num_env} steps. Change any of them."
            )


def clipped_losses(
    pd: Pd,
    values: Tensor,
    actions: Tensor,
    advantages: Tensor,
    targets: Tensor,
    old_values: Tensor,
    old_neglogp: Tensor,
    clip: Tensor,
    value_clip: Tensor,
) -> list[Tensor]:
    """The scalars of `PpoLearner.loss_names`, for the policy `pd`. The arrays are [N], and the clip ranges scalars."""
    log_ratio = old_neglogp - pd.neglogp(actions)
    ratio = tf.exp(log_ratio)
    surrogate = advantages * ratio
    clipped_surrogate = advantages * tf.clip_by_value(ratio, 1 - clip, 1 + clip)
    policy_loss = tf.reduce_mean(-tf.minimum(surrogate, clipped_surrogate))

    clipped_values = old_values + tf.clip_by_value(values - old_values, -value_clip, value_clip)
    error = tf.square(values - targets)
    clipped_error = tf.square(clipped_values - targets)
    value_loss = tf.reduce_mean(tf.maximum(error, clipped_error) / 2)

    entropy = tf.reduce_mean(pd.entropy())
    approximate_kl = tf.reduce_mean(tf.square(log_ratio) / 2)
    clipped_fraction = tf.reduce_mean(tf.cast(tf.abs(ratio - 1) > clip, tf.float32))
    return [policy_loss, value_loss, entropy, approximate_kl, clipped_fraction]


class PpoLearner(OnPolicyLearner, RoundsDown):
    Settings: ClassVar[Any] = PpoSettings
    settings: PpoSettings
    episodes_in_means = 100
    loss_names = ("policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac")

    def __init__(self, env: Env, settings: PpoSettings) -> None:
        super().__init__(env, settings)
        agent = self.agent
        settings.check_minibatches(agent.venv.num_envs, recurrent=agent.pi.S is not None)
        with agent.building("adam"):
            self.optimizers["ppo"] = adam = MpiAdam(agent.trainable(), epsilon=1e-5)
        self.build_loss()
        self.sil = SelfImitation(self, adam) if settings.sil_update else None

    def build_loss(self) -> None:
        """Called again if a coefficient is changed during training."""
        agent, pi, settings = self.agent, self.agent.pi, self.settings
        with agent.building("ppo"):
            actions = pi.pdtype.sample_placeholder([None])
            targets = tf.placeholder(tf.float32, [None])
            old_values = tf.placeholder(tf.float32, [None])
            old_neglogp = tf.placeholder(tf.float32, [None])
            clip = tf.placeholder(tf.float32, [])
            value_clip = tf.placeholder(tf.float32, [])
            inputs = [*pi.inputs, actions, targets, old_values, old_neglogp, clip, value_clip]

            losses = self.losses(actions, targets, old_values, old_neglogp, clip, value_clip)
            policy_loss, value_loss, entropy = losses[:3]
            loss = policy_loss - settings.ent_coef * entropy + settings.vf_coef * value_loss

            adam = self.optimizers["ppo"]
            self.driver = MinibatchDriver(
                "PPO", inputs, loss, adam, losses, settings.max_grad_norm, settings.mpi_rank_weight
            )

    def losses(
        self,
        actions: Tensor,
        targets: Tensor,
        old_values: Tensor,
        old_neglogp: Tensor,
        clip: Tensor,
        value_clip: Tensor,
    ) -> list[Tensor]:
        """`clipped_losses` for a minibatch, within which the advantages are standardised."""
        pi = self.agent.pi
        advantages = targets - old_values
        mean, variance = tf.nn.moments(advantages, [0])
        advantages = (advantages - mean) / (tf.sqrt(variance) + 1e-8)

        return clipped_losses(pi.pd, pi.vf, actions, advantages, targets, old_values, old_neglogp, clip, value_clip)

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        settings = self.settings
        lr = value_at(settings.lr, fraction_left)
        clip = value_at(settings.cliprange, fraction_left)
        value_clip = clip if settings.cliprange_vf is None else value_at(settings.cliprange_vf, fraction_left)
        clips = [clip, value_clip if value_clip >= 0 else NO_CLIPPING]
        inputs, values, _, targets = self.estimate(batch, rewards)

        if self.agent.pi.S is None and not settings.target_kl:
            means = self.driver.fit(
                self._arrays(batch, inputs, targets, values),
                epochs=settings.noptepochs,
                batch_size=len(inputs) // settings.nminibatches,
                stepsize=lr,
                rng=self.shuffles,
                constants=clips,
                planned_fits=self.updates_of_one_size,
                equal_on_all_ranks=True,
            )
        else:
            results = []
            for minibatch in self._minibatches(batch, inputs, targets, values):
                results.append(self.driver.step([*minibatch, *clips], lr))
                approximate_kl = results[-1][self.loss_names.index("approxkl")]
                if settings.target_kl and approximate_kl > 1.5 * settings.target_kl:
                    break
            means = np.mean(results, 0)
        metrics = {f"loss/{name}": mean for name, mean in zip(self.loss_names, means.tolist())}

        if self.sil is not None:
            metrics["sil_samples"] = self.sil.update(batch, rewards, lr)
        return {**metrics, "misc/explained_variance": explained_variance(values, targets)}

    def _arrays(self, batch: Batch, inputs: np.ndarray, targets: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        """The values for a feed-forward policy's input and for the first four arguments of `losses`."""
        actions = flatten(batch.acts)
        return [inputs, actions, targets, values, self.agent.judge(inputs, actions)[1]]

    def _minibatches(
        self, batch: Batch, inputs: np.ndarray, targets: np.ndarray, values: np.ndarray
    ) -> Iterator[list[np.ndarray]]:
        agent, settings, actions = self.agent, self.settings, flatten(batch.acts)
        epochs, count = settings.noptepochs, settings.nminibatches
        if agent.pi.S is None:
            arrays = self._arrays(batch, inputs, targets, values)
            yield from minibatches(arrays, epochs, len(inputs) // count, self.shuffles)
            return
        # A recurrent policy is trained on the whole sequences of some envs.
        memory, starts = self.initial_state if batch.memory is None else batch.memory, flatten(batch.starts)
        assert memory is not None
        arrays = [inputs, starts, actions, targets, values, agent.judge(inputs, actions, memory, starts)[1]]
        by_env = [array.reshape(len(memory), -1, *array.shape[1:]) for array in arrays]
        for state, *sequences in minibatches([memory, *by_env], epochs, len(memory) // count, self.shuffles):
            observations, *others = [np.concatenate(sequence) for sequence in sequences]
            yield [observations, state, *others]

    # The rest is as in baselines: its checkpoints, metrics and model.

    def iterate(self) -> Iterator[PpoLearner]:
        """Saves checkpoints/<update> in the logger's folder. A command saves in its run folder instead."""
        interval = self.settings.save_interval if self.settings.checkpoint_dir is None else 0
        for model in super().iterate():
            is_due = interval and (self.iteration == 1 or self.iteration % interval == 0)
            if is_due and mpi.world().rank == 0 and logger.get_dir():
                self.save(Path(logger.get_dir() or "", "checkpoints", f"{self.iteration:05}"))
            yield model

    def run_iteration(self) -> Metrics:
        start = time.perf_counter()
        metrics = super().run_iteration()
        seconds = time.perf_counter() - start
        return {**metrics, "fps": int(self.n_batch * mpi.world().size / seconds)}

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        mean_return, mean_length = self.episode_means()
        return {
            **losses,
            "eprewmean": mean_return,
            "eplenmean": mean_length,
            "misc/nupdates": self.iteration,
            "misc/serial_timesteps": self.iteration * self.settings.nsteps,
            "misc/total_timesteps": self.iteration * self.n_batch,
            "misc/time_elapsed": self.seconds,
        }

    act_model = train_model = property(lambda self: self.agent.pi)

    def train(
        self,
        lr: float,
        cliprange: float,
        obs: Any,
        returns: Any,
        masks: Any,
        actions: Any,
        values: Any,
        neglogpacs: Any,
        states: Any = None,
    ) -> list[float]:
        """baselines' one step on a minibatch, with observations as `step` takes them. Returns `loss_names`' values."""
        inputs = self.agent.pi.feed(self._as_inputs(obs), states, masks)
        return self.driver.step([*inputs, actions, returns, values, neglogpacs, cliprange, cliprange], lr).tolist()


# Presets: openai/baselines' settings for each type of env.


def mujoco() -> dict[str, Any]:
    return {
        "nsteps": 2048,
        "nminibatches": 32,
        "noptepochs": 10,
        "lr": parse("lambda f: 3e-4 * f"),  # parsed, so that it prints as its source
        "cliprange": 0.2,
        "ent_coef": 0.0,
        "gamma": 0.99,
        "lam": 0.95,
        "value_network": "copy",
        "log_interval": 1,
    }


def atari() -> dict[str, Any]:
    return {
        "nsteps": 128,
        "nminibatches": 4,
        "noptepochs": 4,
        "lr": parse("lambda f: 2.5e-4 * f"),
        "cliprange": 0.1,
        "ent_coef": 0.01,
        "gamma": 0.99,
        "lam": 0.95,
        "log_interval": 1,
    }


def baselines(situation: Situation) -> dict[str, Any]:
    return {**plain(situation), **situation.by_env_type(mujoco=mujoco, atari=atari, retro=atari)}


PRESETS: dict[str, Preset] = {"baselines": baselines}
PpoLearner.presets = PRESETS
