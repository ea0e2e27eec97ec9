"""Exploration for a deterministic actor. Distances between actions are in units in which the bounds are -1 and 1."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime import mpi
from baselines_imit.runtime.policy import Dense, Layer, Policy

__all__ = ["ParameterNoise", "WithActionNoise", "adapted_stddev", "ornstein_uhlenbeck"]


def ornstein_uhlenbeck(x: Any, normal: Any, sigma: Any, mu: Any = 0.0, theta: float = 0.15, dt: float = 1e-2) -> Any:
    """The process one step after `x`, for a standard `normal` draw."""
    return x + theta * (mu - x) * dt + sigma * math.sqrt(dt) * normal


def adapted_stddev(stddev: float, distance: float, desired_distance: float, factor: float = 1.01) -> float:
    return stddev / factor if distance > desired_distance else stddev * factor


class WithActionNoise(Policy):
    """Adds Gaussian noise, or if `correlated` an Ornstein-Uhlenbeck process, and clips the sum to the bounds.

    The process is the policy's `state`, so a collector saves it, and sets it to 0 at the end of an episode.
    """

    def __init__(self, actor: Policy, sigma: float, correlated: bool = False) -> None:
        super().__init__(actor.observation_space, actor.action_space, actor.scalings, actor.network)
        self.actor, self.sigma, self.correlated = actor, sigma, correlated
        self._low, self._high = actor.action_space.low, actor.action_space.high
        self._half_range = (self._high - self._low) / 2

    def act(self, obs: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        actions = self.actor.act(obs)
        if noise is None:
            return actions
        if self.correlated:
            offset = self.state = ornstein_uhlenbeck(0.0 if self.state is None else self.state, noise, self.sigma)
        else:
            offset = self.sigma * noise
        return np.minimum(np.maximum(actions + offset * self._half_range, self._low), self._high)

    def forget(self, ended: Any) -> None:
        super().forget(ended)
        self.actor.forget(ended)


class ParameterNoise:
    """Gaussian noise on an MLP actor's weights and biases (Plappert et al. 2018, arXiv:1706.01905).

    Its `stddev` adapts, so that actions move by about `desired_distance`. A perturbed copy acts for a whole episode.
    """

    def __init__(self, desired_distance: float, rng: np.random.Generator) -> None:
        self.stddev = self.desired_distance = desired_distance
        self._rng = rng
        self._weights: list[list[np.ndarray]] | None = None  # w and b of each layer of the copy that is acting

    def applied_to(self, actor: Policy, anew: bool = False) -> Policy:
        """The perturbed copy. It is drawn again from `actor` if `anew`, and whenever a single env ends an episode."""
        if anew or self._weights is None:
            self._weights = self._drawn(actor)
        policy = _with_weights(actor, self._weights)

        def forget(ended: Any) -> None:
            if np.size(ended) == 1 and np.all(ended):
                policy.network = self.applied_to(actor, anew=True).network

        policy.forget = forget  # type: ignore[method-assign]
        return policy

    def adapt(self, actor: Policy, obs: np.ndarray) -> float:
        """Returns the root mean square change of the actions under a fresh perturbation. All ranks must call it."""
        space = actor.action_space
        change = (_with_weights(actor, self._drawn(actor)).act(obs) - actor.act(obs)) * 2 / (space.high - space.low)
        distance = float(mpi.world().mean(float(np.sqrt(np.mean(np.square(change))))))
        self.stddev = adapted_stddev(self.stddev, distance, self.desired_distance)
        return distance

    def _drawn(self, actor: Policy) -> list[list[np.ndarray]]:
        def perturbed(array: np.ndarray) -> np.ndarray:
            return array + np.float32(self.stddev) * self._rng.standard_normal(array.shape, np.float32)

        return [[perturbed(layer.w), perturbed(layer.b)] for layer in _layers_of(actor)]

    def state(self) -> dict[str, Any]:
        return {"stddev": self.stddev, "weights": self._weights, "rng": self._rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.stddev, self._weights, self._rng.bit_generator.state = state["stddev"], state["weights"], state["rng"]


def _layers_of(actor: Policy) -> Sequence[Layer]:
    assert isinstance(actor.network, Dense)
    return actor.network.layers


def _with_weights(actor: Policy, weights: list[list[np.ndarray]]) -> Policy:
    layers = [dataclasses.replace(layer, w=w, b=b) for layer, (w, b) in zip(_layers_of(actor), weights)]
    return dataclasses.replace(actor, network=Dense(layers))
