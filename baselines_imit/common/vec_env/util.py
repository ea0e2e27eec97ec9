"""Observations as dicts of arrays. One that is a plain array has the key None."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from baselines_imit.runtime.gym import Space

__all__ = ["copy_obs_dict", "dict_to_obs", "obs_space_info", "obs_to_dict"]


def copy_obs_dict(obs: Mapping[Any, np.ndarray]) -> dict[Any, np.ndarray]:
    return {key: np.copy(part) for key, part in obs.items()}


def dict_to_obs(obs_dict: Mapping[Any, np.ndarray]) -> Any:
    return obs_dict[None] if list(obs_dict) == [None] else obs_dict


def obs_to_dict(obs: Any) -> dict[Any, np.ndarray]:
    return obs if isinstance(obs, dict) else {None: obs}


def obs_space_info(obs_space: Space) -> tuple[list[Any], dict[Any, Any], dict[Any, Any]]:
    """The keys, and each key's shape and dtype. A Tuple's keys are its indices."""
    parts = getattr(obs_space, "spaces", {None: obs_space})
    by_key = parts if isinstance(parts, Mapping) else dict(enumerate(parts))
    shapes = {key: part.shape for key, part in by_key.items()}
    return list(by_key), shapes, {key: part.dtype for key, part in by_key.items()}
