"""Statistics over tasks, from Agarwal et al. 2021, "Deep RL at the Edge of the Statistical Precipice".

A method's `scores` are a list with one array [..., seeds] for each task. Leading axes are the bootstrap's resamples.
Every task has the same weight, however many seeds it has.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.studies.summary import Summary

__all__ = ["NAMES", "STATISTICS", "estimate", "fraction_above", "probability_of_improvement"]

RESAMPLES = 20_000
Scores = Sequence[np.ndarray]


def interquartile_mean(scores: Scores) -> Any:
    """The mean over all runs of all tasks, without the worst quarter and the best."""
    pooled = np.concatenate(scores, -1)
    seeds = [task.shape[-1] for task in scores]
    weights = np.repeat([1 / (len(scores) * count) for count in seeds], seeds)
    cut = (len(weights) // 4) / len(weights)  # whole runs, if all have the same weight

    order = np.argsort(pooled, -1)
    upper_edges = np.cumsum(weights[order], -1)
    lower_edges = upper_edges - weights[order]
    kept = np.clip(upper_edges, cut, 1 - cut) - np.clip(lower_edges, cut, 1 - cut)
    return np.sum(kept * np.take_along_axis(pooled, order, -1), -1) / np.sum(kept, -1)


def mean(scores: Scores) -> Any:
    """The mean of the tasks' means."""
    return np.mean([task.mean(-1) for task in scores], 0)


def median(scores: Scores) -> Any:
    """The median of the tasks' means."""
    return np.median([task.mean(-1) for task in scores], 0)


def optimality_gap(scores: Scores) -> Any:
    """How far runs fall short of the score 1 on average. A score above 1 makes up for nothing."""
    return mean([np.maximum(1 - task, 0) for task in scores])


def fraction_above(scores: Scores, threshold: float) -> Any:
    """One point of the performance profile."""
    return mean([task > threshold for task in scores])


def probability_of_improvement(scores: Scores, others: Scores) -> Any:
    """The chance that a run of the first method beats one of the second, on a random task. A tie counts half."""
    by_task = []
    for ours, theirs in zip(scores, others):
        against_each = (np.sign(ours - theirs[..., [seed]]).mean(-1) for seed in range(theirs.shape[-1]))
        wins_less_losses = sum(against_each) / theirs.shape[-1]
        by_task.append((1 + wins_less_losses) / 2)
    return np.mean(by_task, 0)


STATISTICS = {"iqm": interquartile_mean, "mean": mean, "median": median, "optimality_gap": optimality_gap}
NAMES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap"}


def estimate(statistic: Callable[..., Any], *methods: Sequence[Sequence[float]], resamples: int = RESAMPLES) -> Summary:
    """`statistic(*methods)`, with its 95% percentile interval from a stratified bootstrap.

    The seeds of each task and method are drawn again with replacement, and the tasks stay as they are. A task with one
    seed would add no variance, so then there is no interval.
    """
    arrays = [[np.sort(np.asarray(task, float)) for task in method] for method in methods]
    value = float(statistic(*arrays))
    if any(len(task) == 1 for method in arrays for task in method):
        return Summary(value, None, None)
    rng = np.random.RandomState(0)
    resampled = [[rng.choice(task, (resamples, len(task))) for task in method] for method in arrays]
    low, high = np.percentile(statistic(*resampled), [2.5, 97.5]).tolist()
    return Summary(value, low, high)
