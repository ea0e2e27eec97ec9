"""What an episode earns after the task has ended it (Kostrikov et al. 2019, arXiv:1809.02925), in closed form."""

from __future__ import annotations

from typing import Callable

import numpy as np

from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine import advice
from baselines_imit.runtime import mpi

__all__ = ["AbsorbingValue", "absorbing_value", "count_terminations"]

RewardForm = Callable[[np.ndarray], np.ndarray]


def absorbing_value(
    expert_fraction: float, policy_fraction: float, least_fraction: float, reward_from: RewardForm, gamma: float
) -> float:
    """The discounted reward of staying in the absorbing state for ever, from the next step on.

    The best discriminator's logit there is the log ratio of the fractions of the expert's and the policy's steps that
    terminate, so none has to be trained. `least_fraction` keeps that finite.
    """
    logit = np.log((expert_fraction + least_fraction) / (policy_fraction + least_fraction))
    return float(reward_from(np.array([[logit]]))[0, 0]) * gamma / (1 - gamma)


def count_terminations(demonstrations: Demonstrations, time_limit: int | None) -> int:
    """An episode has terminated if its file says so, or if it is shorter than the env's time limit."""
    episodes = demonstrations.trajectories
    unmarked = [len(it) for it in episodes if not it.terminal and len(it) < (time_limit or 0)]
    if len(unmarked) > 1 and set(unmarked) == {max(map(len, episodes))}:
        advice.warn(
            f"{len(unmarked)} demonstrations end after exactly {unmarked[0]} steps, before the env's time limit of "
            f"{time_limit}, so they count as terminated, and the policy learns to end its episodes too. If they were "
            f"only cut there, give --max_episode_steps={unmarked[0]} or --absorbing_states=False."
        )
    return len(unmarked) + sum(bool(it.terminal) for it in episodes)


class AbsorbingValue:
    """`absorbing_value` for these demonstrations, as a function of which steps of the policy's batch terminated."""

    def __init__(
        self, demonstrations: Demonstrations, time_limit: int | None, reward_from: RewardForm, gamma: float
    ) -> None:
        episodes = demonstrations.trajectories
        self._steps = sum(len(episode) for episode in episodes)
        self._terminations = count_terminations(demonstrations, time_limit)
        self._reward_from, self._gamma = reward_from, min(gamma, 0.999)

    def __call__(self, terminated: np.ndarray) -> float:
        expert_fraction = self._terminations / self._steps
        policy_fraction = float(mpi.world().mean(terminated.mean()))
        return absorbing_value(expert_fraction, policy_fraction, 1 / self._steps, self._reward_from, self._gamma)
