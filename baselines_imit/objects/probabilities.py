"""The action distribution in the forms that stable-baselines returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space

__all__ = ["described"]


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def described(action_space: Space, parameters: np.ndarray) -> Any:
    """For `parameters` [N, size] from `Agent.distribution`.

    Box: [means, standard deviations]. Discrete: probabilities [N, n]. MultiDiscrete: a list of those, one for each
    entry. MultiBinary: each entry's probability of being 1.
    """
    kind = spaces.kind(action_space)
    if kind == "Box":
        mean, logstd = np.split(parameters, 2, axis=1)
        return [mean, np.exp(logstd)]
    if kind == "Discrete":
        return _softmax(parameters)
    if kind == "MultiBinary":
        return np.exp(-np.logaddexp(0, -parameters))
    return [_softmax(logits) for logits in np.split(parameters, np.cumsum(action_space.nvec)[:-1], axis=1)]
