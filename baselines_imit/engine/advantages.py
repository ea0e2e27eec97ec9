"""Returns and advantages. Every array is [T, num_env]."""

from __future__ import annotations

import numpy as np

from baselines_imit.runtime.mpi import World


def linear_recurrence(terms: np.ndarray, factors: np.ndarray, start: np.ndarray) -> np.ndarray:
    """y[t] = terms[t] + factors[t] * y[t - 1], with y[-1] = start [num_env]."""
    columns = []
    for y, env_terms, env_factors in zip(start.tolist(), terms.T.tolist(), factors.T.tolist()):
        column = []  # Python floats: NumPy's overhead for each step would be ten times as large
        for term, factor in zip(env_terms, env_factors):
            y = term + factor * y
            column.append(y)
        columns.append(column)
    return np.array(columns).T


def gae(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Generalised advantage estimation (Schulman et al. 2016).

        delta[t] = rewards[t] + gamma * next_values[t] - values[t]
        advantage[t] = delta[t] + gamma * lam * advantage[t + 1]

    A terminated step has no next value. The sum stops at a terminated or truncated step and at the batch's end.
    """
    deltas = rewards + gamma * np.where(terminated, 0, next_values) - values
    factors = gamma * lam * ~(terminated | truncated)
    return linear_recurrence(deltas[::-1], factors[::-1], np.zeros(rewards.shape[1]))[::-1]


def standardize(advantages: np.ndarray, world: World) -> np.ndarray:
    """To mean 0 and standard deviation 1 over the ranks of `world`. Constant advantages become 0."""
    count, total, squares = world.sum([advantages.size, advantages.sum(), np.square(advantages).sum()])
    mean = total / count
    variance = squares / count - mean**2
    return (advantages - mean) / np.sqrt(variance) if variance > 1e-12 * mean**2 else np.zeros_like(advantages)
