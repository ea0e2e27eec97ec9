"""The settings of every off-policy learner, and of those with an actor and critics."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, Iterable, Mapping, TypeVar

import numpy as np

from baselines_imit.common.models import Network, cnn_small, make_network, mlp
from baselines_imit.engine.presets import Situation
from baselines_imit.engine.settings import TrainingSettings
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import Schedule, setting, with_default

__all__ = ["OffPolicyActorCriticSettings", "OffPolicySettings", "shared_among_ranks"]

S = TypeVar("S", bound="OffPolicySettings")
A = TypeVar("A", bound="OffPolicyActorCriticSettings")


@dataclass
class OffPolicySettings(TrainingSettings):
    heading: ClassVar[str] = "Replay"

    gamma: float = setting(0.99, "The discount.", at_least=0, at_most=1, main=True)
    bootstrap_timeouts: bool = setting(True, "At a truncation, use the last state's value instead of 0.")
    buffer_size: int = setting(1_000_000, "The steps that each rank's replay buffer holds.", at_least=1, main=True)
    minibatch_size: int = setting(
        256, "The steps drawn for a gradient step, on each rank.", at_least=1, aliases=["batch_size"], main=True
    )
    learning_starts: int = setting(
        1000, "Env steps, summed over ranks, before the first gradient step.", at_least=0, main=True
    )
    train_freq: int = setting(50, "Steps of each env between two runs of gradient steps.", at_least=1, main=True)
    gradient_steps: int | None = setting(
        None, "Gradient steps in each run. None: one for each env step of a rank.", at_least=0, main=True
    )
    timesteps_per_batch: int = setting(
        1000, "Env steps of a rank in an iteration, which is the unit of logging and saving.", at_least=1
    )

    # (obs, acts, next_obs, dones) to rewards, all [N, ...] and raw: what is learned from, in place of the env's.
    reward_fn: Callable[..., np.ndarray] | None = field(default=None, repr=False)
    # If positive, a termination leads to an absorbing state, and this many steps that stay in it are stored.
    absorbing_rows: int = field(default=0, repr=False)

    @classmethod
    def from_kwargs(cls: type[S], kwargs: Mapping[str, Any], also_known: Iterable[str] = ()) -> S:
        """The network's keywords apply to this learner's own default network."""
        return super().from_kwargs({"network": cls.default_values()["network"], **cls.canonical(kwargs)}, also_known)

    def batch_size(self, num_env: int) -> int:
        return num_env * math.ceil(self.timesteps_per_batch / num_env)

    def gradient_steps_after(self, steps: int, num_env: int) -> int:
        """After `steps` of each env. An iteration's last rollout may be shorter than train_freq."""
        if self.gradient_steps is None:
            return steps * num_env
        return math.ceil(self.gradient_steps * steps / self.train_freq)


@dataclass
class OffPolicyActorCriticSettings(OffPolicySettings):
    heading: ClassVar[str] = "Actor and critics"
    generates: ClassVar[bool] = True
    stochastic_actor: ClassVar[bool] = False  # only a stochastic one can take Discrete actions
    critics: ClassVar[int] = 2

    network: Network = with_default(OffPolicySettings, "network", "mlp(num_hidden=256, activation='relu')")
    value_network: Network | str = setting("copy", "The critics' network; 'copy' for one like the policy's.")
    actor_lr: Schedule = setting(3e-4, "The actor's learning rate.", at_least=0, main=True)
    critic_lr: Schedule = setting(3e-4, "The critics' learning rate.", at_least=0, main=True)
    tau: float = setting(0.005, "The fraction of the way that a target network moves in a step.", at_least=0, at_most=1)
    clip_norm: float | None = setting(None, "Clip each variable's gradient to this norm.", above=0)
    rescale_actions: bool = setting(True, "Accepted as the on-policy learners take it. Box actions always are.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.value_network != "copy":
            self.value_network = make_network(self.value_network)

    @classmethod
    def tuned(cls, situation: Situation) -> dict[str, Any]:
        """What this project's presets share: small networks with large steps, which suit one CPU core."""
        images = situation.has_images
        return {
            "network": cnn_small() if images else mlp(num_hidden=64, activation="relu"),
            "normalize_env_ret": False,
            "actor_lr": 3e-4 if images else 1e-3,
            "critic_lr": 3e-4 if images else 1e-3,
            "tau": 0.01,
            **shared_among_ranks(situation, minibatch_size=128, buffer_size=50_000 if images else 1_000_000),
        }

    @classmethod
    def tuned_alone(cls, situation: Situation) -> dict[str, Any]:
        """The whole preset `tuned` of a learner that trains on the env's rewards."""
        budget = 50_000 if situation.env_type == "classic_control" else 1_000_000
        for_task = {"gamma": 0.98, "learning_starts": 5000} if situation.task == "HalfCheetah" else {}
        return {"total_timesteps": budget, "save_interval": 10, **cls.tuned(situation), **for_task}

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        """Its part of an adversarial learner's preset `tuned`. The discriminator is trained on the replay buffer."""
        values = cls.tuned(situation)
        return {
            **values,
            "total_timesteps": 50_000 if situation.env_type == "classic_control" else 300_000,
            "timesteps_per_batch": 5 * values["train_freq"] * situation.num_env,
            "save_interval": 40,
            "log_interval": 4,
            "d_split": False,
            "d_batch_size": situation.share(128, at_least=16),
            "d_step": 10,
            "gradient_penalty": 1.0,
            "actor_lr": f"lambda f: {values['actor_lr']} * min(1, 0.1 + 3 * f)",  # so that the last model is steady
        }

    def head(self) -> dict[str, Any]:
        return {"value_network": self.value_network, "observation_dependent_var": self.stochastic_actor}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        return {
            **super().without_effect(action_space),
            "rescale_actions": "this learner always rescales Box actions",
            "entropy_weight": "an off-policy generator explores by its own settings",  # a discriminator's
        }

    def check_architecture(self, model: ModelFile) -> None:
        is_stochastic = model.head.get("observation_dependent_var") is True
        if spaces.is_box(model.action_space) and not (model.squashed and is_stochastic == self.stochastic_actor):
            kind = "a Gaussian" if self.stochastic_actor else "a deterministic action"
            raise UserError(
                f"This learner's policy is the tanh of {kind}, and that of the model {model} is not. Train it with its "
                "own learner, or add --transfer_weights to load the layers that fit."
            )
        # The heads agree, and `load` leaves out critics that do not fit, so only the policy's network remains.
        super().check_architecture(ModelFile(**{**vars(model), "head": self.head()}))

    def with_inputs(self: A, env: Env) -> A:
        self._check_actions(env.action_space)
        return super().with_inputs(env)

    def _check_actions(self, space: Space) -> None:
        if spaces.is_box(space):
            is_bounded = np.maximum(np.abs(space.low), np.abs(space.high)) < 1e30
            if not np.all(is_bounded & (space.low < space.high)):
                raise UserError(
                    f"This learner stretches its actions to their bounds, so each needs finite ones with low below "
                    f"high, unlike {space}. Declare such bounds in the env, or use ppo2."
                )
        elif not (self.stochastic_actor and spaces.is_discrete(space)):
            kinds = "Box or Discrete" if self.stochastic_actor else "Box"
            raise UserError(f"This learner needs {kinds} actions, not {space}. sac takes Discrete ones, and ppo2 any.")


def shared_among_ranks(
    situation: Situation, minibatch_size: int, buffer_size: int = 1_000_000, period: int = 50
) -> dict[str, Any]:
    """One gradient step for each env step, in runs of about `period`, however many ranks and envs there are."""
    envs = situation.ranks * situation.num_env
    train_freq = math.ceil(period / envs)
    return {
        "train_freq": train_freq,
        "gradient_steps": None if situation.ranks == 1 else train_freq * envs,
        "timesteps_per_batch": train_freq * situation.num_env * math.ceil(1000 / (train_freq * envs)),
        "minibatch_size": situation.share(minibatch_size, at_least=16),
        "buffer_size": situation.share(buffer_size, at_least=1),
    }
