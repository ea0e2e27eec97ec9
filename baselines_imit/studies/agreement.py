"""Whether the scores of some seeds agree with a published mean."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np
from scipy import stats

from baselines_imit.studies.recipe import Published

__all__ = ["ABOVE", "AGREES", "BELOW", "MIN_SEEDS", "UNDECIDED", "Difference", "difference", "verdict"]

AGREES, ABOVE, BELOW, UNDECIDED = "agrees", "above", "**below**", "too few seeds to tell"
MIN_SEEDS = 3


class Difference(NamedTuple):
    """Our mean less the published one, with its 95% confidence interval."""

    value: float
    low: float
    high: float


def difference(scores: Sequence[float], published: Published) -> Difference:
    """By Welch's t. A source that gives no spread is taken to have ours. Too few seeds give an unbounded interval."""
    seeds, value = len(scores), float(np.mean(scores)) - published.mean
    if seeds < MIN_SEEDS:
        return Difference(value, -math.inf, math.inf)

    variance = float(np.var(scores, ddof=1))
    our_error = variance / seeds  # the squared standard errors of the two means
    their_error = (variance if published.std is None else published.std**2) / published.seeds
    error = our_error + their_error
    if published.std is None or error == 0:
        degrees_of_freedom = seeds - 1.0
    else:
        degrees_of_freedom = error**2 / (our_error**2 / (seeds - 1) + their_error**2 / (published.seeds - 1))

    half_width = float(stats.t.ppf(0.975, degrees_of_freedom)) * math.sqrt(error)
    return Difference(value, value - half_width, value + half_width)


def verdict(scores: Sequence[float], published: Published, tolerance: float) -> str:
    """`tolerance` is a difference too small to matter, in the units of the scores.

    Agreement needs an interval that is narrow as well as near 0, so noisy or few seeds cannot earn it.
    """
    value, low, high = difference(scores, published)
    if low > 0 and value > tolerance:
        return ABOVE
    if high < 0 and value < -tolerance:
        return BELOW
    allowed = max(tolerance, 2 * (published.std or 0))
    return AGREES if -allowed <= low and high <= allowed else UNDECIDED
