"""One figure and its spread from the scores of several seeds on one task."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

__all__ = ["DESCRIPTIONS", "Summary", "bootstrap_interval", "interquartile_mean", "summarize"]

RESAMPLES = 2000
FEW_SEEDS = 5  # with fewer, a bootstrap interval is much too narrow
DESCRIPTIONS = {
    "mean": "the mean ± the population standard deviation",
    "median": "the median, with the least and the greatest",
    "iqm": "the interquartile mean, with its 95% bootstrap interval",
}


class Summary(NamedTuple):
    """`low` and `high` are None where there is no interval, since one seed has none."""

    value: float
    low: float | None
    high: float | None


def interquartile_mean(scores: Any) -> Any:
    """The mean of the middle half, along the last axis (Agarwal et al. 2021, arXiv:2108.13264)."""
    count = np.shape(scores)[-1]
    cut = count // 4
    return np.sort(scores)[..., cut : count - cut].mean(-1)


def summarize(scores: Sequence[float], statistic: str) -> Summary:
    if statistic == "mean":
        mean, spread = float(np.mean(scores)), float(np.std(scores))
        return Summary(mean, mean - spread, mean + spread)
    if statistic == "median":
        return Summary(float(np.median(scores)), min(scores), max(scores))
    if len(scores) == 1:
        return Summary(float(scores[0]), None, None)
    low, high = bootstrap_interval(scores, interquartile_mean)
    return Summary(float(interquartile_mean(scores)), low, high)


def bootstrap_interval(scores: Sequence[float], statistic: Callable[[Any], Any]) -> list[float]:
    """95%, by percentiles. `statistic` reduces the last axis."""
    resampled = np.random.RandomState(0).choice(sorted(scores), (RESAMPLES, len(scores)))
    return np.percentile(statistic(resampled), [2.5, 97.5]).tolist()
