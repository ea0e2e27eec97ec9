"""Compatible Policy Search (Pajarinen et al. 2019, arXiv:1902.02823): TRPO with another policy step.

The policy's head is linear in its natural parameters theta. With the natural gradient w = F^-1 g, the step is

    theta <- (eta * theta + w_theta) / (eta + omega),     hidden layers <- hidden layers + w_hidden / eta

for the multipliers that dual.py finds. Every rank solves the same dual, on the states of all.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from baselines_imit import logger
from baselines_imit.common.cg import cg
from baselines_imit.common.tf_util import flatgrad, function, numel
from baselines_imit.copos.dual import CategoricalDual, Dual, GaussianDual
from baselines_imit.copos.settings import CoposSettings
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.trust_region import Losses, Problem, TrustRegionStep, checked
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.spaces import is_discrete
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi.trpo_mpi import TrustRegionLearner

Settings = CoposSettings

TRIALS = 10


class CoposStep(TrustRegionStep):
    """Flat weights are the hidden layers, then for Box actions the precision [A], then the head [H, A or n]."""

    def __init__(self, agent: Agent, settings: CoposSettings, beta: Callable[[], float]) -> None:
        super().__init__(agent, settings.ent_coef, settings.cg_iters, settings.cg_damping)
        self.beta, self._warned = beta, False
        self.discrete = is_discrete(agent.venv.action_space)
        variables, latent = agent.trainable("pi"), agent.pi.latent
        hidden, head = variables[: -1 if self.discrete else -2], variables[-1]
        self.hidden_size, self.head_size = sum(map(numel, hidden)), numel(head)
        with agent.building("copos"):
            direction = tf.placeholder(tf.float32, [sum(map(numel, variables))])
            change = tf.matmul(latent, tf.reshape(direction[-self.head_size :], tf.shape(head)))
            if hidden:  # the latent's derivative along the direction, by differentiating twice
                dummy = tf.zeros_like(latent)
                pulled_back = flatgrad(tf.reduce_sum(latent * dummy), hidden)
                (moved,) = tf.gradients(tf.reduce_sum(pulled_back * direction[: self.hidden_size]), [dummy])
                change += tf.matmul(moved, head)
            self.output_and_change = function([agent.pi.X, direction], tf.stack([tf.matmul(latent, head), change]))

    def move(self, problem: Problem) -> Losses:
        """The dual's KL is only an estimate, so eta is then searched from a tenth to ten times its answer.

        The best step whose true KL is within the bound wins. If there is none, the policy stays.
        """
        weights = self.get_weights().astype(np.float64)
        direction = checked(cg(problem.fisher_product, problem.gradient, self.cg_iters)).astype(np.float64)
        dual = self.dual(problem, weights, direction)

        def weights_for(eta: float) -> np.ndarray:
            stepped = weights + direction / eta
            stepped[self.hidden_size :] *= eta / (eta + dual.omega(eta))
            return stepped

        estimate, _ = dual.solve(problem.max_kl)
        if self.discrete:  # if the entropy bound alone holds the step, eta is near 0, too small for the hidden layers
            estimate = max(estimate, math.sqrt(abs(direction @ problem.gradient) / (2 * problem.max_kl)))
        low, high, factor, feasible = 0.1, 10.0, 1.0, []
        for _ in range(TRIALS):
            eta = factor * estimate
            losses = problem.losses_at(weights_for(eta)) if eta > dual.eta_floor else None
            if losses is not None and losses["meankl"] <= problem.max_kl and math.isfinite(losses["optimgain"]):
                feasible.append((losses["optimgain"], eta))
                high = factor
            else:
                low = factor
            factor = math.sqrt(low * high)
        if not feasible:
            return {**problem.losses_at(weights), "eta": math.nan, "omega": math.nan}
        _, eta = max(feasible)
        return {**problem.losses_at(weights_for(eta)), "eta": eta, "omega": dual.omega(eta)}

    def dual(self, problem: Problem, weights: np.ndarray, direction: np.ndarray) -> Dual:
        by_rank = mpi.world().allgather(self.output_and_change(problem.inputs, direction))
        output, change = np.concatenate(by_rank, axis=1).astype(np.float64)
        if self.discrete:
            return CategoricalDual(output, change, self.beta())
        precision, curvature = (vector[self.hidden_size : -self.head_size] for vector in (weights, direction))
        return GaussianDual(
            precision, output / precision, curvature, change, self._affordable(len(precision), problem.max_kl)
        )

    def _affordable(self, size: int, max_kl: float) -> float:
        """Losing the entropy beta costs a KL of about beta^2 / A, which may take up to half of the bound."""
        beta, limit = self.beta(), math.sqrt(size * max_kl / 2)
        if beta > limit and not self._warned and mpi.world().rank == 0:
            logger.warn(
                f"The KL bound lets the entropy fall by {limit:.3g} an iteration, not {beta:.3g}. Train longer."
            )
            self._warned = True
        return min(beta, limit)


class CoposLearner(TrustRegionLearner):
    settings: CoposSettings

    def make_policy_step(self) -> TrustRegionStep:
        return super().make_policy_step() if self.settings.TRPO else CoposStep(self.agent, self.settings, self.beta)

    def beta(self) -> float:
        if not isinstance(self.settings.beta, str):
            return self.settings.beta
        return (
            2
            * self.settings.first_entropy(self.agent.venv.action_space)
            / (self.planned_updates or self.planned_iterations or math.inf)
        )

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        row = super().columns(losses, new_episodes)
        row["Entropy"] = row.pop("entropy")
        return row


make_learner = CoposLearner


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of CoposSettings."""
    return CoposLearner(env, Settings.from_kwargs(kwargs)).result()
