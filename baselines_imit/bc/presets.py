"""The presets of `--alg=bc`. The first is the default."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.engine.presets import Preset, Situation


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: the settings' own defaults."""
    return {"network": cnn_small() if situation.has_images else mlp(num_hidden=64, num_layers=2), "log_interval": 10}


def ho_ermon_2016(situation: Situation) -> dict[str, Any]:
    """The baseline of the GAIL paper."""
    classic = situation.task in ("CartPole", "MountainCar", "Acrobot")
    minibatches = 1_001 if classic else 10_001 if situation.task == "Reacher" else 20_001
    return {
        "network": mlp(num_hidden=100, num_layers=2),
        "data_subsample_freq": situation.ho_ermon_thinning,
        "total_timesteps": 128 * minibatches,
        "bc_lr": 1e-3,
        "bc_holdout": 0.3,
        "log_interval": 100,
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "ho-ermon-2016": ho_ermon_2016}
