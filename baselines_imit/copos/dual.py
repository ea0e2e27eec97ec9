"""COPOS's dual (Pajarinen et al. 2019), minimised over eta, for the KL bound, and omega, for the entropy bound.

The best policy for given multipliers is proportional to exp((eta * log pi_old + Q) / (eta + omega)), where Q is the
compatible estimate of the advantage. The dual

    G = eta * max_kl + omega * (beta - entropy_old) + (eta + omega) * mean log integral exp(...)

is convex, with dG/d eta = max_kl - KL(new || old) and dG/d omega = entropy_new - (entropy_old - beta). So omega is
solved for each eta, and eta is the root of the first. beta = 0 means omega = 0.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Callable

import numpy as np

SMALLEST, LARGEST = 1e-6, 1e6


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
