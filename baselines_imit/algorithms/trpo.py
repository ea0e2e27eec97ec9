"""Trust Region Policy Optimization (Schulman et al. 2015, arXiv:1502.05477), with GAE, on any number of ranks.

Each iteration takes a batch with the policy pi_old, and then solves

    maximise     mean(pi / pi_old * advantage) + ent_coef * entropy     the surrogate objective
    subject to   mean KL(pi_old || pi) <= max_kl

by one natural-gradient step, scaled to the bound, and a line search. The value function is then fitted by Adam.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, ClassVar, Dict, NamedTuple, Sequence, TypeVar

import numpy as np

from baselines_imit.algorithms.cloning import CloningSettings
from baselines_imit.algorithms.sil import SelfImitation, SilSettings
from baselines_imit.common import explained_variance
from baselines_imit.common.cg import cg
from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import GetFlat, SetFromFlat, flatgrad, function, numel
from baselines_imit.engine.advantages import standardize
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner, OnPolicySettings
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.settings import Schedule, setting, value_at
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.graphs import held_fixed
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import Tensor, compile_call, tf

__all__ = ["PRESETS", "Problem", "TrpoSettings", "TrustRegionLearner", "TrustRegionStep"]

S = TypeVar("S", bound="TrpoSettings")
Losses = Dict[str, float]

# baselines' names. optimgain is the surrogate objective: surrgain plus the entropy bonus, entloss.
LOSS_NAMES = ("optimgain", "meankl", "entloss", "surrgain", "entropy")
FISHER_STRIDE = 5  # the Fisher matrix is estimated on every fifth sample


@dataclass
class TrpoSettings(SilSettings, CloningSettings, OnPolicySettings):
    heading: ClassVar[str] = "Trust region"

    timesteps_per_batch: int = setting(1024, "Env steps for each policy update, on each rank.", at_least=2, main=True)
    whole_episodes: bool = setting(False, "Let each batch run on to the end of an episode. Needs one env a rank.")

    pool_advantages: bool = setting(False, "Standardise advantages over all ranks together instead of on each.")

    max_kl: Schedule = setting(0.001, "The bound on the mean KL divergence of a policy step.", above=0, main=True)
    cg_iters: int = setting(10, "Conjugate-gradient steps.", at_least=1)
    cg_damping: float = setting(1e-2, "Added to the diagonal of the Fisher matrix.", at_least=0)

    vf_stepsize: Schedule = setting(3e-4, "Adam's learning rate for the value function.", at_least=0)
    vf_iters: int = setting(3, "Epochs over the batch to fit the value function.", at_least=0)
    vf_batch_size: int = setting(64, "The value function's minibatch, on each rank.", at_least=1)
    sil_lr: Schedule = setting(3e-4, "Adam's learning rate for self-imitation.", at_least=0, aliases=["lr"])

    def batch_size(self, num_env: int) -> int:
        return self.timesteps_per_batch

    def with_inputs(self: S, env: Env) -> S:
        num_env = getattr(env, "num_envs", 1)
        if self.whole_episodes and num_env > 1:
            raise UserError("whole_episodes needs one env a rank. Leave num_env out, or give whole_episodes=False.")
        if self.timesteps_per_batch % num_env:
            raise UserError(
                f"timesteps_per_batch ({self.timesteps_per_batch}) is shared among the {num_env} envs of a rank. "
                "Make it a multiple of num_env."
            )
        return super().with_inputs(env)

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not self.sil_update:
            reasons["sil_lr"] = (
                "self-imitation is off, and here lr is another name for sil_lr. The policy's step is set by max_kl, "
                "the value function's learning rate is vf_stepsize"
            )
        if not self.vf_iters:
            reasons.update(dict.fromkeys(["vf_stepsize", "vf_batch_size"], "vf_iters is 0"))
        return reasons

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        value_batch = 1024 if situation.has_images else max(batch // 8, 256)
        return {
            **super().tuned_as_generator(situation, batch),
            "timesteps_per_batch": situation.steps_per_rank(batch),
            "whole_episodes": False,
            "pool_advantages": True,
            "max_kl": "lambda f: 0.001 + 0.02 * f",
            "cg_damping": 0.1,
            "vf_iters": 2,
            "vf_stepsize": 2e-3,
            "vf_batch_size": situation.share(value_batch, at_least=16),
        }


# The policy step.


class Problem(NamedTuple):
    """One batch, as a policy step sees it. All but `inputs` are averaged over ranks."""

    inputs: np.ndarray
    gain: float  # the surrogate objective before the step
    gradient: np.ndarray
    fisher_product: Callable[[np.ndarray], np.ndarray]
    losses_at: Callable[[np.ndarray], Losses]
    max_kl: float


def checked(natural_gradient: np.ndarray) -> np.ndarray:
    if not np.isfinite(natural_gradient).all():
        raise TrainingError("The natural gradient is not finite. Raise cg_damping.")
    return natural_gradient


def gauss_newton_product(kl: Tensor, params: Tensor, variables: Sequence[Tensor], vector: Tensor) -> Tensor:
    """F v = J' H J v, where J is the Jacobian of the distribution's `params` and H the Hessian of `kl` in them.

    That is the Hessian of `kl` in the variables, at the old policy, where the other term is zero. A product with J is
    the gradient of one with J', since that is linear.
    """
    cotangent = tf.zeros_like(params)
    change = tf.gradients(flatgrad(tf.reduce_sum(params * cotangent), variables), cotangent, grad_ys=vector)[0]
    curvature = tf.gradients(tf.gradients(kl, params)[0], params, grad_ys=tf.stop_gradient(change))[0]
    return flatgrad(tf.reduce_sum(params * tf.stop_gradient(curvature)), variables)


def natural_step(
    gradient: np.ndarray, fisher_product: Callable[[np.ndarray], np.ndarray], max_kl: float, cg_iters: int
) -> np.ndarray:
    """The step s along F^-1 g for which the quadratic estimate of the KL divergence, s.F.s / 2, is `max_kl`."""
    direction = cg(fisher_product, gradient, cg_iters)
    return direction * np.sqrt(2 * max_kl / (direction @ fisher_product(direction)))


def line_search(losses_at: Callable[[float], Losses], gain_before: float, max_kl: float) -> tuple[float, Losses]:
    """The first of 1, 1/2, ... 1/512 that does not lower the objective and keeps the KL within 1.5 max_kl, else 0."""
    for halvings in range(10):
        fraction = 0.5**halvings
        losses = losses_at(fraction)
        is_finite = np.isfinite(list(losses.values())).all()
        if is_finite and losses["meankl"] <= 1.5 * max_kl and losses["optimgain"] >= gain_before:
            return fraction, losses
    return 0.0, losses_at(0.0)


class TrustRegionStep:
    """Losses, gradients and Fisher products are averaged over ranks, so every rank takes the same step."""

    def __init__(self, agent: Agent, ent_coef: float, cg_iters: int, cg_damping: float) -> None:
        self.cg_iters, self.cg_damping = cg_iters, cg_damping
        pi, variables = agent.pi, agent.trainable("pi")
        with agent.building("trust_region"):
            actions = pi.pdtype.sample_placeholder([None])
            advantages = tf.placeholder(tf.float32, [None])
            old_params = pi.pdtype.param_placeholder([None])
            old = pi.pdtype.pdfromflat(old_params)

            meankl = tf.reduce_mean(old.kl(pi.pd))
            entropy = tf.reduce_mean(pi.pd.entropy())
            ratio = tf.exp(pi.pd.logp(actions) - old.logp(actions))
            surrogate = tf.reduce_mean(ratio * advantages)
            entropy_bonus = ent_coef * entropy
            objective = surrogate + entropy_bonus
            losses = tf.stack([objective, meankl, entropy_bonus, surrogate, entropy])

            vector = tf.placeholder(tf.float32, [sum(map(numel, variables))])
            fisher_product = gauss_newton_product(meankl, pi.pd.flatparam(), variables, vector)

            batch = [pi.X, old_params, actions, advantages]
            self.distribution = function([pi.X], pi.pd.flatparam())
            self.losses = function(batch, losses)
            self.losses_and_gradient = function(batch, tf.concat([losses, flatgrad(objective, variables)], 0))
            self.fisher_product = function([pi.X, old_params, vector], fisher_product)
            forward_pass = held_fixed(fisher_product, vector)  # the same for all of a batch's products
            self._forward_pass = function([pi.X, old_params], forward_pass)
            self._product_after = compile_call(agent.session, [*forward_pass, vector], [fisher_product], [])
            self.get_weights, self.set_weights = GetFlat(variables), SetFromFlat(variables)

    def __call__(self, inputs: np.ndarray, actions: np.ndarray, advantages: np.ndarray, max_kl: float) -> Losses:
        """Updates the policy from N samples and returns the losses after the step."""
        world = mpi.world()
        old_params = self.distribution(inputs)
        batch = (inputs, old_params, actions, advantages.astype(np.float32))
        before, gradient = np.split(world.mean(self.losses_and_gradient(*batch)), [len(LOSS_NAMES)])
        if not np.isfinite(gradient).all():
            raise TrainingError(
                "The policy gradient is not finite. Normalise the observations and rewards, or lower max_kl."
            )
        sample = self._forward_pass(*[np.ascontiguousarray(array[::FISHER_STRIDE]) for array in (inputs, old_params)])

        def damped_fisher_product(vector: np.ndarray) -> np.ndarray:
            return world.mean(self._product_after(*sample, vector)[0]) + self.cg_damping * vector

        def losses_at(weights: np.ndarray) -> Losses:
            """Leaves the policy at these weights."""
            self.set_weights(weights)
            return dict(zip(LOSS_NAMES, world.mean(self.losses(*batch)).tolist()))

        return self.move(Problem(inputs, float(before[0]), gradient, damped_fisher_product, losses_at, max_kl))

    def move(self, problem: Problem) -> Losses:
        weights = self.get_weights()
        if np.allclose(problem.gradient, 0):
            return problem.losses_at(weights)
        step = checked(natural_step(problem.gradient, problem.fisher_product, problem.max_kl, self.cg_iters))
        _, after = line_search(lambda size: problem.losses_at(weights + size * step), problem.gain, problem.max_kl)
        return after


# The learner.


class TrustRegionLearner(OnPolicyLearner):
    Settings: ClassVar[Any] = TrpoSettings
    settings: TrpoSettings

    def __init__(self, env: Env, settings: TrpoSettings) -> None:
        super().__init__(env, settings, settings.whole_episodes)
        agent = self.agent
        self.build_loss()
        self.sil: SelfImitation | None = None
        with agent.building("value_fit"):
            targets = tf.placeholder(tf.float32, [None])
            value_loss = tf.reduce_mean(tf.square(agent.pi.vf - targets))
            self.optimizers["value"] = adam = MpiAdam(agent.trainable("vf"))
            self.value_fit = MinibatchDriver("the value function", [agent.pi.X, targets], value_loss, adam)
            if settings.sil_update:
                self.optimizers["sil"] = adam = MpiAdam(agent.trainable(), epsilon=1e-5)
                self.sil = SelfImitation(self, adam)

    def build_loss(self) -> None:
        """Called again if a coefficient is changed during training."""
        self.policy_step = self.make_policy_step()

    def make_policy_step(self) -> TrustRegionStep:
        return TrustRegionStep(self.agent, self.settings.ent_coef, self.settings.cg_iters, self.settings.cg_damping)

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        """One policy step and one value fit. Self-imitation follows, outside the trust region."""
        settings = self.settings
        inputs, values, advantages, targets = self.estimate(batch, rewards)

        advantages = standardize(advantages, mpi.world() if settings.pool_advantages else mpi.World())
        max_kl = value_at(settings.max_kl, fraction_left)
        metrics = self.policy_step(inputs, flatten(batch.acts), advantages, max_kl)

        fills_a_minibatch = len(targets) >= settings.vf_batch_size
        self.value_fit.fit(
            [inputs, targets],
            epochs=settings.vf_iters,
            batch_size=settings.vf_batch_size,
            stepsize=value_at(settings.vf_stepsize, fraction_left),
            rng=self.shuffles,
            planned_fits=self.updates_in_run if fills_a_minibatch else self.updates_of_one_size,
            equal_on_all_ranks=not settings.whole_episodes,
        )

        if self.sil is not None:
            metrics["SilSamples"] = self.sil.update(batch, rewards, value_at(settings.sil_lr, fraction_left))
        return {**metrics, "ev_tdlam_before": explained_variance(values, targets)}

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        row = super().columns(losses, new_episodes)
        return row if self.sil is None else {**row, "AverageReturn": row["EpRewMean"]}


# Presets: openai/baselines' settings for each type of env.


def mujoco() -> dict[str, Any]:
    return {
        "network": mlp(num_hidden=32, num_layers=2),
        "normalize_observations": True,
        "timesteps_per_batch": 1024,
        "gamma": 0.99,
        "lam": 0.98,
        "max_kl": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "vf_stepsize": 1e-3,
        "vf_iters": 5,
    }


def atari() -> dict[str, Any]:
    return {
        "network": cnn_small(),
        "timesteps_per_batch": 512,
        "gamma": 0.98,
        "lam": 1.0,
        "max_kl": 0.001,
        "cg_iters": 10,
        "cg_damping": 1e-3,
        "entcoeff": 0.0,
        "vf_stepsize": 1e-4,
        "vf_iters": 3,
    }


def baselines(situation: Situation) -> dict[str, Any]:
    return {**plain(situation), **situation.by_env_type(mujoco=mujoco, atari=atari)}


PRESETS: dict[str, Preset] = {"baselines": baselines}
TrustRegionLearner.presets = PRESETS
