"""Soft Q Imitation Learning (Reddy, Dragan and Levine 2020, arXiv:1905.11108).

SAC on minibatches that are half the expert's steps, with the reward 1, and half the policy's own, with the reward 0.
Nothing else is learned, and the env's rewards are only counted, for the log.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from baselines_imit.algorithms import sac
from baselines_imit.common.models import mlp
from baselines_imit.engine.collector import Batch
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.replay import Columns
from baselines_imit.engine.settings import setting
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

__all__ = ["PRESETS", "Sqil", "SqilSettings"]


@dataclass
class SqilSettings(sac.SacSettings, DemonstrationSettings):
    heading: ClassVar[str] = "SQIL"
    imitates: ClassVar[bool] = True
    generates: ClassVar[bool] = False

    expert_fraction: float = setting(0.5, "The part of a minibatch that is the expert's.", above=0, at_most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reward_fn is not None:
            raise UserError("sqil's rewards are 1 and 0. To train on a saved reward use sac.")
        if self.expert_rows == 0:
            raise UserError(
                f"A minibatch of {self.minibatch_size} would hold none of the expert's steps. Raise minibatch_size or "
                "expert_fraction."
            )

    @property
    def expert_rows(self) -> int:
        return round(self.expert_fraction * self.minibatch_size)


class Sqil(sac.Sac):
    Settings: ClassVar[Any] = SqilSettings

    def __init__(self, env: Env, settings: SqilSettings) -> None:
        super().__init__(env, settings)
        venv, timeouts_end = self.agent.venv, not self.settings.bootstrap_timeouts
        self.expert = self.settings.expert_pairs(
            venv.observation_space, venv.action_space, with_next=True, timeouts_end=timeouts_end
        )

    def store(self, batch: Batch) -> None:
        super().store(dataclasses.replace(batch, rewards=np.zeros_like(batch.rewards, np.float32)))

    def note_rewards(self, batch: Batch) -> None:
        """The rewards 1 and 0 are never normalised."""

    def rewards(self, drawn: Columns) -> np.ndarray:
        return drawn["rewards"]

    def draw(self, batches: int) -> Columns:
        """The expert's steps take the place of the first rows of each minibatch."""
        drawn, size = super().draw(batches), self.settings.minibatch_size
        places = np.flatnonzero(np.arange(batches * size) % size < self.settings.expert_rows)
        expert = self.expert.take(self.rng.integers(len(self.expert.obs), size=len(places)))
        theirs = {"obs": expert.obs, "acts": expert.acts, "next_obs": expert.next_obs, "terminated": expert.dones}
        for name, values in {**theirs, "rewards": 1, "truncated": False}.items():
            drawn[name][places] = values
        return drawn


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. With SAC's own settings, the critics diverge on HalfCheetah."""
    values = {
        **SqilSettings.tuned(situation),
        "total_timesteps": 50_000,
        "save_interval": 10,
        "normalize_observations": not situation.has_images,
    }
    if situation.env_type == "classic_control" or situation.has_images:
        return values
    critics = mlp(num_hidden=64, activation="relu", layer_norm=True)
    return {**values, "value_network": critics, "gamma": 0.9, "ent_coef": 0.01, "ent_coef_lr": 0.0}


def reddy_2020(situation: Situation) -> dict[str, Any]:
    """The paper's recipe for continuous actions: SAC as it was published."""
    return sac.haarnoja_2018(situation)


PRESETS: dict[str, Preset] = {"tuned": tuned, "reddy-2020": reddy_2020}
Sqil.presets = PRESETS
