"""The settings of the COPOS/SIL fork of baselines, for each type of env."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import mlp
from baselines_imit.trpo_mpi.defaults import atari

__all__ = ["atari", "classic_control", "gym_locomotion_envs", "mujoco", "robotics", "sparse_mujoco"]


def mujoco() -> dict[str, Any]:
    return {
        "network": mlp(num_hidden=32, num_layers=2),
        "normalize_observations": True,
        "timesteps_per_batch": 2048,
        "gamma": 0.99,
        "lam": 0.98,
        "epsilon": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "entcoeff": 0.0,
        "vf_stepsize": 1e-3,
        "vf_iters": 5,
    }


def classic_control() -> dict[str, Any]:
    return {**mujoco(), "timesteps_per_batch": 1024}


def sparse_mujoco() -> dict[str, Any]:
    return {**classic_control(), "entcoeff": 1.0}


robotics = gym_locomotion_envs = classic_control
