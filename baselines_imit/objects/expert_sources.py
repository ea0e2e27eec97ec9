"""The expert's steps for AdversarialTrainer, from whatever it is given."""

from __future__ import annotations

import dataclasses
import os
from typing import Any, Iterable, Iterator, Mapping

import numpy as np

from baselines_imit.demos.files import load_demonstrations
from baselines_imit.demos.pairs import Pairs
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.demos.transitions import Transitions, flatten_trajectories
from baselines_imit.engine.discriminator.base import BaseDiscriminator
from baselines_imit.engine.discriminator.expert_data import ExpertSampler, as_pairs
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

__all__ = ["expert_source"]


def _checked(steps: Transitions, env: Env, discriminator: BaseDiscriminator) -> Pairs:
    steps = steps.fitted_to(env)
    episode = Trajectory(steps.obs, steps.acts)
    if not episode.has_actions and (discriminator.settings.use_action or discriminator.needs_log_probs):
        raise UserError("The expert data has no actions. Use GAIL with use_action=False, or --alg=bco.")
    acts = steps.acts.reshape(len(steps), -1)
    acts = acts[:, 0].astype(int) if episode.has_actions and spaces.is_discrete(env.action_space) else acts
    obs, next_obs = (spaces.as_batch(env.observation_space, it) for it in (steps.obs, steps.next_obs))
    return as_pairs(steps)._replace(obs=obs, acts=acts, next_obs=next_obs)


def _without_truncations(dones: np.ndarray, env: Env) -> np.ndarray:
    """Transitions do not say why an episode ended. One that lasted exactly the env's time limit was truncated."""
    ends = np.flatnonzero(dones)
    lengths = np.diff(ends, prepend=-1)
    terminated = dones.copy()
    terminated[ends[lengths == getattr(env.spec, "max_episode_steps", None)]] = False
    return terminated


class BatchStream:
    """Draws from an iterable of batches, which is started again whenever it ends."""

    def __init__(self, batches: Iterable[Any], env: Env, discriminator: BaseDiscriminator) -> None:
        self._batches, self._checks = batches, (env, discriminator)
        self._left: Iterator[Any] = iter(())

    def draw(self, size: int) -> Pairs:
        batch = next(self._left, None)
        if batch is None:
            self._left = iter(self._batches)
            batch = next(self._left, None)
        if batch is None:
            raise UserError("The expert data gives no more batches. Give a list, or another iterable that can restart.")
        steps = Transitions.of(batch)
        if len(steps) != size:
            raise UserError(
                f"A batch of the expert data has {len(steps)} steps, not {size}. Give batches of that size."
            )
        return _checked(steps, *self._checks)


def expert_source(
    data: Any, env: Env, discriminator: BaseDiscriminator, batch_size: int, rng: np.random.Generator, timeouts_end: bool
) -> tuple[Any, int | None]:
    """Something with `draw(size)`, and how many steps it has, if that is known.

    `data` is transitions, trajectories, the path of demonstrations, or an iterable of batches of transitions. Unless
    `timeouts_end`, the last step of a trajectory is a done only if it terminated, as in the policy's batches.
    """
    first = data[0] if isinstance(data, (list, tuple)) and data else None
    is_episode = hasattr(first, "obs") and not hasattr(first, "dones")
    if isinstance(data, (str, os.PathLike)) or is_episode:
        episodes = load_demonstrations(data)
        data = flatten_trajectories(episodes)
        if not timeouts_end:
            terminated = np.repeat([it.terminal for it in episodes], [len(it.obs) - 1 for it in episodes])
            data = dataclasses.replace(data, dones=data.dones & terminated)
    if hasattr(data, "next_obs") or isinstance(data, Mapping):
        pairs = _checked(Transitions.of(data), env, discriminator)
        if not timeouts_end:
            pairs = pairs._replace(dones=_without_truncations(pairs.dones, env))
        return ExpertSampler(pairs, "pairs" if batch_size <= len(pairs.obs) else "replacement", rng), len(pairs.obs)
    if not isinstance(data, Iterable):
        raise UserError(
            f"The expert data must be transitions, trajectories, a path or batches, not {type(data).__name__}."
        )
    return BatchStream(data, env, discriminator), None
