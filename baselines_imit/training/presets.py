"""A preset is a named set of settings that the command line lays under those that were typed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Dict


@dataclass(frozen=True)
class Situation:
    """What a preset may depend on."""

    alg: str
    env_type: str  # for an env of no known type, "atari" if it gives images and otherwise "mujoco"
    task: str  # such as "Hopper"
    ranks: int
    num_env: int


Preset = Callable[[Situation], Dict[str, Any]]
