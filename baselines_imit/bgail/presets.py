"""The presets of `--alg=gail` and `--alg=bgail`. The first is the default."""

from __future__ import annotations

import math
from typing import Any

from baselines_imit import registry
from baselines_imit.adversarial import presets as adversarial
from baselines_imit.common.models import mlp
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.runtime.errors import UserError


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    particles = {"num_particles": 5, "use_svgd": True} if situation.alg == "bgail" else {}
    return {**adversarial.tuned(situation), **particles}


def bgail_2018(situation: Situation) -> dict[str, Any]:
    """wsjeon/BGAIL. Types of env that it lacked get its MuJoCo settings."""
    if situation.generator == "ppo2":
        raise UserError("The originals' presets are for a trust-region generator. With ppo2, use --preset=tuned.")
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
    iterations, batch = {
        "CartPole": (300, 5_000),
        "MountainCar": (300, 5_000),
        "Acrobot": (300, 5_000),
        "Reacher": (200, 50_000),
        "Humanoid": (1500, 50_000),
    }.get(situation.task, (500, 50_000))
    return {
        **bgail_2018(situation),
        "max_iters": iterations,
        "timesteps_per_batch": math.ceil(batch / situation.ranks),
        "num_expert_trajs": None,
        "data_subsample_freq": situation.ho_ermon_thinning,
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
