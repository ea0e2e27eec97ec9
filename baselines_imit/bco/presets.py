"""The presets of `--alg=bco`. The first is the default."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.engine.presets import Preset, Situation


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: BCO(9), with an inverse model that is trained for longer and forgets no steps."""
    images = {"network": cnn_small(), "bco_inv_network": cnn_small()} if situation.has_images else {}
    return {
        "network": mlp(num_hidden=64, num_layers=2),
        "max_iters": 10,
        "bco_expl_steps": 10_000,
        "bco_alpha_size": 2_000,
        "bco_keep_steps": True,
        "bco_inv_epochs": 20,
        "bco_inv_batch_size": 128,
        "bco_inv_eval_holdout": 0.1,
        "bc_num_epochs": 50,
        **images,
    }


def rl_toolkit(situation: Situation) -> dict[str, Any]:
    """rl-toolkit's: BCO(0), with one epoch for each network."""
    cloning = {"bc_loss": "squared_error", "bc_lr": 1e-3, "bc_num_epochs": 1, "bc_holdout": 0.0, "bc_state_norm": False}
    images = {"network": cnn_small(), "bco_inv_network": cnn_small()} if situation.has_images else {}
    return {**cloning, **images}


PRESETS: dict[str, Preset] = {"tuned": tuned, "rl-toolkit": rl_toolkit}
