"""Compares a learned reward with the env's own, on the transitions of some episodes."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.studies.drawing import as_text, saved_figure

__all__ = ["Rewarded", "agreement", "draw_heat_maps", "entry_of", "mean_in_bins", "rewarded"]


class Rewarded(NamedTuple):
    """The N transitions of one episode."""

    obs: np.ndarray  # [N, entries], flattened
    acts: np.ndarray  # [N, entries]
    learned: np.ndarray  # [N]
    true: np.ndarray | None  # [N]; None for demonstrations without rewards


def rewarded(episode: Trajectory, reward_fn: Callable[..., np.ndarray]) -> Rewarded:
    """A last step whose next observation is not known is left out. Only a termination counts as done."""
    steps = len(episode.obs) - 1
    obs, acts = episode.obs[:steps], episode.acts[:steps]
    dones = np.zeros(steps, bool)
    dones[-1] = episode.terminal and steps == len(episode)
    learned = np.asarray(reward_fn(obs, acts, episode.next_observations, dones), np.float64)
    true = None if episode.rews is None else episode.rews[:steps]
    return Rewarded(obs.reshape(steps, -1), acts.reshape(steps, -1), learned, true)


def agreement(episodes: Sequence[Rewarded]) -> dict[str, Any]:
    """The rewards' means, and their correlations over steps and over episodes. None stands for undefined."""
    from scipy.stats import rankdata

    learned = np.concatenate([episode.learned for episode in episodes])
    facts = {"episodes": len(episodes), "steps": len(learned), "learned_mean": float(learned.mean())}
    known = [(episode.learned, episode.true) for episode in episodes if episode.true is not None]
    if not known:
        return {**facts, **dict.fromkeys(["true_mean", "pearson", "spearman", "return_pearson"])}
    learned, true = (np.concatenate(parts) for parts in zip(*known))
    learned_returns, true_returns = np.array([[ours.sum(), theirs.sum()] for ours, theirs in known]).T
    return {
        **facts,
        "true_mean": float(true.mean()),
        "pearson": _correlation(learned, true),
        "spearman": _correlation(rankdata(learned), rankdata(true)),
        "return_pearson": _correlation(learned_returns, true_returns),
    }


def _correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    """None for a constant, and for two points, which always lie on a line."""
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(first, second)[0, 1])


def entry_of(episodes: Sequence[Rewarded], name: str) -> np.ndarray:
    """[all steps] for a name such as obs0 or act1."""
    sizes = {"obs": episodes[0].obs.shape[1], "act": episodes[0].acts.shape[1]}
    match = re.fullmatch(r"(obs|act)(\d+)", name)
    if match is None or int(match[2]) >= sizes[match[1]]:
        raise UserError(f"An axis is obs0 to obs{sizes['obs'] - 1}, or act0 to act{sizes['act'] - 1}, not '{name}'.")
    arrays = [episode.obs if match[1] == "obs" else episode.acts for episode in episodes]
    return np.concatenate([array[:, int(match[2])] for array in arrays]).astype(np.float64)


def mean_in_bins(x: np.ndarray, y: np.ndarray, values: np.ndarray, bins: int) -> tuple[Any, Any, np.ndarray]:
    """The bins' edges along x and y, and the mean value [y, x] in each bin: NaN where there is none."""
    edges = [_edges(x, bins), _edges(y, bins)]
    counts = np.histogram2d(x, y, edges)[0]
    sums = np.histogram2d(x, y, edges, weights=values)[0]
    return edges[0], edges[1], np.where(counts > 0, sums / np.maximum(counts, 1), np.nan).T


def _edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Whole numbers, such as discrete actions, get a bin each."""
    if np.all(values % 1 == 0) and np.ptp(values) < bins:
        return np.arange(values.min() - 0.5, values.max() + 1)
    return np.histogram_bin_edges(values, bins)


def draw_heat_maps(path: Path, episodes: Sequence[Rewarded], x_name: str, y_name: str, bins: int) -> None:
    """The mean of each reward over the transitions in each bin, and one reward against the other.

    Only transitions that happened are drawn, since a learned reward means nothing on inputs that cannot occur.
    """
    known = [episode for episode in episodes if episode.true is not None]
    learned = np.concatenate([episode.learned for episode in episodes])
    maps = [("Learned reward", episodes, learned)]
    if known:
        true = np.concatenate([episode.true for episode in known if episode.true is not None])
        maps.append(("Environment reward", known, true))
    panels = 3 if known else 1

    with saved_figure(path, (3.3 * panels, 2.8)) as figure:
        for number, (title, of_episodes, values) in enumerate(maps, 1):
            axes = figure.add_subplot(1, panels, number)
            binned = mean_in_bins(entry_of(of_episodes, x_name), entry_of(of_episodes, y_name), values, bins)
            figure.colorbar(axes.pcolormesh(*binned, rasterized=True), ax=axes)
            axes.set(title=title, xlabel=as_text(x_name), ylabel=as_text(y_name))
        if known:
            axes = figure.add_subplot(1, panels, 3)
            paired = np.concatenate([episode.learned for episode in known])
            axes.plot(true, paired, ".", markersize=2, alpha=0.3, markeredgewidth=0, rasterized=True)
            axes.set(title="Each transition", xlabel="Environment reward", ylabel="Learned reward")
        figure.tight_layout(pad=0.6)
