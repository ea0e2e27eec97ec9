"""TRPO's policy step (Schulman et al. 2015): a natural gradient, scaled to the KL bound, then a line search."""

from __future__ import annotations

from typing import Callable, Dict, NamedTuple, Sequence

import numpy as np

from baselines_imit.common.cg import cg
from baselines_imit.common.tf_util import GetFlat, SetFromFlat, flatgrad, function, numel
from baselines_imit.engine.agent import Agent
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.graphs import held_fixed
from baselines_imit.runtime.tf import Tensor, compile_call, tf

Losses = Dict[str, float]

LOSS_NAMES = ("optimgain", "meankl", "entloss", "surrgain", "entropy")
FISHER_STRIDE = 5  # the Fisher matrix is estimated on every fifth sample


class Problem(NamedTuple):
    """One batch, as a policy step sees it. All but `inputs` are averaged over ranks."""

    inputs: np.ndarray
    gain: float  # optimgain before the step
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
    """The first of the fractions 1, 1/2, ... 1/512 that loses no gain and keeps the KL within 1.5 max_kl, else 0."""
    for halvings in range(10):
        fraction = 0.5**halvings
        losses = losses_at(fraction)
        if (
            np.isfinite(list(losses.values())).all()
            and losses["meankl"] <= 1.5 * max_kl
            and losses["optimgain"] >= gain_before
        ):
            return fraction, losses
    return 0.0, losses_at(0.0)


class TrustRegionStep:
    """Maximises optimgain = surrgain + entloss = mean(pi / pi_old * advantage) + ent_coef * entropy.

    Losses, gradients and Fisher products are averaged over ranks, so every rank takes the same step.
    """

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
            surrgain = tf.reduce_mean(tf.exp(pi.pd.logp(actions) - old.logp(actions)) * advantages)
            optimgain = surrgain + ent_coef * entropy
            losses = tf.stack([optimgain, meankl, ent_coef * entropy, surrgain, entropy])

            vector = tf.placeholder(tf.float32, [sum(map(numel, variables))])
            fisher_product = gauss_newton_product(meankl, pi.pd.flatparam(), variables, vector)

            batch = [pi.X, old_params, actions, advantages]
            self.distribution = function([pi.X], pi.pd.flatparam())
            self.losses = function(batch, losses)
            self.losses_and_gradient = function(batch, tf.concat([losses, flatgrad(optimgain, variables)], 0))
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
                "The policy gradient is not finite. Scale the observations and rewards, or lower max_kl."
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
        _, after = line_search(lambda share: problem.losses_at(weights + share * step), problem.gain, problem.max_kl)
        return after
