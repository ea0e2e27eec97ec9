"""This project's demonstration file: all episodes end to end. docs/files.md gives the layout."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.demos.obs_parts import ObsParts
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive
from baselines_imit.storage.containers import Contents
from baselines_imit.storage.limits import Refused

VERSION = 2  # which adds next_obs and obs_parts; a file that needs neither is written as version 1


def write(
    path: Path, trajectories: Sequence[Trajectory], env_id: str | None, deterministic: bool | None, compact: bool
) -> None:
    obs = np.concatenate([trajectory.obs for trajectory in trajectories])
    rewards = [trajectory.rews for trajectory in trajectories if trajectory.rews is not None]
    tree: dict[str, Any] = {
        "env_id": env_id,
        "deterministic": deterministic,
        "obs": obs.astype(np.float32) if compact and obs.dtype == np.float64 else obs,
        "acts": np.concatenate([trajectory.acts for trajectory in trajectories]),
        "rews": np.concatenate(rewards) if len(rewards) == len(trajectories) else None,
        "lengths": np.array([len(trajectory) for trajectory in trajectories]),
        "obs_lengths": np.array([len(trajectory.obs) for trajectory in trajectories]),
        "terminal": np.array([trajectory.terminal for trajectory in trajectories], bool),
        "stored_returns": [trajectory.stored_return for trajectory in trajectories],
    }
    additions: dict[str, Any] = {}
    if any(trajectory.next_obs is not None for trajectory in trajectories):
        next_obs = np.concatenate([trajectory.next_observations for trajectory in trajectories])
        additions["next_obs"] = next_obs.astype(tree["obs"].dtype)
    if trajectories[0].obs_parts is not None:
        additions["obs_parts"] = trajectories[0].obs_parts._asdict()
    archive.write(path, "demonstrations", VERSION if additions else 1, {**tree, **additions}, compress=compact)


def read(contents: Contents) -> tuple[list[Trajectory], str | None]:
    """The episodes, and the env's id."""
    tree = archive.unpack(contents, VERSION)
    obs, acts = _split(tree["obs"], tree["obs_lengths"]), _split(tree["acts"], tree["lengths"])
    nothing = [None] * len(acts)
    rews = nothing if tree["rews"] is None else _split(tree["rews"], tree["lengths"])
    next_obs = nothing
    if "next_obs" in tree:
        stored = _split(tree["next_obs"], tree["obs_lengths"] - 1)
        next_obs = [None if np.array_equal(later, now[1:]) else later for now, later in zip(obs, stored)]
    parts = tree.get("obs_parts")
    parts = parts and ObsParts(tuple(parts["names"]), tuple(parts["sizes"]), parts["is_ordered"])
    columns: Any = (obs, acts, rews, tree["terminal"].tolist(), tree.get("stored_returns", nothing), next_obs)
    trajectories = []
    for number in range(len(acts)):
        try:
            trajectories.append(Trajectory(*[column[number] for column in columns], obs_parts=parts))  # type: ignore[misc]
        except UserError as error:
            raise Refused(f"episode {number} is not valid: {error}") from None
    return trajectories, tree["env_id"]


def _split(array: np.ndarray, lengths: np.ndarray) -> list[Any]:
    if lengths.sum() != len(array):
        raise ValueError("the episodes' lengths do not add up")
    return np.split(array, np.cumsum(lengths)[:-1])
