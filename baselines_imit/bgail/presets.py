"""The presets of `--alg=gail` and `--alg=bgail`. The first is the default."""

from __future__ import annotations

import math
from typing import Any

from baselines_imit import registry
from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.training.presets import Preset, Situation


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. Batches are divided among the ranks, so that their number hardly changes the learning."""
    images = situation.env_type == "atari" and "-ram" not in situation.task
    return {
        **bgail_2018(situation),
        "max_iters": 0,
        "total_timesteps": 1_500_000,
        "timesteps_per_batch": situation.steps_per_rank(1024 if images else 8192),
        "whole_episodes": False,
        "num_expert_trajs": None,
        "policy_network": cnn_small() if images else mlp(num_hidden=64, num_layers=2),
        "normalize_observations": not images,
        "observation_dependent_var": False,
        "clip_actions": True,
        "normalize_env_ret": True,
        "bootstrap_timeouts": True,
        "pool_advantages": True,
        "gamma": 0.99,
        "lam": 0.95,
        "max_kl": "lambda f: 0.001 + 0.02 * f",
        "vf_iters": 2,
        "vf_stepsize": 2e-3,
        "vf_batch_size": situation.share(1024, at_least=16),
        "classifier_network": mlp(num_hidden=64, num_layers=2),
        "classifier_loss": "mean",
        "classifier_clip_actions": True,
        "expert_sampling": "replacement",
        "d_split": True,
        "d_step": 4,
        "d_stepsize": 3e-3,
        "gradient_penalty": 0.1,
    }


def bgail_2018(situation: Situation) -> dict[str, Any]:
    """wsjeon/BGAIL. Types of env that it lacked get its MuJoCo settings."""
    env_type = "classic_control" if situation.env_type.startswith("classic_control") else "mujoco"
    return {**registry.get_learn_function_defaults(situation.alg, env_type), "clip_actions": False}


def baselines_gail(situation: Situation) -> dict[str, Any]:
    """openai/baselines' gail.run_mujoco, whose 5e6 steps counted one batch in three."""
    return {
        **bgail_2018(situation),
        "max_iters": 0,
        "total_timesteps": 15_000_000,
        "timesteps_per_batch": 1024,
        "whole_episodes": False,
        "num_expert_trajs": None,
        "policy_network": mlp(num_hidden=100, num_layers=2, init="normc"),
        "observation_dependent_var": False,
        "vf_batch_size": 128,
        "classifier_network": mlp(num_hidden=100, num_layers=2, init="glorot"),
        "classifier_output_gain": 1.0,
        "classifier_standardize_actions": False,
        "classifier_clip": None,
        "classifier_loss": "mean",
        "expert_sampling": "pairs",
        "g_step": 3,
        "d_split": True,
        "d_step": 1,
        "d_stepsize": 3e-4,
    }


def ho_ermon_2016(situation: Situation) -> dict[str, Any]:
    """The GAIL paper, whose batch is over all ranks. docs/differences.md says how its value fit differs."""
    iterations, batch, keep_every = {
        "CartPole": (300, 5_000, 10),
        "MountainCar": (300, 5_000, 5),
        "Acrobot": (300, 5_000, 5),
        "Reacher": (200, 50_000, 1),
        "Humanoid": (1500, 50_000, 20),
    }.get(situation.task, (500, 50_000, 20))
    return {
        **bgail_2018(situation),
        "max_iters": iterations,
        "timesteps_per_batch": math.ceil(batch / situation.ranks),
        "num_expert_trajs": None,
        "data_subsample_freq": keep_every,
        "observation_dependent_var": False,
        "vf_batch_size": math.ceil(batch / 50 / situation.ranks),
        "reward_form": "negative" if situation.task in ("MountainCar", "Acrobot") else "positive",
        "classifier_output_gain": 0.0,
        "classifier_clip": None,
        "classifier_loss": "mean",
        "expert_sampling": "replacement",
        "d_step": 1,
    }


PRESETS: dict[str, Preset] = {
    "tuned": tuned,
    "bgail-2018": bgail_2018,
    "baselines-gail": baselines_gail,
    "ho-ermon-2016": ho_ermon_2016,
}
