"""Runs a policy for whole episodes, to score it or to record it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from baselines_imit.core import mpi
from baselines_imit.core.errors import TrainingError
from baselines_imit.core.gym import Env
from baselines_imit.core.policy import Policy
from baselines_imit.demos.trajectory import Trajectory


@dataclass(frozen=True)
class Score:
    """Spreads are population standard deviations over episodes."""

    env: str
    episodes: int
    deterministic: bool
    seed: int
    return_mean: float
    return_std: float
    length_mean: float
    returns: list[float]

    def __str__(self) -> str:
        mode = "deterministic" if self.deterministic else "stochastic"
        return (
            f"{self.return_mean:.1f} +/- {self.return_std:.1f} over {self.episodes} {mode} episodes of {self.env} "
            f"(mean length {self.length_mean:.0f})"
        )


def run_episode(policy: Policy, env: Env, seed: int, deterministic: bool = True, render: bool = False) -> Trajectory:
    """`seed` fixes the start and the action noise. The actions kept are those applied: clipped to the action space."""
    env.seed(seed)
    policy.seed(seed)
    observations, rewards = [np.array(env.reset())], []
    actions: list[np.ndarray] = []
    done, info = False, {}
    while not done:
        action, _ = policy.predict(observations[-1], deterministic=deterministic)
        obs, reward, done, info = env.step(action)
        if not (np.isfinite(obs).all() and math.isfinite(reward)):
            raise TrainingError(f"The env gave NaN or infinity at step {len(actions)} of the episode with seed {seed}.")
        observations.append(np.array(obs))
        actions.append(action)
        rewards.append(reward)
        if render:
            env.render()
    terminal = not info.get("TimeLimit.truncated", False)
    return Trajectory(np.array(observations), np.array(actions), np.array(rewards, np.float64), terminal)


def run_episodes(
    policy: Policy, env: Env, episodes: int, seed: int = 0, deterministic: bool = True, render: bool = False
) -> list[Trajectory]:
    """Episode k has the seed `seed + k`, so the ranks share the work and their number changes nothing."""
    world = mpi.world()
    render = render and world.rank == 0
    mine = [run_episode(policy, env, seed + k, deterministic, render) for k in range(world.rank, episodes, world.size)]
    by_rank = world.allgather(mine)
    return [by_rank[k % world.size][k // world.size] for k in range(episodes)]


def score(trajectories: Sequence[Trajectory], env_id: str, seed: int, deterministic: bool) -> Score:
    returns = np.array([trajectory.episode_return for trajectory in trajectories])
    return Score(
        env=env_id,
        episodes=len(trajectories),
        deterministic=deterministic,
        seed=seed,
        return_mean=float(returns.mean()),
        return_std=float(returns.std()),
        length_mean=float(np.mean([len(trajectory) for trajectory in trajectories])),
        returns=returns.tolist(),
    )
