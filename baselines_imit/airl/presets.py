"""The presets of `--alg=airl`. The first is the default."""

from __future__ import annotations

import math
from typing import Any

from baselines_imit.adversarial import presets as adversarial
from baselines_imit.adversarial.inputs import quadratic
from baselines_imit.airl import defaults
from baselines_imit.common.models import cnn_small
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.runtime.errors import UserError


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    values = {**adversarial.tuned(situation), "entropy_weight": 0.1, "gradient_penalty": 0.1}
    if situation.env_type == "classic_control":  # the replay buffer keeps the reward from forgetting early policies
        values.update(entropy_weight=0.5, gen_replay_buffer_capacity=situation.share(500_000, at_least=1))
    if situation.task == "HalfCheetah":
        values["total_timesteps"] = 4_000_000
    images = {"classifier_network": cnn_small(), "gradient_penalty": 0.0} if situation.has_images else {}
    return {**values, "absorbing_states": True, **images}


def state_only(situation: Situation) -> dict[str, Any]:
    """For a reward that transfers. g is linear in the state and its squares: a network would fit the expert's path."""
    values = tuned(situation)
    simple = {"classifier_network": quadratic(), "potential_network": values["classifier_network"]}
    return {
        **values,
        **simple,
        "d_stepsize": "lambda f: 3e-3 * f",
        "use_action": False,
        "gradient_penalty": 1.0,
        "d_step": 8,
    }


def imitation(situation: Situation) -> dict[str, Any]:
    """The script of the imitation library, whose batch of 2048 steps is over all envs."""
    if situation.generator not in (None, "ppo2"):
        raise UserError("The preset imitation is for ppo2. With another generator, use --preset=tuned.")
    is_mujoco = situation.env_type == "mujoco" and situation.task != "Reacher"
    return {
        **(defaults.mujoco() if is_mujoco else defaults.classic_control()),
        "nsteps": 32 * math.ceil(2048 / 32 / situation.num_env),
        "total_timesteps": 1_000_000,
        "normalize_env_obs": True,
        "normalize_env_ret": True,
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "state-only": state_only, "imitation": imitation}
