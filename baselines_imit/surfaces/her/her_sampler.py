"""Hindsight relabelling, on whole episodes of equal length."""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping

import numpy as np

__all__ = ["make_sample_her_transitions"]

Steps = Dict[str, np.ndarray]


def make_sample_her_transitions(
    replay_strategy: str, replay_k: float, reward_fun: Callable[..., Any]
) -> Callable[[Mapping[str, np.ndarray], int], Steps]:
    """Gives a function that draws steps [N, ...] from episodes [episodes, T, ...], with their rewards as `r`.

    With 'future', a share replay_k / (replay_k + 1) of them get a goal `g` that their episode achieved later.
    `reward_fun(ag_2, g, info)` takes batches.
    """
    relabelled_share = replay_k / (replay_k + 1) if replay_strategy == "future" else 0.0

    def sample(episode_batch: Mapping[str, np.ndarray], batch_size_in_transitions: int) -> Steps:
        count, (episodes, length) = batch_size_in_transitions, episode_batch["u"].shape[:2]
        episode, time = np.random.randint(episodes, size=count), np.random.randint(length, size=count)
        steps = {key: values[episode, time] for key, values in episode_batch.items()}

        is_relabelled = np.random.random_sample(count) < relabelled_share
        later = time + 1 + (np.random.random_sample(count) * (length - time)).astype(int)
        steps["g"][is_relabelled] = episode_batch["ag"][episode, later][is_relabelled]

        info = {key[len("info_") :]: values for key, values in steps.items() if key.startswith("info_")}
        rewards = np.asarray(reward_fun(ag_2=steps["ag_2"], g=steps["g"], info=info))
        return {**steps, "r": rewards.reshape(count, *rewards.shape[1:])}

    return sample
