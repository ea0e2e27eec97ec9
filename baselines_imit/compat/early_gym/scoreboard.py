"""What `gym.scoreboard` did without its web service: scoring a Monitor's folder, and keeping tasks' descriptions."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.compat.early_gym import monitor
from baselines_imit.compat.early_gym.benchmark_scoring import benchmark_aggregate_score
from baselines_imit.compat.early_gym.benchmarks import benchmark_spec
from baselines_imit.runtime.gym import gym

__all__ = [
    "RegistrationError",
    "Registry",
    "add_benchmark",
    "add_group",
    "add_task",
    "api_key",
    "benchmark_score_from_local",
    "benchmark_score_from_merged",
    "compute_graph_stats",
    "graphable_binned_statistic",
    "registry",
    "running_mean",
    "score_from_file",
    "score_from_local",
    "score_from_merged",
]

api_key = None  # which scripts set, and nothing reads
_EPISODES = ("episode_lengths", "episode_rewards", "episode_types", "timestamps")


def running_mean(x: Sequence[float], N: int) -> np.ndarray:
    """The mean of each N consecutive values."""
    sums = np.append(0.0, np.cumsum(x, dtype=float))
    return (sums[N:] - sums[:-N]) / N


def score_from_merged(
    episode_lengths: Sequence[int],
    episode_rewards: Sequence[float],
    episode_types: Sequence[str] | None,
    timestamps: Sequence[float],
    initial_reset_timestamp: float,
    trials: int,
    reward_threshold: float | None,
) -> dict[str, Any]:
    """Of the training episodes: the best mean of `trials` in a row, and what came before the first that is solved."""
    kept = [it for it in range(len(timestamps)) if episode_types is None or episode_types[it] == "t"]
    lengths, rewards, ends = (np.array(it)[kept] for it in (episode_lengths, episode_rewards, timestamps))
    score: dict[str, Any] = dict.fromkeys(["episode_t_value", "timestep_t_value", "seconds_to_solve", "mean", "error"])
    seconds = ends - initial_reset_timestamp
    score.update(number_episodes=len(kept), number_timesteps=int(lengths.sum()))
    score["seconds_in_total"] = seconds[-1] if kept else None
    if len(kept) < trials:
        return score
    means = running_mean(rewards.tolist(), trials)
    if reward_threshold is not None and means.max() >= reward_threshold:
        first = int(np.argmax(means >= reward_threshold))
        score.update(
            episode_t_value=first, timestep_t_value=int(lengths[:first].sum()), seconds_to_solve=seconds[first]
        )
    best = rewards[np.argmax(means) :][:trials]
    return {**score, "mean": best.mean(), "error": best.std() / (math.sqrt(trials) - 1) if trials > 1 else 0.0}


def _score(results: dict[str, Any], env_id: str) -> dict[str, Any]:
    spec, episodes = gym.spec(env_id), [results.get(key) for key in (*_EPISODES, "initial_reset_timestamp")]
    return score_from_merged(*episodes, getattr(spec, "trials", 100), spec.reward_threshold)  # type: ignore[arg-type,call-arg]


def score_from_local(directory: str) -> dict[str, Any] | None:
    """None if no Monitor has written there."""
    results = monitor.load_results(directory)
    return None if results is None else _score(results, results["env_info"]["env_id"])


def score_from_file(json_file: str) -> dict[str, Any]:
    """The file has an `env_id`, and the episodes as in a Monitor's results."""
    results = json.loads(Path(json_file).read_text())
    return _score(results, results["env_id"])


def benchmark_score_from_local(benchmark_id: str, training_dir: str) -> dict[str, Any]:
    """Each Monitor's folder under `training_dir` is a trial."""
    benchmark = benchmark_spec(benchmark_id)
    trials: dict[str, list[Any]] = {}
    for folder, _, _ in sorted(os.walk(training_dir)):
        results = monitor.load_results(folder)
        if results is not None:
            env_id = results["env_info"]["env_id"]
            episodes = [results[key] for key in ("data_sources", "initial_reset_timestamps", *_EPISODES)]
            trials.setdefault(env_id, []).append(benchmark.score_evaluation(env_id, *episodes))
    return benchmark_aggregate_score(benchmark, trials)


def benchmark_score_from_merged(
    benchmark: Any, env_id: str, episode_lengths: Any, episode_rewards: Any, episode_types: Any
) -> dict[str, Any]:
    """One trial's result, for episodes without times."""
    zeros = [0] * len(episode_lengths)
    return benchmark.score_evaluation(env_id, zeros, [0], episode_lengths, episode_rewards, episode_types, zeros)


def graphable_binned_statistic(binned: Any) -> dict[str, np.ndarray]:
    """From each bin's statistic and the bins' edges, as SciPy gives them, the points of the bins that hold any."""
    values, centres = np.asarray(binned[0]), running_mean(binned[1], 2)
    return {"x": centres[~np.isnan(values)], "y": values[~np.isnan(values)]}


def compute_graph_stats(
    episode_lengths: Any, episode_rewards: Any, timestamps: Any, initial_reset_timestamp: float, buckets: int
) -> dict[str, Any] | None:
    """Mean rewards and lengths in `buckets` equal bins of steps, of episodes and of seconds."""
    if not len(episode_lengths):
        return None
    axes = {
        "timestep": np.cumsum(episode_lengths) - episode_lengths,
        "episode": np.arange(len(episode_lengths)),
        "seconds": np.subtract(timestamps, initial_reset_timestamp),
    }
    curves: dict[str, Any] = {"initial_reset_timestamp": initial_reset_timestamp}
    for axis, x in axes.items():
        counts, edges = np.histogram(x, buckets)
        for name, y in {"reward": episode_rewards, "length": episode_lengths}.items():
            means = np.histogram(x, edges, weights=y)[0] / np.where(counts, counts, np.nan)
            curves[f"x_{axis}_y_{name}"] = graphable_binned_statistic((means, edges))
    return curves


class RegistrationError(Exception):
    pass


class Registry:
    """The descriptions that packages of envs add as they are imported."""

    def __init__(self) -> None:
        self.groups: dict[str, dict[str, Any]] = {}
        self.envs: dict[str, dict[str, Any]] = {}
        self.benchmarks: dict[str, dict[str, Any]] = {}

    def env(self, id: str) -> dict[str, Any]:
        return self.envs[id]

    def add_group(self, id: str, name: str, description: str, universe: bool = False) -> None:
        self.groups[id] = {"id": id, "name": name, "description": description, "envs": [], "universe": universe}

    def add_task(
        self,
        id: str,
        group: str,
        summary: str | None = None,
        description: str | None = None,
        background: str | None = None,
        deprecated: bool = False,
        experimental: bool = False,
        contributor: str | None = None,
    ) -> None:
        """A group that has not been added, as gym's own have not, is made."""
        texts = {"summary": summary, "description": description, "background": background, "contributor": contributor}
        self.envs[id] = {"id": id, "group": group, "deprecated": deprecated, "experimental": experimental, **texts}
        if group not in self.groups:
            self.add_group(group, group, "")
        if not deprecated:
            self.groups[group]["envs"].append(id)

    def add_benchmark(self, id: str, name: str, description: str, unavailable: bool) -> None:
        self.benchmarks[id] = {"id": id, "name": name, "description": description, "unavailable": unavailable}

    def finalize(self, strict: bool = False) -> None:
        """With `strict`, every task that is described must be registered with gym."""
        known = {spec.id for spec in gym.envs.registry.all()}
        unknown = [id for id, task in self.envs.items() if not task["deprecated"] and id not in known]
        if strict and unknown:
            raise RegistrationError(f"These tasks are described, but not registered: {', '.join(unknown)}.")


registry = Registry()
add_group, add_task, add_benchmark = registry.add_group, registry.add_task, registry.add_benchmark
