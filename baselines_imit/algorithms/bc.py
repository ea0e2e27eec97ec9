"""Behavioural cloning (Pomerleau 1991): fit the policy to the expert's state-action pairs, with no env step.

The loss and an epoch are in cloning.py, which the other learners that clone share.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.algorithms.cloning import (
    DEFAULT_MINIBATCHES,
    Cloner,
    CloningSettings,
    cloning_losses,
    count_epochs,
    pretrain,
)
from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.demos.pairs import thin
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.engine.loop import StoppedByCallback
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space

__all__ = ["PRESETS", "BcSettings", "CloningLearner"]
__all__ += ["DEFAULT_MINIBATCHES", "Cloner", "CloningSettings", "cloning_losses", "pretrain"]  # released here too

S = TypeVar("S", bound="BcSettings")


@dataclass
class BcSettings(CloningSettings):
    imitates: ClassVar[bool] = True
    needs_env: ClassVar[bool] = False

    total_timesteps: int = setting(
        0, "Stop once this many samples have been trained on.", at_least=0, aliases=["num_timesteps"], main=True
    )
    max_iters: int | None = setting(None, "Stop after this many epochs. None: bc_num_epochs.", at_least=0)  # type: ignore[assignment]
    save_interval: int = with_default(CloningSettings, "save_interval", 0)
    bc_lr: Schedule = setting(CloningSettings.bc_lr, "Adam's learning rate.", at_least=0, main=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_episodes or self.pretrained:
            raise UserError("bc runs no episodes and is its own pre-training. Leave max_episodes and pretrained out.")

    @property
    def clones(self) -> bool:
        return True

    def without_effect(self, action_space: Space) -> dict[str, str]:
        ignored = {"bc_num_epochs": "another limit is given"} if self.max_iters != self.bc_num_epochs else {}
        return {**super().without_effect(action_space), **ignored}

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if settings.max_iters is None:
            pairs = thin(settings.demonstrations.trajectories, None, self.data_subsample_freq)
            settings.max_iters = 0 if self.total_timesteps else count_epochs(settings, len(pairs.obs))
        return settings


class CloningLearner(Learner):
    """An iteration is an epoch. No env is stepped: `num_timesteps` counts the samples that were trained on."""

    Settings: ClassVar[Any] = BcSettings
    settings: BcSettings
    losses: np.ndarray  # [epochs, 2]: on the training and the validation set
    steps_are = "samples"

    def __init__(self, env: Env, settings: BcSettings) -> None:
        env = as_vec_env(settings.stand_in() if env is None else env)
        settings = settings.with_inputs(env)
        agent = Agent(env, settings)
        self.pairs = settings.expert_pairs(agent.venv.observation_space, agent.venv.action_space)
        self.cloner = Cloner(agent, settings, self.pairs.obs)
        super().__init__(agent, settings, self.cloner.samples_per_epoch)
        self.shared_parts.add(cloner=self.cloner, losses=Attribute(self, "losses"))

    @classmethod
    def learn(cls, *, env: Env = None, **kwargs: Any) -> Any:
        """With no env, the spaces come from the demonstrations."""
        return super().learn(env=env, **{"rescale_actions": env is None, **kwargs})

    def begin(self) -> None:
        self.cloner.scale_inputs()

    @property
    def fraction_left(self) -> float:
        return 0.0 if self.cloner.has_stalled else super().fraction_left

    def run_iteration(self) -> Metrics:
        with self.hooks.epoch() as on_step:

            def before_step(rows: np.ndarray) -> None:
                assert on_step is not None
                self.uncounted_steps += len(rows) * mpi.world().size
                on_step(self.pairs.obs[rows], self.pairs.acts[rows])
                if self.hooks.stopped:
                    raise StoppedByCallback

            row = self.cloner.epoch(self.pairs.acts, self.fraction_left, before_step if on_step else None)
        self.uncounted_steps = self.cloner.samples_per_epoch
        self.losses = np.vstack([self.losses.reshape(-1, 2), [row["bc_loss"], row.get("bc_holdout_loss", np.nan)]])
        return row

    def count(self) -> int:
        self.counted_steps, self.uncounted_steps = self.num_timesteps, 0
        return 0

    def finish(self) -> None:
        self.cloner.keep_best()

    def reset_counters(self) -> None:
        super().reset_counters()
        self.losses = np.zeros((0, 2))

    def loss_curves(self) -> dict[str, Any]:
        return {"learning_curve": ("epoch", f"cloning's loss ({self.settings.bc_loss})", self.losses.tolist())}

    def status(self) -> str:
        return f"epoch {self.iteration:,}"

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        return {**losses, "Epoch": self.iteration, "TimestepsSoFar": self.num_timesteps, "TimeElapsed": self.seconds}


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: the settings' own defaults."""
    return {"network": cnn_small() if situation.has_images else mlp(num_hidden=64, num_layers=2), "log_interval": 10}


def ho_ermon_2016(situation: Situation) -> dict[str, Any]:
    """The baseline of the GAIL paper. It validates so seldom that what it keeps is often overfitted or untrained."""
    minibatches, between_validations = {
        "CartPole": (1_000, 100),
        "MountainCar": (1_000, 100),
        "Acrobot": (1_000, 100),
        "Reacher": (10_000, 500),
    }.get(situation.task, (20_000, 1_000))
    return {
        "network": mlp(num_hidden=100, num_layers=2),
        "data_subsample_freq": situation.ho_ermon_subsampling,
        "total_timesteps": 128 * minibatches,
        "bc_lr": 1e-3,
        "bc_holdout": 0.3,
        "bc_epoch_length": between_validations,
        "bc_validate_first_step": True,
    }


def few_episodes(situation: Situation) -> dict[str, Any]:
    """This project's, for a few thousand steps: a wide network, a penalty on its weights, and noise on its inputs."""
    network = cnn_small() if situation.has_images else mlp(num_hidden=256, activation="relu")
    return {
        "network": network,
        "bc_l2": 3e-3,
        "bc_noise": 0.04,
        "bc_lr": "lambda f: 1e-3 * f",
        "bc_holdout": 0.0,
        "bc_num_epochs": 300,
        "log_interval": 10,
    }


def li_2022(situation: Situation) -> dict[str, Any]:
    """The regularised cloning of "Rethinking ValueDice". Its penalty is taken as 1e-3 * |weights|^2."""
    return {
        "network": mlp(num_hidden=256, activation="relu"),
        "total_timesteps": 256 * 100_000,
        "bc_loss": "squared_error",
        "bc_l2": 2e-3,
        "bc_lr": 1e-5,
        "bc_batch_size": 256,
        "bc_holdout": 0.0,
        "log_interval": 1000,
    }


PRESETS: dict[str, Preset] = {
    "tuned": tuned,
    "few-episodes": few_episodes,
    "ho-ermon-2016": ho_ermon_2016,
    "li-2022": li_2022,
}
CloningLearner.presets = PRESETS
