"""`gym.benchmarks.scoring`: from the episodes that a Monitor recorded to a score between 0 and 1.

An evaluation is one run on one env. Its result has a list with an entry for each of the benchmark's tasks on that env.
"""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

__all__ = [
    "BenchmarkScoringRule",
    "ClipTo01ThenAverage",
    "RewardPerTime",
    "TotalReward",
    "benchmark_aggregate_score",
    "reward_per_time_from_episode_rewards",
    "total_reward_from_episode_rewards",
]


class _Episodes(NamedTuple):
    lengths: np.ndarray
    rewards: np.ndarray
    ends: np.ndarray  # on the clock
    seconds: np.ndarray
    types: np.ndarray  # 't' for training, 'e' for evaluation


def _durations(starts: Sequence[float], data_sources: Sequence[int], ends: Sequence[float]) -> np.ndarray:
    """An episode began when the one before it in the same monitor ended."""
    latest, seconds = list(starts), []
    for source, end in zip(data_sources, ends):
        seconds.append(end - latest[source])
        latest[source] = end
    return np.array(seconds)


def _within_budget(task: Any, lengths: np.ndarray, seconds: np.ndarray) -> int:
    """How many episodes end within the task's steps and seconds."""
    limits = [(np.cumsum(lengths), task.max_timesteps), (np.cumsum(seconds), task.max_seconds)]
    return min([len(lengths), *(int(np.sum(spent <= limit)) for spent, limit in limits if limit is not None)])


def _between_floor_and_ceiling(task: Any, reward: Any) -> Any:
    return np.clip((reward - task.reward_floor) / (task.reward_ceiling - task.reward_floor), 0, 1)


class BenchmarkScoringRule:
    """`score_and_solved_func(task, rewards, elapsed seconds)` scores the episodes that end within a task's budget."""

    null_score = 0.0  # of a trial that is missing

    def __init__(self, score_and_solved_func: Callable[..., Any]) -> None:
        self.score_and_solved_func = score_and_solved_func

    def score_evaluation(
        self,
        benchmark: Any,
        env_id: str,
        data_sources: Sequence[int],
        initial_reset_timestamps: Sequence[float],
        episode_lengths: Sequence[int],
        episode_rewards: Sequence[float],
        episode_types: Sequence[str] | None,
        timestamps: Sequence[float],
    ) -> dict[str, Any]:
        seconds = _durations(initial_reset_timestamps, data_sources, timestamps)
        types = ["t"] * len(timestamps) if episode_types is None else episode_types[: len(timestamps)]
        episodes = _Episodes(*map(np.array, (episode_lengths, episode_rewards, timestamps, seconds, types)))
        start = min(initial_reset_timestamps, default=0)
        results = [self._score_task(task, episodes, start) for task in benchmark.task_specs(env_id)]
        return {**{key: [it[key] for it in results] for key in results[0]}, "initial_reset_timestamp": start}

    def _score_task(self, task: Any, episodes: _Episodes, start: float) -> dict[str, Any]:
        count = _within_budget(task, episodes.lengths, episodes.seconds)
        rewards, elapsed = episodes.rewards[:count], np.cumsum(episodes.seconds[:count])
        score, solved = self.score_and_solved_func(task, rewards, elapsed)
        return {
            "rewards": rewards,
            "lengths": episodes.lengths[:count],
            "scores": score,
            "solves": solved,
            "timestamps": episodes.ends[count - 1] if count else start,
            "elapsed_times": elapsed[-1] if count else 0.0,
        }

    def score_benchmark(self, benchmark: Any, episode_scores: Mapping[str, Sequence[float]]) -> float:
        return float(np.mean([score for scores in episode_scores.values() for score in scores]))


def total_reward_from_episode_rewards(task: Any, reward: np.ndarray, elapsed_seconds: Any) -> tuple[Any, Any]:
    """The score of the mean reward, and which episodes reach the ceiling."""
    score = _between_floor_and_ceiling(task, np.mean(reward)) if len(reward) else 0.0
    return score, np.asarray(reward) >= task.reward_ceiling


def reward_per_time_from_episode_rewards(task: Any, reward: np.ndarray, elapsed_seconds: Any) -> tuple[Any, Any]:
    """The score of the reward per second. No episode counts as solved."""
    score = _between_floor_and_ceiling(task, np.sum(reward) / elapsed_seconds[-1]) if len(reward) else 0.0
    return score, np.zeros(len(reward))


class TotalReward(BenchmarkScoringRule):
    def __init__(self) -> None:
        super().__init__(total_reward_from_episode_rewards)


class RewardPerTime(BenchmarkScoringRule):
    def __init__(self) -> None:
        super().__init__(reward_per_time_from_episode_rewards)


class ClipTo01ThenAverage(BenchmarkScoringRule):
    """The mean score of the last `num_episodes` within the budget.

    Only training episodes spend the budget. If there are evaluation episodes, only those are scored.
    """

    def __init__(self, num_episodes: int = 100) -> None:
        self.num_episodes = num_episodes

    def _score_task(self, task: Any, episodes: _Episodes, start: float) -> dict[str, Any]:
        training, scored = np.flatnonzero(episodes.types == "t"), np.flatnonzero(episodes.types == "e")
        scored = scored if len(scored) else training
        count = _within_budget(task, episodes.lengths[training], episodes.seconds[training])
        if count < len(training):
            scored = scored[scored < training[count]]
        scored = scored[-self.num_episodes :]
        training = training[: count + 1]  # the times include the episode in which the budget ran out
        rewards = episodes.rewards[scored]
        padded = np.append(rewards, np.full(self.num_episodes - len(rewards), task.reward_floor))
        return {
            "rewards": padded,
            "lengths": np.append(episodes.lengths[scored], np.zeros(self.num_episodes - len(scored))),
            "scores": np.mean(_between_floor_and_ceiling(task, padded)),
            "solves": padded >= task.reward_ceiling,
            "timestamps": episodes.ends[training[-1]] if len(training) else start,
            "elapsed_times": episodes.seconds[training].sum(),
        }


def benchmark_aggregate_score(benchmark: Any, env_id_to_benchmark_results: Mapping[str, Any]) -> dict[str, Any]:
    """From each env's list of `score_evaluation` results, one for each trial. Missing trials get the null score."""
    scores: dict[str, list[float]] = {}
    solved: dict[str, bool] = {}
    starts, ends, training_seconds = [], [], 0.0
    for env_id in benchmark.env_ids:
        results = env_id_to_benchmark_results.get(env_id, [])
        scores[env_id], solved[env_id] = [], True
        for index, task in enumerate(benchmark.task_specs(env_id)):
            trials = results[: task.trials]
            missing = task.trials - len(trials)
            scores[env_id] += [it["scores"][index] for it in trials] + [benchmark.scorer.null_score] * missing
            solved[env_id] &= not missing and all(np.any(it["solves"][index]) for it in trials)
            starts += [it["initial_reset_timestamp"] for it in trials]
            ends += [it["timestamps"][index] for it in trials]
            training_seconds += sum(it["elapsed_times"][index] for it in trials)
    return {
        "score": benchmark.score_benchmark(scores),
        "num_envs_solved": sum(solved.values()),
        "start_to_finish_seconds": max(ends, default=0.0) - min(starts, default=0.0),
        "summed_task_wall_time": float(np.sum(np.subtract(ends, starts))),
        "summed_training_seconds": training_seconds,
    }
