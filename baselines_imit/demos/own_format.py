"""This project's demonstration file: all episodes end to end. docs/files.md gives the layout."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.core import archive
from baselines_imit.demos.trajectory import Trajectory

VERSION = 1


def write(
    path: Path, trajectories: Sequence[Trajectory], env_id: str | None, deterministic: bool | None, compact: bool
) -> None:
    obs = np.concatenate([trajectory.obs for trajectory in trajectories])
    rewards = [trajectory.rews for trajectory in trajectories if trajectory.rews is not None]
    tree = {
        "env_id": env_id,
        "deterministic": deterministic,
        "obs": obs.astype(np.float32) if compact and obs.dtype == np.float64 else obs,
        "acts": np.concatenate([trajectory.acts for trajectory in trajectories]),
        "rews": np.concatenate(rewards) if len(rewards) == len(trajectories) else None,
        "lengths": np.array([len(trajectory) for trajectory in trajectories]),
        "obs_lengths": np.array([len(trajectory.obs) for trajectory in trajectories]),
        "terminal": np.array([trajectory.terminal for trajectory in trajectories], bool),
    }
    archive.write(path, "demonstrations", VERSION, tree, compress=compact)


def read(path: Path) -> tuple[list[dict[str, Any]], str | None]:
    """Each episode's arguments to Trajectory, and the env's id."""
    with archive.reading(path, "demonstrations", VERSION) as tree:
        obs = _split(tree["obs"], tree["obs_lengths"])
        acts = _split(tree["acts"], tree["lengths"])
        rews = [None] * len(acts) if tree["rews"] is None else _split(tree["rews"], tree["lengths"])
        terminal = tree["terminal"].tolist()
        episodes = [dict(obs=obs[i], acts=acts[i], rews=rews[i], terminal=terminal[i]) for i in range(len(acts))]
        return episodes, tree["env_id"]


def _split(array: np.ndarray, lengths: np.ndarray) -> list[Any]:
    if lengths.sum() != len(array):
        raise ValueError("the episodes' lengths do not add up")
    return np.split(array, np.cumsum(lengths)[:-1])
