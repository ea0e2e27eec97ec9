"""Generative Adversarial Imitation Learning (Ho and Ermon 2016, arXiv:1606.03476).

D(s, a) = sigmoid(logit) is the probability that a state-action pair is the expert's. (The paper's D is 1 minus that.)
The discriminator maximises

    E_policy[log(1 - D)] + E_expert[log D] + classifier_entcoeff * entropy of D

and the policy takes TRPO steps on the reward -log(1 - D). The round that alternates them is in engine/adversarial.py.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, ClassVar

import numpy as np

from baselines_imit import logger, registry
from baselines_imit.algorithms.ppo import PpoSettings
from baselines_imit.algorithms.trpo import TrpoSettings
from baselines_imit.common.models import Network, cnn_small, mlp
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine import advice
from baselines_imit.engine.adversarial import AdversarialLearner
from baselines_imit.engine.adversarial_settings import AdversarialSettings
from baselines_imit.engine.discriminator.base import BaseDiscriminator, Scored, mean_entropy
from baselines_imit.engine.discriminator.settings import DiscriminatorSettings
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import setting, with_default
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.imports import find_user_object
from baselines_imit.runtime.tasks import task_name
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["FORMS", "PRESETS", "Discriminator", "Gail", "GailSettings", "Scored"]

# Rewards, as functions of the logit.

LARGEST_REWARD = -math.log(1e-8)  # baselines and BGAIL clip probabilities at 1e-8


def positive(logits: np.ndarray) -> np.ndarray:
    """-log(1 - D). Every step is rewarded, which favours long episodes."""
    return np.minimum(np.logaddexp(0, logits), LARGEST_REWARD)


def negative(logits: np.ndarray) -> np.ndarray:
    """log D. Every step costs, which favours short episodes."""
    return -positive(-logits)


def logit(logits: np.ndarray) -> np.ndarray:
    """log D - log(1 - D), of either sign."""
    return positive(logits) + negative(logits)


def constant(logits: np.ndarray) -> np.ndarray:
    """-log(1 - D) at D = 1/2, whatever the pair: the control that shows what survival alone earns."""
    return np.full_like(logits, math.log(2))


FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "positive": positive,
    "negative": negative,
    "logit": logit,
    "constant": constant,
}


def find_form(name: str) -> Callable[[np.ndarray], np.ndarray]:
    if name in FORMS:
        return FORMS[name]
    if ":" not in name:
        raise UserError(f"reward_form must be one of {', '.join(FORMS)}, or module:function, not {name!r}.")
    return find_user_object(name)


def default_form(env_id: str | None) -> str:
    return "negative" if env_id is not None and task_name(env_id) == "MountainCar" else "positive"


# The discriminator.


class Discriminator(BaseDiscriminator):
    kind: ClassVar[str] = "gail"

    @dataclass
    class Settings(DiscriminatorSettings):
        reward_form: str | None = setting(
            None,
            "positive is -log(1 - D); negative is log D; logit is their sum; constant ignores the discriminator, as a "
            "control; module:function is your own, of the logits. None: negative on MountainCar, else positive.",
            main=True,
        )
        classifier_entcoeff: float = setting(
            1e-3, "The weight of the discriminator's entropy.", at_least=0, aliases=["adversary_entcoeff"]
        )
        use_classifier_logsumexp: bool = setting(
            True, "With classifier_loss=sum: combine a batch's episodes by log-sum-exp instead."
        )

        def __post_init__(self) -> None:
            super().__post_init__()
            find_form(self.reward_form or "positive")

        @property
        def needs_whole_episodes(self) -> bool:
            return self.use_classifier_logsumexp

        def settled_for(self, env: Env, demonstrations: Demonstrations) -> dict[str, Any]:
            reward_form = self.reward_form or default_form(env_id_of(env))
            return {**super().settled_for(env, demonstrations), "reward_form": reward_form}

    def objective(self, policy: Scored, expert: Scored) -> Tensor:
        log_not_d = -tf.nn.softplus(policy.logits)  # log(1 - D)
        log_d = -tf.nn.softplus(-expert.logits)
        policy_term = self.log_likelihood(log_not_d, policy.episodes)
        expert_term = self.log_likelihood(log_d, expert.episodes)
        entropy_bonus = self.settings.classifier_entcoeff * mean_entropy(policy, expert)
        return policy_term + expert_term + entropy_bonus

    def log_likelihood(self, log_probs: Tensor, episodes: Tensor) -> Tensor:
        """[N, particles] to [particles]: over the samples, or as in BGAIL the log-sum-exp of the episodes' sums."""
        if not self.settings.use_classifier_logsumexp:
            return self.over_samples(log_probs)
        labels, index = tf.unique(episodes)
        by_episode = tf.unsorted_segment_sum(log_probs, index, tf.size(labels))
        return tf.reduce_logsumexp(by_episode, 0)

    def reward_from(self, logits: np.ndarray) -> np.ndarray:
        return find_form(self.settings.reward_form or "positive")(logits)


# The learner. Its defaults, and the meaning of its paths, are those of wsjeon/BGAIL's `learn`.


@dataclass
class GailSettings(AdversarialSettings):
    save_path_is_folder: ClassVar[bool] = True

    generator: str | None = with_default(AdversarialSettings, "generator", "trpo_mpi")
    load_path: str | ModelFile | None = setting(None, "Evaluate this model instead of training.")
    save_path: str | None = setting(
        None, "The folder for the models; on the command line, for the logs too unless log_path is given."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checkpoint_dir = self.checkpoint_dir or self.save_path


@dataclass
class TrpoAsGenerator(TrpoSettings):
    whole_episodes: bool = with_default(TrpoSettings, "whole_episodes", True)
    vf_batch_size: int = with_default(TrpoSettings, "vf_batch_size", 1000)


@dataclass
class PpoAsGenerator(PpoSettings):
    value_network: Network | str = with_default(PpoSettings, "value_network", "copy")


class Gail(AdversarialLearner):
    Settings: ClassVar[Any] = GailSettings
    discriminator_class: ClassVar[Any] = Discriminator
    generator_settings: ClassVar[dict[str, Any]] = {"trpo_mpi": TrpoAsGenerator, "ppo2": PpoAsGenerator}

    def announce(self) -> None:
        super().announce()
        logits, form = np.array([[-1.0, 0.5]]), getattr(self.settings, "reward_form", None)
        if form is not None and not np.allclose(self.discriminator.reward_from(logits), find_form(form)(logits)):
            reason = f"{type(self.discriminator).__name__} has a reward of its own"
            advice.check_effects(self.settings.chosen, {"reward_form": reason})

    @classmethod
    def learn(cls, *, env: Env, **kwargs: Any) -> Any:
        """With `load_path` nothing is trained: the model runs for `max_iters` episodes, logging EpRew and EpLen."""
        settings = cls.settings_from(kwargs)
        if not settings.only_evaluates:
            return cls.create(env, settings).result()
        model = registry.get_generator_module(settings.generator).make_learner(env, settings)
        policy, episodes_left = model.agent.actor(), settings.max_iters or settings.max_episodes
        while episodes_left > 0:
            for episode in model.collector.collect(policy, deterministic=True).episodes[:episodes_left]:
                logger.logkvs({"EpRew": episode.true_return, "EpLen": episode.length})
                logger.dumpkvs()
                episodes_left -= 1
        return model


# Presets. The first is the default.

_TUNED_FOR_TASK: dict[str, dict[str, Any]] = {  # with an on-policy generator
    "Pendulum": {"gamma": 0.98},
    "MountainCar": {"gamma": 0.995, "lam": 0.98, "gradient_penalty": 0.01},
    "Walker2d": {"total_timesteps": 3_000_000},
    "HalfCheetah": {"total_timesteps": 3_000_000, "init_std": 0.5, "gradient_penalty": 0.5},
    "Ant": {"total_timesteps": 5_000_000, "init_std": 0.5},
}


def _generator_of(situation: Situation) -> Any:
    """Its Settings class."""
    return registry.get_generator_module(situation.generator or "trpo_mpi").Settings


def tuned(situation: Situation, large_batch: int = 8192) -> dict[str, Any]:
    """This project's. Batches are divided among the ranks, so that their number hardly changes the learning."""
    images, small = situation.has_images, situation.env_type == "classic_control"
    generator = _generator_of(situation)
    batch = 1024 if images else 2048 if small else large_batch
    return {
        "total_timesteps": 500_000 if small else 1_500_000,
        "policy_network": cnn_small() if images else mlp(num_hidden=64, num_layers=2),
        "normalize_observations": not images,
        "normalize_env_obs": small,  # the policy's own least std, 0.1, is more than some of these tasks' ranges
        "normalize_env_ret": True,
        "clip_actions": True,
        "classifier_network": mlp(num_hidden=64, num_layers=2),
        "classifier_loss": "mean",
        "use_classifier_logsumexp": False,
        "classifier_clip_actions": True,
        "expert_sampling": "replacement",
        "d_split": True,
        "d_step": 4,
        "d_stepsize": 3e-3,
        "gradient_penalty": 0.1,
        **generator.tuned_as_generator(situation, batch),
        **(_TUNED_FOR_TASK.get(situation.task, {}) if generator.has_setting("lam") else {}),
    }


def fast(situation: Situation) -> dict[str, Any]:
    """For the least wall time: eight envs in all, and on MuJoCo cloning first, smaller batches and fewer steps."""
    if not _generator_of(situation).has_setting("lam"):
        raise UserError(f"The preset fast is for an on-policy generator. With {situation.generator}, use tuned.")
    settings = {**tuned(situation, large_batch=2048), "num_env": situation.share(8, at_least=1), "num_eval": 10}
    if situation.env_type != "mujoco":
        return settings
    return {
        **settings,
        "total_timesteps": settings["total_timesteps"] // 6,
        "pretrained": True,
        "bc_noise": 0.1,
        "pretrain_std": 0.2,
        "pretrain_warmup": 4,
    }


def bgail_mujoco() -> dict[str, Any]:
    """wsjeon/BGAIL's settings for plain GAIL."""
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
        "num_particles": 1,
        "use_svgd": False,
        "use_classifier_logsumexp": False,
        "use_reward_logsumexp": False,
    }


def bgail_classic_control() -> dict[str, Any]:
    smaller = {"max_iters": 2001, "timesteps_per_batch": 200, "num_expert_trajs": 16}
    return {**bgail_mujoco(), **smaller, "observation_dependent_var": False}


def bgail_2018(situation: Situation) -> dict[str, Any]:
    """wsjeon/BGAIL. Types of env that it lacked get its MuJoCo settings."""
    if not _generator_of(situation).has_setting("max_kl"):
        raise UserError(
            f"The papers' presets are for a trust-region generator. With {situation.generator}, use --preset=tuned."
        )
    is_classic = situation.env_type.startswith("classic_control")
    return {**(bgail_classic_control() if is_classic else bgail_mujoco()), "clip_actions": False}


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
        "data_subsample_freq": situation.ho_ermon_subsampling,
        "observation_dependent_var": False,
        "vf_batch_size": math.ceil(batch / 50 / situation.ranks),
        "reward_form": "negative" if situation.task in ("MountainCar", "Acrobot") else "positive",
        "classifier_output_gain": 0.0,
        "classifier_clip": None,
        "classifier_loss": "mean",
        "expert_sampling": "replacement",
        "d_step": 1,
    }


def openai_imitation(situation: Situation) -> dict[str, Any]:
    """ho-ermon-2016 with the value function and the first weights of the paper's code."""
    if situation.generator not in (None, "trpo_gae"):
        raise UserError("The preset openai-imitation is for trpo_gae. With another generator, use ho-ermon-2016.")
    return {
        **ho_ermon_2016(situation),
        "generator": "trpo_gae",
        "whole_episodes": True,
        "policy_network": mlp(num_hidden=100, num_layers=2, init="glorot"),
        "classifier_network": mlp(num_hidden=100, num_layers=2, init="glorot"),
    }


PRESETS: dict[str, Preset] = {
    "tuned": tuned,
    "fast": fast,
    "bgail-2018": bgail_2018,
    "baselines-gail": baselines_gail,
    "ho-ermon-2016": ho_ermon_2016,
    "openai-imitation": openai_imitation,
}
Gail.presets = PRESETS
