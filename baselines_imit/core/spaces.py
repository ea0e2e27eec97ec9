"""The observation and action spaces that learners support, and their form in files."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Space, spaces


def is_discrete(space: Space) -> bool:
    return isinstance(space, spaces.Discrete)


def check_supported(ob_space: Space, ac_space: Space) -> None:
    if not isinstance(ob_space, spaces.Box):
        raise UserError(f"Observations must be a Box, not {ob_space}. Wrap the env so that it gives one array.")
    vector = isinstance(ac_space, spaces.Box) and len(ac_space.shape) == 1
    if not vector and not (is_discrete(ac_space) and not getattr(ac_space, "start", 0)):
        raise UserError(f"Actions must be a flat Box or a Discrete from 0, not {ac_space}. Wrap the env to take one.")


def summary(space: Space) -> str:
    """Equal for two spaces exactly if one policy fits both."""
    return f"Discrete({space.n})" if is_discrete(space) else f"Box{tuple(space.shape)}"


def to_tree(space: Space) -> dict[str, Any]:
    if is_discrete(space):
        return {"kind": "Discrete", "n": int(space.n)}
    return {"kind": "Box", "low": space.low, "high": space.high}


def from_tree(tree: dict[str, Any]) -> Space:
    if tree["kind"] == "Discrete":
        return spaces.Discrete(tree["n"])
    low = np.asarray(tree["low"])
    return spaces.Box(low, np.asarray(tree["high"]), dtype=low.dtype)
