"""The settings of adversarial imitation, with the defaults of BGAIL's `learn`."""

from __future__ import annotations

import dataclasses
import functools
import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Mapping, TypeVar, cast

import numpy as np

from baselines_imit import registry
from baselines_imit.adversarial import expert_data, optimizers, rewards
from baselines_imit.common.models import Network, make_network
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import Schedule, Settings, convert, setting

S = TypeVar("S", bound="AdversarialSettings")

GENERATORS = ("trpo_mpi", "ppo2", "copos")


@dataclass
class DiscriminatorSettings(Settings):
    """What a saved reward needs to be built again."""

    reward_form: str | None = setting(
        None,
        "positive is -log(1 - D); negative is log D; logit is their sum; constant ignores the discriminator, as a "
        "control. None: negative on MountainCar, else positive.",
        choices=tuple(rewards.FORMS),
    )
    use_reward_logsumexp: bool = setting(False, "Combine the particles' rewards by log mean exp instead of the mean.")
    num_particles: int = setting(5, "The number of discriminators.", at_least=1, at_most=256)
    use_svgd: bool = setting(True, "Move the particles together by SVGD, instead of each alone.")

    use_state: bool = setting(True, "The discriminator sees the observation.")
    use_action: bool = setting(True, "It sees the action. Without, GAIL can learn from demonstrations that have none.")
    use_next_state: bool = setting(False, "It sees the next observation.")
    use_done: bool = setting(False, "It sees whether the episode has ended.")

    classifier_network: Network = setting(
        "mlp", "The discriminator's network, such as 'mlp(num_hidden=100)', or cnn_small for images."
    )
    classifier_output_gain: float = setting(math.sqrt(2), "The scale of its last layer's first weights.", at_least=0)
    classifier_standardize_states: bool = setting(True, "Standardise its inputs by running statistics.")
    classifier_standardize_actions: bool = setting(True, "Standardise Box actions along with the observations.")
    classifier_clip: float | None = setting(5.0, "Clip standardised inputs to this; None does not clip.", above=0)
    classifier_clip_actions: bool | None = setting(
        None,
        "Clip Box actions to their bounds before the discriminator sees them. None: if the expert's are all within "
        "bounds, since the policy's unclipped ones would then give it away.",
    )
    classifier_loss: str = setting(
        "sum", "Add up each side's log-likelihoods, or average them.", choices=("sum", "mean")
    )
    use_classifier_logsumexp: bool = setting(True, "With the sum: combine a side's episodes by log-sum-exp instead.")
    classifier_entcoeff: float = setting(
        1e-3, "The weight of the discriminator's entropy.", at_least=0, aliases=["adversary_entcoeff"]
    )
    gradient_penalty: float = setting(
        0.0, "The weight of the logit's squared input gradient, at mixtures of policy and expert pairs.", at_least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.classifier_network = make_network(self.classifier_network)
        if not (self.use_state or self.use_action or self.use_next_state):
            raise UserError("The discriminator would see nothing. Turn on use_state, use_action or use_next_state.")

    @property
    def looks_ahead(self) -> bool:
        """Whether the discriminator needs next observations and dones."""
        return self.use_next_state or self.use_done


@dataclass
class AdversarialSettings(DemonstrationSettings, DiscriminatorSettings):
    imitates: ClassVar[bool] = True

    generator: str = setting(
        "trpo_mpi", "The learner that updates the policy. Its own settings apply.", choices=GENERATORS
    )
    expert_sampling: str = setting(
        "trajectories",
        "Draw whole trajectories, pairs from a shuffled pool, or pairs with replacement.",
        choices=expert_data.SAMPLINGS,
    )
    g_step: int = setting(1, "Policy updates in each iteration, each on a new batch.", at_least=1)
    d_step: int = setting(1, "Discriminator steps in each iteration.", at_least=1, aliases=["n_disc_updates_per_round"])
    d_split: bool = setting(False, "Split the last batch among the d_step steps, instead of using it whole in each.")
    d_batch_size: int | None = setting(
        None,
        "Instead, draw this many pairs of each side for each step, on each rank.",
        at_least=1,
        aliases=["expert_batch_size"],
    )
    gen_replay_buffer_capacity: int | None = setting(
        None,
        "Draw the policy's pairs from this many of its latest steps, on each rank, not the last batch.",
        at_least=1,
    )
    d_stepsize: Schedule = setting(3e-4, "The discriminator's step size.", at_least=0)
    d_optimizer: Any = setting("adam", f"The discriminator's optimiser: {', '.join(optimizers.NAMES)}.")
    d_optimizer_kwargs: dict | None = setting(None, """Its keywords, such as '{"beta1": 0.5}'.""")
    absorbing_states: bool = setting(
        False,
        "Pay for what follows the end of an episode, by how much more often the expert's end than the policy's. The "
        "sign of the reward then favours neither long episodes nor short ones.",
    )
    debug_use_ground_truth: bool = setting(False, "Train the policy on the env's own reward, to test the rest.")

    def __post_init__(self) -> None:
        super().__post_init__()
        optimizers.check(self.d_optimizer)
        draws_pairs = self.d_split or self.d_batch_size or self.gen_replay_buffer_capacity
        if self.use_classifier_logsumexp and (
            self.classifier_loss != "sum" or draws_pairs or self.expert_sampling != "trajectories"
        ):
            raise UserError(
                "use_classifier_logsumexp combines whole episodes, so it needs classifier_loss=sum, d_split=False, "
                "expert_sampling=trajectories, and no d_batch_size or replay buffer. Give those, as "
                "--preset=bgail-2018 does, or turn it off."
            )
        if getattr(self, "reward_fn", None) is not None:
            raise UserError("This learner learns its own reward. To train on a saved one use trpo_mpi, ppo2 or copos.")

    @classmethod
    def class_for(cls: type[S], values: Mapping[str, Any]) -> type[S]:
        """A learner's class has trpo_mpi's settings. For another generator, that one's take their place."""
        declared = next(it for it in dataclasses.fields(cls) if it.name == "generator")
        name = convert(declared, values.get("generator", declared.default))
        return cls if name == declared.default else _with_generator(cast(Any, cls), name)

    @property
    def needs_actions(self) -> bool:
        return self.use_action

    def with_inputs(self: S, env: Env) -> S:
        """Also settles the settings that were left as None."""
        settings = super().with_inputs(env)
        if self.only_evaluates:
            return settings
        batch = self.batch_size(getattr(env, "num_envs", 1)) if self.d_split and not self.d_batch_size else 0
        if self.d_step > batch > 0:
            raise UserError(
                f"A batch of {batch} steps cannot be split among d_step={self.d_step} steps. Lower d_step, or raise "
                "the batch."
            )
        clip_actions = self.classifier_clip_actions
        if clip_actions is None:
            clip_actions = _within(settings.demonstrations, env.action_space)
        form = self.reward_form or rewards.default_form(env_id_of(env))
        return dataclasses.replace(settings, reward_form=form, classifier_clip_actions=clip_actions)


@functools.lru_cache(maxsize=None)
def _with_generator(cls: Any, name: str) -> Any:
    generator = registry.get_alg_module(name).Settings
    base = next(it for it in cls.__mro__ if not issubclass(it, registry.get_alg_module("trpo_mpi").Settings))
    ours = {it.name for it in dataclasses.fields(base)}
    fields = [
        (it.name, it.type, field(default=name if it.name == "generator" else it.default, metadata=it.metadata))
        for it in dataclasses.fields(cls)
        if it.name in ours
    ]
    return dataclasses.make_dataclass(cls.__name__, fields, bases=(base, generator))


def _within(demonstrations: Demonstrations, ac_space: Space) -> bool:
    if not spaces.is_box(ac_space) or not demonstrations.has_actions:
        return False
    return all(np.all((ac_space.low <= it.acts) & (it.acts <= ac_space.high)) for it in demonstrations.trajectories)
