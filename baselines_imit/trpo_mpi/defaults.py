"""openai/baselines' settings for each type of env."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import cnn_small, mlp

__all__ = ["atari", "mujoco"]


def mujoco() -> dict[str, Any]:
    return {
        "network": mlp(num_hidden=32, num_layers=2),
        "normalize_observations": True,
        "timesteps_per_batch": 1024,
        "gamma": 0.99,
        "lam": 0.98,
        "max_kl": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "vf_stepsize": 1e-3,
        "vf_iters": 5,
    }


def atari() -> dict[str, Any]:
    return {
        "network": cnn_small(),
        "timesteps_per_batch": 512,
        "gamma": 0.98,
        "lam": 1.0,
        "max_kl": 0.001,
        "cg_iters": 10,
        "cg_damping": 1e-3,
        "entcoeff": 0.0,
        "vf_stepsize": 1e-4,
        "vf_iters": 3,
    }
