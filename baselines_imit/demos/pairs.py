"""State-action pairs, as the imitation learners take them."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np

from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.spaces import is_discrete


class Pairs(NamedTuple):
    obs: np.ndarray  # [N, obs]
    acts: np.ndarray  # [N, A], or [N] integers
    episodes: np.ndarray  # [N]: a label that the pairs of one episode share
    # For the learners that look a step ahead.
    next_obs: Any = None  # [N, obs]
    dones: Any = None  # [N]: whether nothing follows next_obs
    log_probs: Any = None  # [N]: of the actions under the policy that is being trained
    terminated: Any = None  # [N]: whether the task ended the episode, and not a time limit

    def take(self, rows: Any) -> Pairs:
        return Pairs(*[None if column is None else column[rows] for column in self])  # type: ignore[arg-type]


def joined(parts: Sequence[Pairs]) -> Pairs:
    return Pairs(*[None if column[0] is None else np.concatenate(column) for column in zip(*parts)])  # type: ignore[arg-type]


def thin(
    trajectories: Sequence[Trajectory],
    ac_space: Space,
    every: int,
    with_next: bool = False,
    timeouts_end: bool = True,
) -> Pairs:
    """Every `every`-th pair of each trajectory, from a random offset. The offsets are the same in every run.

    `with_next` adds next_obs and dones, and leaves out a last step whose next observation is not known. Unless
    `timeouts_end`, only an episode that the task ended has a done.
    """
    offsets, parts = np.random.RandomState(0), []
    for number, episode in enumerate(trajectories):
        usable = len(episode.obs) - 1 if with_next else len(episode)
        steps = np.arange(offsets.randint(every) % max(1, usable), usable, every)
        acts = episode.acts.reshape(len(episode), -1)[steps]
        acts = acts[:, 0].astype(int) if is_discrete(ac_space) and episode.has_actions else acts
        dones = (steps == len(episode) - 1) & (timeouts_end or episode.terminal)
        ahead = (episode.next_observations[steps], dones) if with_next else ()
        parts.append(Pairs(episode.obs[steps], acts, np.full(len(steps), number), *ahead))
    pairs = joined(parts)
    if len(pairs.obs) == 0:
        raise UserError("No step of the demonstrations has its next observation. Give episodes of several steps.")
    return pairs
