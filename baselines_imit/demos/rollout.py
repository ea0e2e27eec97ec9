"""Runs a policy for whole episodes, to score it or to record it."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Mapping, Sequence, TypeVar

import numpy as np

from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.envs.sharing import interrupt_users_of
from baselines_imit.runtime import mpi, notices
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy

T = TypeVar("T")
Watcher = Callable[[Env, int], Any]  # called with the env and the episode's seed, at the start and after each step

# The steps after which an episode with no time limit gets a warning, and those after which waiting for its end stops.
LONG_EPISODE = 20_000
MAX_STEPS = 1_000_000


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


def _name(env: Env) -> str:
    return env_id_of(env) or "the env"


def _has_time_left(env: Env, steps: int) -> bool:
    """The limit is only what the spec says: `env.unwrapped` keeps the spec and loses the limit."""
    return steps <= (getattr(getattr(env, "spec", None), "max_episode_steps", None) or 0)


def warn_if_endless(env: Env, steps: int) -> None:
    """For an episode that is still running after `steps` steps."""
    if steps >= LONG_EPISODE and not _has_time_left(env, steps):
        notices.warn(
            f"An episode of {_name(env)} has lasted over {LONG_EPISODE:,} steps, and has no return until it ends. "
            "If it never ends, give --max_episode_steps or wrap the env in a TimeLimit.",
            on_every_rank=True,
        )


def check_not_endless(env: Env, steps: int) -> None:
    """The same for a caller that waits for the episode's end."""
    if steps % LONG_EPISODE == 0:
        warn_if_endless(env, steps)
    if steps >= MAX_STEPS and not _has_time_left(env, steps):
        raise UserError(
            f"An episode of {_name(env)} is not over after {steps:,} steps. Give --max_episode_steps, or wrap the env "
            "in a TimeLimit."
        )


def is_finite(values: Any) -> bool:
    """For any array. The sum of squares is the quickest test, and the second is for when it overflows."""
    return math.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def check_action(env: Env, obs: Any, action: Any, step: int) -> None:
    """Refuses to send NaN to the env, or to act on it. `obs` may be a dict, and then only the action is checked."""
    if isinstance(obs, np.ndarray) and not is_finite(obs):
        raise TrainingError(f"An observation of {_name(env)} is NaN or infinite, at step {step}.")
    if isinstance(action, np.ndarray) and not is_finite(action):
        raise TrainingError(f"The policy gave {_name(env)} an action that is NaN or infinite, at step {step}.")


def monitored(info: Mapping[str, Any]) -> Mapping[str, Any]:
    """A Monitor's record of the episode, with the return `r` and the length `l` from before any wrapper's scaling.

    It is empty if there is none. Some envs use the same key for the episode's number.
    """
    record = info.get("episode")
    return record if isinstance(record, Mapping) and "r" in record and "l" in record else {}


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
    interrupt_users_of(env)
    obs, action, reward, done, state = env.reset(), None, None, False, None
    info: dict[str, Any] = {}
    for step in itertools.count():
        if not (is_finite(obs) and math.isfinite(reward or 0)):
            raise TrainingError(f"The env {env_id_of(env)} gave NaN or infinity at step {step}, with the seed {seed}.")
        for watcher in watchers:
            watcher(env, seed)
        yield np.array(obs), action, reward, info
        if done:
            return
        check_not_endless(env, step)
        action, state = policy.predict(obs, state, deterministic=deterministic)
        check_action(env, None, action, step + 1)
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
