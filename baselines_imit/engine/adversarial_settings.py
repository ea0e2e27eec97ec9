"""The settings of the adversarial round, and how a generator's and a discriminator's own settings join them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Mapping, TypeVar

from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.discriminator import expert_data, optimizers
from baselines_imit.engine.discriminator.settings import DiscriminatorSettings
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import Schedule, Settings, copy_of, own_fields, setting, with_default

__all__ = ["AdversarialSettings", "RoundSettings"]

S = TypeVar("S", bound="AdversarialSettings")


@dataclass
class RoundSettings(Settings):
    heading: ClassVar[str] = "The adversarial round"

    expert_sampling: str = setting(
        "trajectories",
        "Draw whole trajectories, state-action pairs from a shuffled pool, or pairs with replacement.",
        choices=expert_data.SAMPLINGS,
    )
    g_step: int = setting(1, "Policy updates in each iteration, each on a new batch.", at_least=1)
    d_step: int = setting(1, "Discriminator steps in each iteration.", at_least=1, aliases=["n_disc_updates_per_round"])
    d_split: bool = setting(False, "Split the last batch among the d_step steps, instead of using it whole in each.")
    d_batch_size: int | None = setting(
        None,
        "Instead, draw this many samples of the policy and of the expert for each step, on each rank.",
        at_least=1,
        aliases=["expert_batch_size"],
    )
    gen_replay_buffer_capacity: int | None = setting(
        None,
        "Draw the policy's samples from this many of its latest steps, on each rank, not from the last batch.",
        at_least=1,
    )
    d_stepsize: Schedule = setting(3e-4, "The discriminator's learning rate.", at_least=0, main=True)
    d_optimizer: Any = setting("adam", f"The discriminator's optimiser: {', '.join(optimizers.NAMES)}.")
    d_optimizer_kwargs: dict | None = setting(None, """Its keywords, such as '{"beta1": 0.5}'.""")
    absorbing_states: bool = setting(
        False,
        "Reward what follows a termination, by how much more often the expert's episodes terminate than the policy's. "
        "The sign of the reward then favours neither long episodes nor short ones.",
    )
    debug_use_ground_truth: bool = setting(False, "Train the policy on the env's own reward, to test the rest.")

    def __post_init__(self) -> None:
        super().__post_init__()
        optimizers.check(self.d_optimizer)

    @property
    def draws_whole_episodes(self) -> bool:
        return self.expert_sampling == "trajectories" and not self.d_split and not self.d_batch_size


@dataclass
class AdversarialSettings(RoundSettings, DiscriminatorSettings, DemonstrationSettings):
    """A run's settings are these, its discriminator's and its generator's: `AdversarialLearner.settings_class`."""

    imitates: ClassVar[bool] = True
    generates: ClassVar[bool] = False
    learner_class: ClassVar[Any] = None  # of the class that has the settings of all three

    generator: str | None = setting(
        None,
        "The learner that updates the policy, by its name or as module:Class. Its own settings apply.",
        main=True,
    )
    discriminator: str | None = setting(
        None, "A discriminator of your own, as module:Class. Its own settings apply. None: the learner's."
    )

    # These are the round's, whatever the generator makes of them when it trains alone.
    total_timesteps: int = with_default(DemonstrationSettings, "total_timesteps", 0)
    save_interval: int = with_default(DemonstrationSettings, "save_interval", 1)
    log_interval: int = with_default(DemonstrationSettings, "log_interval", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        has_whole_episodes = self.draws_whole_episodes and not self.gen_replay_buffer_capacity
        if self.needs_whole_episodes and not (has_whole_episodes and self.classifier_loss == "sum"):
            raise UserError(
                "use_classifier_logsumexp combines whole episodes, so it needs classifier_loss=sum, d_split=False, "
                "expert_sampling=trajectories, and no d_batch_size or replay buffer. Give those, as "
                "--preset=bgail-2018 does, or turn it off."
            )
        if getattr(self, "reward_fn", None) is not None:
            raise UserError("This learner learns its own reward. Train on a saved one with another, such as ppo2.")

    @classmethod
    def class_for(cls: type[S], values: Mapping[str, Any]) -> type[S]:
        """With the settings of the generator and the discriminator that `values` name, and those that `cls` added."""
        if cls.learner_class is None:
            return cls
        named = {name: values.get(name, getattr(cls, name)) for name in ("generator", "discriminator")}
        wanted = cls.learner_class.settings_class(named)
        if issubclass(cls, wanted):
            return cls
        composed = next(it for it in cls.__mro__ if "learner_class" in vars(it))
        left_behind = set(own_fields(composed)) - set(own_fields(wanted))
        subclasses = reversed(cls.__mro__[: cls.__mro__.index(composed)])
        added = {name: field for subclass in subclasses for name, field in own_fields(subclass).items()}
        fields = [copy_of(field) for name, field in added.items() if name not in left_behind]
        return dataclasses.make_dataclass(cls.__name__, fields, bases=(wanted,)) if fields else wanted

    @property
    def needs_actions(self) -> bool:
        return self.use_action

    def budget_spent(self, iterations: int, steps: int, num_env: int) -> int:
        return steps

    def check_budget(self, num_env: int) -> None:
        """Any budget gives at least one round."""

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if self.num_particles == 1:
            reasons.update(dict.fromkeys(["use_svgd", "use_reward_logsumexp"], "there is one particle"))
        if self.d_batch_size:
            reasons["d_split"] = "d_batch_size says how each step's batch is drawn"
        if not self.classifier_standardize_states:
            names = ["classifier_standardize_actions", "classifier_clip"]
            reasons.update(dict.fromkeys(names, "classifier_standardize_states is off"))
        if not spaces.is_box(action_space):
            reasons["classifier_standardize_actions"] = "the actions are not continuous"
        if "sil_lr" in reasons:
            reasons["sil_lr"] += ", and the discriminator's is d_stepsize"
        return reasons

    def with_inputs(self: S, env: Env) -> S:
        """Also settles the settings that were left as None."""
        settings = super().with_inputs(env)
        if self.only_evaluates:
            return settings
        batch = self.batch_size(getattr(env, "num_envs", 1))
        if self.d_split and not self.d_batch_size and self.d_step > batch > 0:
            raise UserError(
                f"A batch of {batch} steps cannot be split among d_step={self.d_step} steps. Lower d_step, or raise "
                "the batch."
            )
        return dataclasses.replace(settings, **settings.settled_for(env, settings.demonstrations))
