"""A preset is a named set of settings that the command line lays under those that were typed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, Dict

from baselines_imit import registry

__all__ = ["Preset", "Situation", "original", "plain"]


@dataclass(frozen=True)
class Situation:
    """What a preset may depend on."""

    alg: str
    env_type: str  # for an env of no known type, "atari" if it gives images and otherwise "mujoco"
    task: str  # such as "Hopper"
    ranks: int
    num_env: int
    generator: str | None = None  # of an adversarial learner, if one was named

    @property
    def has_images(self) -> bool:
        return self.env_type == "atari" and "-ram" not in self.task

    @property
    def ho_ermon_subsampling(self) -> int:
        """Ho and Ermon keep one step in this many."""
        return {"CartPole": 10, "MountainCar": 5, "Acrobot": 5, "Reacher": 1}.get(self.task, 20)

    ho_ermon_thinning = ho_ermon_subsampling  # its released name

    def by_env_type(self, **settings: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What the function for this type of env gives, or nothing if there is none."""
        return settings.get(self.env_type, dict)()

    def share(self, total: int, at_least: int) -> int:
        """A rank's part of a batch."""
        return max(at_least, math.ceil(total / self.ranks))

    def steps_per_rank(self, total: int) -> int:
        return self.num_env * math.ceil(self.share(total, at_least=128) / self.num_env)


Preset = Callable[[Situation], Dict[str, Any]]


def plain(situation: Situation) -> dict[str, Any]:
    """What baselines' run.py gave every learner: a network for the type of env, and a budget."""
    network = registry.get_default_network(situation.env_type)
    return {"network": network, "total_timesteps": 1_000_000, "save_interval": 1}


def original(situation: Situation) -> dict[str, Any]:
    """`plain`, and what the `defaults` module of a registered package has for this type of env."""
    return {**plain(situation), **registry.get_learn_function_defaults(situation.alg, situation.env_type)}
