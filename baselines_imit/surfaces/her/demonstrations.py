"""The demonstrations of baselines' her: an npz file of `obs`, with a dict for each step, `acs` and `info`."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import containers
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["read_episodes"]


def read_episodes(path: PathLike, count: int, steps: int, info_keys: Sequence[str]) -> list[dict[str, np.ndarray]]:
    """The first `steps` steps of `count` episodes, each as a batch [1, steps, size]. `o` and `ag` have one row more."""
    with containers.opened(user_path(path), "her's demonstrations") as contents:
        observations, actions, infos = (contents.tree[key][:count] for key in ("obs", "acs", "info"))
    if len(actions) < count:
        raise UserError(f"{path} has {len(actions)} episodes, but num_demo is {count}. Lower num_demo.")
    episodes = []
    for obs, acts, info in zip(observations, actions, infos):
        if len(acts) < steps or len(obs) <= steps:
            raise UserError(f"An episode in {path} has fewer than the {steps} steps of the env's. Record whole ones.")
        columns = {
            "o": [it["observation"] for it in obs[: steps + 1]],
            "ag": [it["achieved_goal"] for it in obs[: steps + 1]],
            "g": [it["desired_goal"] for it in obs[:steps]],
            "u": list(acts[:steps]),
            **{f"info_{key}": [it[key] for it in info[:steps]] for key in info_keys},
        }
        episodes.append({key: np.array(rows, float).reshape(1, len(rows), -1) for key, rows in columns.items()})
    return episodes
