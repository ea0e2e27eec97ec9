"""Compatible Policy Search (Pajarinen et al. 2019, arXiv:1902.02823): TRPO with another policy step.

The policy's head is linear in its natural parameters theta. With the natural gradient w = F^-1 g, the step is

    theta <- (eta * theta + w_theta) / (eta + omega),     hidden layers <- hidden layers + w_hidden / eta

eta is the multiplier of the KL bound, and omega that of the entropy bound. Every rank solves the same dual for them,
on the states of all.

The best policy for given multipliers is proportional to exp((eta * log pi_old + Q) / (eta + omega)), where Q is the
compatible estimate of the advantage. The dual

    G = eta * max_kl + omega * (beta - entropy_old) + (eta + omega) * mean log integral exp(...)

is convex, with dG/d eta = max_kl - KL(new || old) and dG/d omega = entropy_new - (entropy_old - beta). So omega is
solved for each eta, and eta is the root of the first. beta = 0 means omega = 0.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Callable, ClassVar, TypeVar

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms import trpo
from baselines_imit.algorithms.trpo import Losses, Problem, TrpoSettings, TrustRegionLearner, TrustRegionStep, checked
from baselines_imit.common.cg import cg
from baselines_imit.common.models import mlp
from baselines_imit.common.tf_util import flatgrad, function, numel
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import tf

__all__ = ["PRESETS", "CoposLearner", "CoposSettings", "CoposStep"]

S = TypeVar("S", bound="CoposSettings")

SMALLEST, LARGEST = 1e-6, 1e6  # of a multiplier
TRIALS = 10  # of the search for eta


@dataclass
class CoposSettings(TrpoSettings):
    heading: ClassVar[str] = "COPOS"

    timesteps_per_batch: int = with_default(TrpoSettings, "timesteps_per_batch", 2048)
    lam: float = with_default(TrpoSettings, "lam", 0.98)
    max_kl: Schedule = setting(
        0.01, "The bound on the mean KL divergence of a policy step.", above=0, aliases=["epsilon"], main=True
    )
    cg_damping: float = with_default(TrpoSettings, "cg_damping", 0.1)
    vf_stepsize: Schedule = with_default(TrpoSettings, "vf_stepsize", 1e-3)
    vf_iters: int = with_default(TrpoSettings, "vf_iters", 5)

    beta: float | str = setting(
        "auto",
        "The entropy lost in each iteration: exactly for Box actions, at most for Discrete ones. 0 leaves it free. "
        "'auto', or a negative number, plans a line from the first entropy to its negative.",
        words=["auto"],
        main=True,
    )
    TRPO: bool = setting(False, "Take TRPO's step instead, with the same policy.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = "auto" if isinstance(self.beta, str) or self.beta < 0 else self.beta
        if self.observation_dependent_var:
            raise UserError(
                "COPOS's Gaussian has a variance that ignores the state. Leave observation_dependent_var out."
            )
        iterations_unknown = self.max_episodes or (self.whole_episodes and self.total_timesteps)
        if self.beta == "auto" and not self.TRPO and iterations_unknown:
            raise UserError("beta=auto needs to know the number of iterations. Give max_iters, or a number for beta.")

    def head(self) -> dict[str, Any]:
        return {**super().head(), "copos": True}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        ignored = {"beta": "TRPO's step has no entropy bound"} if self.TRPO else {}
        return {**super().without_effect(action_space), **ignored}

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        return {**super().tuned_as_generator(situation, batch), "beta": 0.0}

    def first_entropy(self, ac_space: Space) -> float:
        if spaces.is_discrete(ac_space):
            return math.log(ac_space.n)
        return ac_space.shape[0] * math.log(self.init_std * math.sqrt(2 * math.pi * math.e))

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if spaces.kind(env.action_space) not in ("Box", "Discrete"):
            raise UserError(f"COPOS needs Box or Discrete actions, not {env.action_space}. Use trpo_mpi or ppo2.")
        if self.beta == "auto" and not self.TRPO and self.first_entropy(env.action_space) <= 0:
            raise UserError("beta=auto needs a positive first entropy. Raise init_std, or give a number for beta.")
        return settings


# The dual.


def _root_of_rising(function: Callable[[float], float], low: float, high: float) -> float:
    """Searches on a log scale. Returns the nearer end if the sign does not change."""
    from scipy.optimize import brentq

    if function(low) >= 0:
        return low
    if function(high) <= 0:
        return high
    return math.exp(brentq(lambda x: function(math.exp(x)), math.log(low / 2), math.log(2 * high), xtol=1e-7))


class Dual(ABC):
    eta_floor = 0.0  # at or below this there is no valid policy

    @abstractmethod
    def omega(self, eta: float) -> float: ...

    @abstractmethod
    def kl(self, eta: float, omega: float) -> float: ...

    def solve(self, max_kl: float) -> tuple[float, float]:
        def slope(excess: float) -> float:
            eta = self.eta_floor + excess
            return max_kl - self.kl(eta, self.omega(eta))

        eta = self.eta_floor + _root_of_rising(slope, SMALLEST, LARGEST)
        return eta, self.omega(eta)


class GaussianDual(Dual):
    """The old policy has `precision` [A] and `means` [N, A], and Q = -a.curvature.a / 2 + slopes.a, slopes [N, A].

    omega may be negative, so the entropy falls by exactly beta.
    """

    def __init__(
        self, precision: np.ndarray, means: np.ndarray, curvature: np.ndarray, slopes: np.ndarray, beta: float
    ) -> None:
        self.precision, self.curvature, self.beta = precision, curvature, beta
        self.pull = np.mean((slopes - curvature * means) ** 2, axis=0)  # the mean square of dQ/da at the old means
        self.eta_floor = max(0.0, float(np.max(-curvature / precision)))

    def omega(self, eta: float) -> float:
        if self.beta == 0:
            return 0.0
        log_growth = np.log(eta + self.curvature / self.precision).mean()
        return math.exp(log_growth - 2 * self.beta / len(self.precision)) - eta

    def kl(self, eta: float, omega: float) -> float:
        combined = eta * self.precision + self.curvature
        variance_ratio = (eta + omega) * self.precision / combined
        return float(np.sum(variance_ratio - 1 - np.log(variance_ratio) + self.precision * self.pull / combined**2) / 2)


class CategoricalDual(Dual):
    """The old policy's `logits` and Q are [N, n]. omega is at least 0, so the entropy falls by at most beta."""

    def __init__(self, logits: np.ndarray, Q: np.ndarray, beta: float) -> None:
        self.log_old, self.Q, self.beta = _log_softmax(logits.T.copy()), Q.T.copy(), beta  # [n, N] sums faster
        self.least_entropy = _entropy(self.log_old) - beta

    def _log_new(self, eta: float, omega: float) -> np.ndarray:
        return _log_softmax((eta * self.log_old + self.Q) / (eta + omega))

    def omega(self, eta: float) -> float:
        def slope(omega: float) -> float:
            return _entropy(self._log_new(eta, omega)) - self.least_entropy

        return 0.0 if self.beta == 0 or slope(0) >= 0 else _root_of_rising(slope, SMALLEST, LARGEST)

    def kl(self, eta: float, omega: float) -> float:
        log_new = self._log_new(eta, omega)
        return float((np.exp(log_new) * (log_new - self.log_old)).sum(0).mean())


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(0)
    return shifted - np.log(np.exp(shifted).sum(0))


def _entropy(log_probs: np.ndarray) -> float:
    return float(-(np.exp(log_probs) * log_probs).sum(0).mean())


# The policy step, and the learner.


class CoposStep(TrustRegionStep):
    """Flat weights are the hidden layers, then for Box actions the precision [A], then the head [H, A or n]."""

    def __init__(self, agent: Agent, settings: CoposSettings, beta: Callable[[], float]) -> None:
        super().__init__(agent, settings.ent_coef, settings.cg_iters, settings.cg_damping)
        self.beta, self._warned = beta, False
        self.discrete = spaces.is_discrete(agent.venv.action_space)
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
    Settings: ClassVar[Any] = CoposSettings
    settings: CoposSettings

    def make_policy_step(self) -> TrustRegionStep:
        return super().make_policy_step() if self.settings.TRPO else CoposStep(self.agent, self.settings, self.beta)

    def beta(self) -> float:
        if not isinstance(self.settings.beta, str):
            return self.settings.beta
        updates = self.updates_in_run or math.inf
        return 2 * self.settings.first_entropy(self.agent.venv.action_space) / updates

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        row = super().columns(losses, new_episodes)
        row["Entropy"] = row.pop("entropy")
        return row


# Presets. The first is the default.


def mujoco() -> dict[str, Any]:
    """The settings of the COPOS/SIL fork of baselines."""
    return {
        "network": mlp(num_hidden=32, num_layers=2),
        "normalize_observations": True,
        "timesteps_per_batch": 2048,
        "gamma": 0.99,
        "lam": 0.98,
        "epsilon": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "entcoeff": 0.0,
        "vf_stepsize": 1e-3,
        "vf_iters": 5,
    }


def classic_control() -> dict[str, Any]:
    return {**mujoco(), "timesteps_per_batch": 1024}


def sparse_mujoco() -> dict[str, Any]:
    return {**classic_control(), "entcoeff": 1.0}


def copos_2019(situation: Situation) -> dict[str, Any]:
    """The COPOS/SIL fork's launchers, which leave normalisation to the policy's own running statistics."""
    values = situation.by_env_type(
        mujoco=mujoco,
        sparse_mujoco=sparse_mujoco,
        classic_control=classic_control,
        robotics=classic_control,
        gym_locomotion_envs=classic_control,
        atari=trpo.atari,
    )
    return {**plain(situation), **values, "normalize_env_obs": False, "normalize_env_ret": False}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. Batches are divided among the ranks. Atari keeps those of copos-2019."""
    if situation.env_type == "atari":
        return copos_2019(situation)
    return {
        **copos_2019(situation),
        "network": mlp(num_hidden=64, num_layers=2),
        "normalize_observations": True,
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "timesteps_per_batch": situation.steps_per_rank(4096),
        "gamma": 0.995,
        "lam": 0.97,
        "epsilon": "lambda f: 0.002 + 0.03 * f",
        "vf_batch_size": situation.share(128, at_least=16),
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "copos-2019": copos_2019}
CoposLearner.presets = PRESETS
