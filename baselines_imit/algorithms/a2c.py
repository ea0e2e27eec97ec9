"""Advantage actor-critic (Mnih et al. 2016, arXiv:1602.01783), in baselines' synchronous form.

Each iteration takes nsteps of every env, and then one RMSProp step on

    -mean(A * log pi(a|s)) - ent_coef * entropy + vf_coef * mean((V(s) - R)^2)

where R is the discounted return to the batch's end plus the value there, and A = R - V(s) is held fixed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Sequence

import numpy as np

from baselines_imit.algorithms.cloning import CloningSettings
from baselines_imit.common import explained_variance
from baselines_imit.common.a2c_util import schedules
from baselines_imit.common.distributions import Pd
from baselines_imit.common.models import Network
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.budgets import RoundsDown, check_one_batch_fits
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner, OnPolicySettings
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.settings import Schedule, setting, value_at, with_default
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "A2c", "A2cSettings", "RmsProp", "make_driver"]


@dataclass
class A2cSettings(CloningSettings, OnPolicySettings):
    heading: ClassVar[str] = "A2C"
    trains_recurrent: ClassVar[bool] = True

    value_network: Network | str = with_default(OnPolicySettings, "value_network", "shared")
    ent_coef: float = with_default(OnPolicySettings, "ent_coef", 0.01)
    save_interval: int = with_default(OnPolicySettings, "save_interval", 0)
    log_interval: int = with_default(OnPolicySettings, "log_interval", 100)

    nsteps: int = setting(5, "Steps of each env in a batch.", at_least=1, aliases=["n_steps"], main=True)
    lr: Schedule = setting(7e-4, "RMSProp's learning rate.", at_least=0, aliases=["learning_rate"], main=True)
    lrschedule: str = setting("linear", "How it falls over the run.", choices=tuple(schedules), main=True)
    vf_coef: float = setting(0.5, "The weight of the value loss.", at_least=0)
    max_grad_norm: float | None = setting(0.5, "The gradient is clipped to this norm; None does not clip.", above=0)
    alpha: float = setting(0.99, "The decay of RMSProp's mean square.", at_least=0, at_most=1)
    epsilon: float = setting(1e-5, "What RMSProp adds to the mean square, under the root.", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network.is_recurrent and self.value_network == "copy":
            raise UserError("A recurrent network cannot be copied for the values. Give --value_network=shared.")

    def batch_size(self, num_env: int) -> int:
        return self.nsteps * num_env

    def check_budget(self, num_env: int) -> None:
        batch = self.batch_size(num_env) * mpi.world().size
        check_one_batch_fits(self.total_timesteps, batch, "nsteps x num_env x ranks", "nsteps")


class RmsProp(MpiAdam):
    """TensorFlow's: the mean square starts at 1, and epsilon is under the root."""

    def __init__(self, var_list: Sequence[Tensor], decay: float, epsilon: float) -> None:
        super().__init__(var_list, beta2=decay, epsilon=epsilon)
        self.v = np.ones_like(self.v)

    def rate(self, stepsize: float, t: int) -> float:
        return float(stepsize)

    def advance(self, m: Any, v: Any, gradient: Any, rate: Any, sqrt: Any) -> tuple[Any, Any, Any]:
        v = self.beta2 * v + (1 - self.beta2) * gradient**2
        return m, v, rate * gradient / sqrt(v + self.epsilon)


def make_driver(
    inputs: Sequence[Tensor],
    actions: Tensor,
    pd: Pd,
    values: Tensor,
    variables: Sequence[Tensor],
    settings: A2cSettings,
) -> MinibatchDriver:
    """Its step takes the policy's `inputs`, the `actions`, A and R. It returns the two losses and the entropy."""
    advantages = tf.placeholder(tf.float32, [None])
    returns = tf.placeholder(tf.float32, [None])

    policy_loss = tf.reduce_mean(advantages * pd.neglogp(actions))
    value_loss = tf.reduce_mean(tf.square(values - returns))
    entropy = tf.reduce_mean(pd.entropy())
    loss = policy_loss - settings.ent_coef * entropy + settings.vf_coef * value_loss

    optimizer = RmsProp(variables, settings.alpha, settings.epsilon)
    fed, columns = [*inputs, actions, advantages, returns], [policy_loss, value_loss, entropy]
    return MinibatchDriver("A2C", fed, loss, optimizer, columns, settings.max_grad_norm)


class A2c(OnPolicyLearner, RoundsDown):
    Settings: ClassVar[Any] = A2cSettings
    settings: A2cSettings
    counts_each_rank: ClassVar[bool] = False
    episodes_in_means = 100

    def __init__(self, env: Env, settings: A2cSettings) -> None:
        super().__init__(env, settings)
        agent, pi = self.agent, self.agent.pi
        with agent.building("a2c"):
            actions = pi.pdtype.sample_placeholder([None])
            self.driver = make_driver(pi.inputs, actions, pi.pd, pi.vf, agent.trainable(), settings)
        self.optimizers["rmsprop"] = self.driver.adam

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        inputs, values, advantages, returns = self.estimate(batch, rewards)
        memory = self.initial_state if batch.memory is None else batch.memory
        fed = [*self.agent.pi.feed(inputs, memory, flatten(batch.starts)), flatten(batch.acts), advantages, returns]
        policy_loss, value_loss, entropy = self.driver.step(fed, self.learning_rate(fraction_left)).tolist()
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "policy_entropy": entropy,
            "explained_variance": explained_variance(values, returns),
        }

    @property
    def upkeep_stride(self) -> int:
        """An iteration of a few steps is shorter than its upkeep."""
        return min(25, 1 + (self.planned_iterations or 0) // 1000)

    def learning_rate(self, fraction_left: float) -> float:
        """With a budget of steps, the schedule is read at the batch's last step, as in baselines."""
        settings, done = self.settings, 1 - fraction_left
        if settings.total_timesteps and self.host is self:
            done = (self.counted_steps + self.n_batch * mpi.world().size - 1) / settings.total_timesteps
        return value_at(settings.lr, fraction_left) * schedules[settings.lrschedule](done)

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        mean_return, mean_length = self.episode_means()
        return {
            **losses,
            "nupdates": self.iteration,
            "total_timesteps": self.num_timesteps,
            "fps": int(self.num_timesteps / self.seconds),
            "eprewmean": mean_return,
            "eplenmean": mean_length,
        }

    step_model = train_model = property(lambda self: self.agent.pi)


# Presets. The first is the default.


def baselines(situation: Situation) -> dict[str, Any]:
    """openai/baselines' settings, which are the same for every type of env."""
    return {**plain(situation), "save_interval": 1000}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. But for images: longer batches, GAE, and a value network of its own."""
    if situation.has_images:
        return baselines(situation)
    return {
        **plain(situation),
        "save_interval": 100,
        "log_interval": 20,
        "nsteps": situation.steps_per_rank(256) // situation.num_env,
        "value_network": "copy",
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "lam": 0.95,
        "ent_coef": 0.0,
        "lr": 2e-3,
        "alpha": 0.9,  # the mean square starts at 1, and with 0.99 takes a thousand steps to forget that
        "epsilon": 1e-8,
    }


PRESETS: dict[str, Preset] = {"baselines": baselines, "tuned": tuned}
A2c.presets = PRESETS
