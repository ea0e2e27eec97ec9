"""BGAIL's `trajs_<task>.pkl`: a list of dicts with `ob` [T, obs], `ac` [T, act] and `rew` [T]."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.core import unpickle
from baselines_imit.core.errors import UserError


def read(path: Path) -> list[dict[str, Any]]:
    """Each episode's arguments to Trajectory."""
    episodes = unpickle.load(path, "demonstrations")
    try:
        if isinstance(episodes, list):
            return [_episode(**episode) for episode in episodes]
    except (TypeError, ValueError):
        pass
    raise UserError(
        f"{path} does not hold demonstrations in a format that this version reads: BGAIL's pickle is a list of "
        "dicts with the arrays 'ob', 'ac' and 'rew'. See docs/files.md."
    )


def _episode(ob: Any, ac: Any, rew: Any = None, **_: Any) -> dict[str, Any]:
    arrays = {name: np.asarray(it) for name, it in dict(obs=ob, acts=ac, rews=rew).items() if it is not None}
    if arrays["acts"].dtype.kind in "iu" and arrays["acts"].shape[1:] == (1,):
        arrays["acts"] = arrays["acts"][:, 0]
    if len({len(array) for array in arrays.values()}) > 1 or not len(arrays["acts"]):
        return arrays
    # BGAIL's converter pads short episodes with rows of zeros.
    filled = np.any([array.reshape(len(array), -1).astype(bool).any(1) for array in arrays.values()], axis=0)
    length = len(np.trim_zeros(filled, "b"))
    return {name: array[:length] for name, array in arrays.items()}
