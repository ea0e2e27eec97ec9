"""One figure and its spread from the scores of several seeds."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

RESAMPLES = 2000
DESCRIPTIONS = {
    "mean": "the mean ± the population standard deviation",
    "median": "the median, with the least and the greatest",
    "iqm": "the interquartile mean, with its 95% bootstrap interval",
}


class Summary(NamedTuple):
    value: float
    low: float
    high: float


def interquartile_mean(scores: Any) -> Any:
    """The mean of the middle half, along the last axis (Agarwal et al. 2021, arXiv:2108.13264)."""
    cut = np.shape(scores)[-1] // 4
    return np.sort(scores)[..., cut : np.shape(scores)[-1] - cut].mean(-1)


def summarize(scores: Sequence[float], statistic: str) -> Summary:
    if statistic == "mean":
        mean, spread = float(np.mean(scores)), float(np.std(scores))
        return Summary(mean, mean - spread, mean + spread)
    if statistic == "median":
        return Summary(float(np.median(scores)), min(scores), max(scores))
    return Summary(float(interquartile_mean(scores)), *bootstrap_interval(scores, interquartile_mean))


def bootstrap_interval(scores: Sequence[float], statistic: Callable[[Any], Any]) -> list[float]:
    """95%, by percentiles. `statistic` reduces the last axis."""
    resampled = np.random.RandomState(0).choice(sorted(scores), (RESAMPLES, len(scores)))
    return np.percentile(statistic(resampled), [2.5, 97.5]).tolist()
