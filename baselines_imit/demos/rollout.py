"""Runs a policy for whole episodes, to score it or to record it."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Sequence, TypeVar

import numpy as np

from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy

T = TypeVar("T")
Watcher = Callable[[Env, int], Any]  # called with the env and the episode's seed, at the start and after each step

MAX_STEPS = 1_000_000  # of an episode with no time limit


@dataclass(frozen=True)
class Score:
    """Spreads are population standard deviations over episodes.

    `success_rate` is the fraction of episodes whose last info has a true `is_success`, and None if none has that key.
    """

    env: str
    env_kwargs: str
    episodes: int
    deterministic: bool
    seed: int
    return_mean: float
    return_std: float
    length_mean: float
    returns: list[float]
    success_rate: float | None = None

    def __str__(self) -> str:
        mode = "deterministic" if self.deterministic else "stochastic"
        env = self.env if self.env_kwargs == "{}" else f"{self.env} with {self.env_kwargs}"
        success = "" if self.success_rate is None else f", success rate {self.success_rate:.0%}"
        return (
            f"{self.return_mean:.1f} +/- {self.return_std:.1f} over {self.episodes} {mode} episodes of {env} "
            f"(mean length {self.length_mean:.0f}{success})"
        )


def show(env: Env, seed: int) -> None:
    """The watcher that shows rank 0's episodes in a window."""
    if mpi.world().rank == 0:
        env.render()


def play(
    policy: Policy, env: Env, seed: int, deterministic: bool = True, watchers: Sequence[Watcher] = ()
) -> Iterator[tuple[np.ndarray, Any, Any, dict[str, Any]]]:
    """Yields (obs, None, None, {}) for the start, then (obs, action, reward, info) after each step.

    `seed` fixes the start and the action noise. The actions are those applied: clipped to the action space.
    """
    env.seed(seed)
    policy.seed(seed)
    unlimited = not getattr(env.spec, "max_episode_steps", None)
    obs, action, reward, done, state = env.reset(), None, None, False, None
    info: dict[str, Any] = {}
    for step in itertools.count():
        if not (np.isfinite(obs).all() and math.isfinite(reward or 0)):
            raise TrainingError(f"The env {env_id_of(env)} gave NaN or infinity at step {step}, with the seed {seed}.")
        for watcher in watchers:
            watcher(env, seed)
        yield np.array(obs), action, reward, info
        if done:
            return
        if unlimited and step == MAX_STEPS:
            raise UserError(
                f"An episode of {env_id_of(env)} is not over after {step:,} steps. Give --max_episode_steps."
            )
        action, state = policy.predict(obs, state, deterministic=deterministic)
        obs, reward, done, info = env.step(action)


def run_episode(
    policy: Policy, env: Env, seed: int, deterministic: bool = True, watchers: Sequence[Watcher] = ()
) -> Trajectory:
    obs, actions, rewards, infos = zip(*play(policy, env, seed, deterministic, watchers))
    rews = None if infos[-1].get("no_reward") else np.array(rewards[1:], np.float64)
    return Trajectory(np.array(obs), np.array(actions[1:]), rews, not infos[-1].get("TimeLimit.truncated", False))


def _for_each_seed(run: Callable[[int], T], episodes: int, seed: int) -> list[T]:
    """Episode k has the seed `seed + k`, so the ranks share the work and their number changes nothing."""
    world = mpi.world()
    by_rank = world.allgather([run(seed + k) for k in range(world.rank, episodes, world.size)])
    return [by_rank[k % world.size][k // world.size] for k in range(episodes)]


def run_episodes(
    policy: Policy, env: Env, episodes: int, seed: int = 0, deterministic: bool = True, watchers: Sequence[Watcher] = ()
) -> list[Trajectory]:
    return _for_each_seed(lambda own: run_episode(policy, env, own, deterministic, watchers), episodes, seed)


def evaluate(
    policy: Policy, env: Env, episodes: int, seed: int = 0, deterministic: bool = True, watchers: Sequence[Watcher] = ()
) -> Score:
    """The score of the episodes that `run_episodes` gives, without holding their observations."""

    def outcome(own_seed: int) -> tuple[float, int, bool | None]:
        rewards, success = [], None
        for _, _, reward, info in itertools.islice(play(policy, env, own_seed, deterministic, watchers), 1, None):
            rewards.append(reward)
            success = info.get("is_success")
        return float(np.sum(rewards, dtype=np.float64)), len(rewards), success

    return score(_for_each_seed(outcome, episodes, seed), env, seed, deterministic)


def score(outcomes: Sequence[Sequence[Any]], env: Env, seed: int, deterministic: bool) -> Score:
    """`outcomes` holds each episode's return and length, and perhaps its `is_success`."""
    returns, lengths = np.array([outcome[:2] for outcome in outcomes]).T
    successes = [bool(outcome[2]) for outcome in outcomes if len(outcome) > 2 and outcome[2] is not None]
    return Score(
        env=env_id_of(env) or type(env.unwrapped).__name__,
        env_kwargs=str(env_kwargs_of(env)),
        episodes=len(outcomes),
        deterministic=deterministic,
        seed=seed,
        return_mean=float(returns.mean()),
        return_std=float(returns.std()),
        length_mean=float(lengths.mean()),
        returns=returns.tolist(),
        success_rate=sum(successes) / len(outcomes) if successes else None,
    )
