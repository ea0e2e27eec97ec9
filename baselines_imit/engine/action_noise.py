"""Exploration for a deterministic actor: noise on its Box actions, in units in which their bounds are -1 and 1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit.runtime.policy import Policy

__all__ = ["WithActionNoise", "ornstein_uhlenbeck"]


def ornstein_uhlenbeck(x: Any, normal: Any, sigma: Any, mu: Any = 0.0, theta: float = 0.15, dt: float = 1e-2) -> Any:
    """The process one step after `x`, for a standard `normal` draw."""
    return x + theta * (mu - x) * dt + sigma * math.sqrt(dt) * normal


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
