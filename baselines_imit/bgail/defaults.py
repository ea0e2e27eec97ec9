"""wsjeon/BGAIL's settings for each type of env. Those ending in _gail are for plain GAIL."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import mlp

__all__ = ["classic_control", "classic_control_gail", "mujoco", "mujoco_gail"]

_ONE_PARTICLE = {"num_particles": 1, "use_svgd": False}


def mujoco() -> dict[str, Any]:
    return {
        "max_iters": 4001,
        "timesteps_per_batch": 1000,
        "num_expert_trajs": 25,
        "policy_network": mlp(num_hidden=100, num_layers=2),
        "observation_dependent_var": True,
        "normalize_observations": True,
        "gamma": 0.995,
        "lam": 0.97,
        "max_kl": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "entcoeff": 0.0,
        "vf_stepsize": 1e-3,
        "vf_iters": 5,
        "classifier_network": mlp(num_hidden=100, num_layers=2),
        "g_step": 1,
        "d_step": 5,
        "d_stepsize": 0.01,
        "classifier_entcoeff": 1e-3,
        "num_particles": 5,
        "use_svgd": True,
        "use_classifier_logsumexp": False,
        "use_reward_logsumexp": False,
    }


def mujoco_gail() -> dict[str, Any]:
    return {**mujoco(), **_ONE_PARTICLE}


def classic_control() -> dict[str, Any]:
    return {**mujoco(), "max_iters": 2001, "timesteps_per_batch": 200, "num_expert_trajs": 16}


def classic_control_gail() -> dict[str, Any]:
    return {**classic_control(), **_ONE_PARTICLE, "observation_dependent_var": False}
