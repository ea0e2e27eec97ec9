"""The presets of `--alg=copos`. The first is the default."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import mlp
from baselines_imit.engine.presets import Preset, Situation, original


def copos_2019(situation: Situation) -> dict[str, Any]:
    """The fork's launchers, which leave the scaling to the policy's own filter."""
    return {**original(situation), "normalize_env_obs": False, "normalize_env_ret": False}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. Batches are divided among the ranks. Atari keeps the fork's settings."""
    if situation.env_type == "atari":
        return copos_2019(situation)
    return {
        **copos_2019(situation),
        "network": mlp(num_hidden=64, num_layers=2),
        "normalize_observations": True,
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "timesteps_per_batch": situation.steps_per_rank(4096),
        "gamma": 0.995,
        "lam": 0.97,
        "epsilon": "lambda f: 0.002 + 0.03 * f",
        "vf_batch_size": situation.share(128, at_least=16),
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "copos-2019": copos_2019}
