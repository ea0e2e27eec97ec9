"""Writes demonstrations for old code: the npz layouts of baselines' GAIL and of stable-baselines, and a pickle."""

from __future__ import annotations

import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Sequence

import numpy as np

from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import atomic_write

ROLLOUTS_VERSION = 1


def _columns(trajectories: Sequence[Trajectory]) -> tuple[list[np.ndarray], ...]:
    """Neither layout has a last observation, and both need rewards: unknown ones become zeros."""
    if any(it.next_obs is not None for it in trajectories):
        raise UserError("These steps do not follow one another, which that layout cannot say. Use --to baselines_imit.")
    obs = [it.obs[: len(it)] for it in trajectories]
    acts = [it.acts.reshape(len(it), -1) for it in trajectories]
    return obs, acts, [np.zeros(len(it)) if it.rews is None else it.rews for it in trajectories]


def _returns(trajectories: Sequence[Trajectory]) -> np.ndarray:
    return np.array([it.episode_return or 0.0 for it in trajectories])


def write_stable_baselines(path: Path, trajectories: Sequence[Trajectory]) -> None:
    obs, actions, rewards = map(np.concatenate, _columns(trajectories))
    starts = np.concatenate([np.arange(len(it)) == 0 for it in trajectories])
    _write(
        path, obs=obs, actions=actions, rewards=rewards, episode_returns=_returns(trajectories), episode_starts=starts
    )


def write_baselines(path: Path, trajectories: Sequence[Trajectory]) -> None:
    """Episodes of unequal length become arrays of objects, as baselines' own did."""

    def by_episode(arrays: list[np.ndarray]) -> np.ndarray:
        if len(set(map(len, arrays))) == 1:
            return np.array(arrays)
        objects = np.empty(len(arrays), object)
        for index, array in enumerate(arrays):
            objects[index] = array
        return objects

    obs, acs, rews = map(by_episode, _columns(trajectories))
    _write(path, obs=obs, acs=acs, rews=rews, ep_rets=_returns(trajectories))


def write_rollouts(path: Path, trajectories: Sequence[Trajectory]) -> None:
    """A list of objects with the attributes of the imitation library's trajectories."""
    episodes = [
        SimpleNamespace(
            obs=it.obs,
            acts=it.acts,
            infos=None,
            rews=it.rews,
            terminal=it.terminal,
            ep_ret=it.stored_return,
            version=ROLLOUTS_VERSION,
        )
        for it in trajectories
    ]
    with atomic_write(path) as file:
        file.write(_pickled(episodes))


def _pickled(value: Any) -> bytes:
    """In a form that NumPy 1 loads too."""
    return pickle.dumps(value, 3).replace(b"cnumpy._core.multiarray\n", b"cnumpy.core.multiarray\n")


def _write(path: Path, **arrays: Any) -> None:
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if not array.dtype.hasobject:
                    np.save(member, array)
                    continue
                np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(array))
                member.write(_pickled(array))
