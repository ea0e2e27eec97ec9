from __future__ import annotations

import math

import numpy as np

from baselines_imit.runtime.gym import Space


def log_probs(acts: np.ndarray, mean: np.ndarray, std: np.ndarray, space: Space) -> np.ndarray:
    """[N], of a Gaussian's actions [N, A] once they are clipped to `space`: a bound gets all the mass beyond it.

    The density at the bound would call a policy unlikely to do what it always does, when its mean lies far outside.
    """
    from scipy.special import log_ndtr  # slow to import

    z = (np.clip(acts, space.low, space.high).astype(np.float64) - mean) / std
    density = -0.5 * z**2 - np.log(std) - 0.5 * math.log(2 * math.pi)
    at_bound = log_ndtr(np.where(acts >= space.high, -z, z))
    return np.where((acts <= space.low) | (acts >= space.high), at_bound, density).sum(1)
