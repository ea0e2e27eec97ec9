"""baselines' noise objects, for scripts that explore by themselves. They draw from NumPy's global generator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines_imit.engine.action_noise import adapted_stddev, ornstein_uhlenbeck

__all__ = ["ActionNoise", "AdaptiveParamNoiseSpec", "NormalActionNoise", "OrnsteinUhlenbeckActionNoise"]


@dataclass(eq=False)
class AdaptiveParamNoiseSpec:
    initial_stddev: float = 0.1
    desired_action_stddev: float = 0.1
    adoption_coefficient: float = 1.01

    def __post_init__(self) -> None:
        self.current_stddev = self.initial_stddev

    def adapt(self, distance: float) -> None:
        desired, factor = self.desired_action_stddev, self.adoption_coefficient
        self.current_stddev = adapted_stddev(self.current_stddev, distance, desired, factor)

    def get_stats(self) -> dict[str, float]:
        return {"param_noise_stddev": self.current_stddev}


class ActionNoise:
    def reset(self) -> None:
        """Called at the end of an episode."""


@dataclass(eq=False)
class NormalActionNoise(ActionNoise):
    mu: Any
    sigma: Any

    def __call__(self) -> np.ndarray:
        return np.random.normal(self.mu, self.sigma)


@dataclass(eq=False)
class OrnsteinUhlenbeckActionNoise(ActionNoise):
    mu: Any
    sigma: Any
    theta: float = 0.15
    dt: float = 1e-2
    x0: Any = None

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.x_prev = np.zeros_like(self.mu) if self.x0 is None else self.x0

    def __call__(self) -> np.ndarray:
        normal = np.random.normal(size=np.shape(self.mu))
        self.x_prev = ornstein_uhlenbeck(self.x_prev, normal, self.sigma, self.mu, self.theta, self.dt)
        return self.x_prev
