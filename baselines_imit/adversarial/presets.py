"""This project's settings for adversarial imitation, which the presets of gail, bgail and airl start from."""

from __future__ import annotations

import math
from typing import Any

from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.engine.presets import Situation

# Where a task needs other settings than the rest.
_TASKS: dict[str, dict[str, Any]] = {
    "Pendulum": {"gamma": 0.98},
    "MountainCar": {"gamma": 0.995, "lam": 0.98, "gradient_penalty": 0.01},
    "Walker2d": {"total_timesteps": 3_000_000},
    "HalfCheetah": {"total_timesteps": 3_000_000, "init_std": 0.5, "gradient_penalty": 0.5},
    "Ant": {"total_timesteps": 5_000_000, "init_std": 0.5},
}


def tuned(situation: Situation) -> dict[str, Any]:
    """Batches are divided among the ranks, so that their number hardly changes the learning."""
    images, small = situation.has_images, situation.env_type == "classic_control"
    batch = 1024 if images else 2048 if small else 8192
    return {
        "total_timesteps": 500_000 if small else 1_500_000,
        "policy_network": cnn_small() if images else mlp(num_hidden=64, num_layers=2),
        "normalize_observations": not images,
        "normalize_env_obs": small,  # the filter's least std, 0.1, is more than some of these tasks' ranges
        "clip_actions": True,
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "gamma": 0.99,
        "lam": 0.95,
        **_generator(situation, batch),
        "classifier_network": mlp(num_hidden=64, num_layers=2),
        "classifier_loss": "mean",
        "use_classifier_logsumexp": False,
        "classifier_clip_actions": True,
        "expert_sampling": "replacement",
        "d_split": True,
        "d_step": 4,
        "d_stepsize": 3e-3,
        "gradient_penalty": 0.1,
        **_TASKS.get(situation.task, {}),
    }


def _generator(situation: Situation, batch: int) -> dict[str, Any]:
    steps = situation.steps_per_rank(batch)
    if situation.generator == "ppo2":
        nsteps = 8 * math.ceil(steps / situation.num_env / 8)
        return {"nsteps": nsteps, "nminibatches": 8, "noptepochs": 8, "lr": "lambda f: 1e-4 + 7e-4 * f"}
    return {
        "timesteps_per_batch": steps,
        "whole_episodes": False,
        "pool_advantages": True,
        "max_kl": "lambda f: 0.001 + 0.02 * f",
        "cg_damping": 0.1,
        "vf_iters": 2,
        "vf_stepsize": 2e-3,
        "vf_batch_size": situation.share(max(batch // 8, 256) if not situation.has_images else 1024, at_least=16),
        **({"beta": 0.0} if situation.generator == "copos" else {}),
    }
