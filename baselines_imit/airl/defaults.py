"""The imitation library's settings, whose generator is ppo2. They are the same for every type of env but MuJoCo."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import mlp

__all__ = ["classic_control", "mujoco"]


def classic_control() -> dict[str, Any]:
    return {
        "generator": "ppo2",
        "network": mlp(num_hidden=32, num_layers=2),
        "value_network": "shared",
        "nsteps": 2048,
        "nminibatches": 32,
        "noptepochs": 10,
        "lr": 3e-4,
        "d_batch_size": 512,
    }


def mujoco() -> dict[str, Any]:
    return {**classic_control(), "entropy_weight": 0.1}
