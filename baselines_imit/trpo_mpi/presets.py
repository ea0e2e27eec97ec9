"""The presets of `--alg=trpo_mpi`. The first is the default."""

from __future__ import annotations

from typing import Any

from baselines_imit import registry
from baselines_imit.training.presets import Preset, Situation


def baselines(situation: Situation) -> dict[str, Any]:
    return {
        "network": registry.get_default_network(situation.env_type),
        "total_timesteps": 1_000_000,
        **registry.get_learn_function_defaults(situation.alg, situation.env_type),
    }


PRESETS: dict[str, Preset] = {"baselines": baselines}
