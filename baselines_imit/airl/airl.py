"""Adversarial Inverse Reinforcement Learning (Fu, Luo and Levine 2018, arXiv:1710.11248).

The iteration is GAIL's, in adversarial/trainer.py. What differs is in adversarial/airl_discriminator.py.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from baselines_imit.adversarial.airl_discriminator import AirlDiscriminator, AirlDiscriminatorSettings
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.adversarial.trainer import AdversarialLearner
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Schedule, setting, with_default
from baselines_imit.trpo_mpi.settings import TrpoSettings


@dataclass
class AirlSettings(AirlDiscriminatorSettings, AdversarialSettings):
    expert_sampling: str = with_default(AdversarialSettings, "expert_sampling", "replacement")
    d_step: int = with_default(AdversarialSettings, "d_step", 4)
    d_split: bool = with_default(AdversarialSettings, "d_split", True)
    d_stepsize: Schedule = with_default(AdversarialSettings, "d_stepsize", 1e-3)
    discount_factor: Any = setting(None, "The discount in the shaping term. None: gamma.")
    save_path: str | None = setting(None, "A file for the last model.")

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.gamma if self.discount_factor in (None, "None") else self.discount_factor  # type: ignore[attr-defined]
        self.discount_factor = AirlDiscriminatorSettings(discount_factor=given).discount_factor

    @property
    def needs_actions(self) -> bool:
        """For log pi, even where the reward is of states alone."""
        return True


@dataclass
class Settings(AirlSettings, TrpoSettings):
    max_kl: Schedule = with_default(TrpoSettings, "max_kl", 0.01)


class AirlLearner(AdversarialLearner):
    discriminator_class = AirlDiscriminator


make_learner = AirlLearner.on


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of Settings."""
    return make_learner(env, Settings.from_kwargs(kwargs)).result()
