"""The settings of adversarial imitation, with the defaults of BGAIL's `learn`."""

from __future__ import annotations

import dataclasses
import math
import os
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.adversarial import expert_data, rewards
from baselines_imit.common.models import Network, make_network
from baselines_imit.core import mpi, spaces
from baselines_imit.core.env_api import env_id_of
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Env, Space
from baselines_imit.core.model_file import ModelFile
from baselines_imit.core.settings import Schedule, setting
from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.files import find_demonstrations, in_memory, read_demonstrations
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.training.settings import LearnerSettings

S = TypeVar("S", bound="AdversarialSettings")


@dataclass
class AdversarialSettings(LearnerSettings, Columns):
    imitates: ClassVar[bool] = True

    load_path: str | ModelFile | None = setting(None, "Evaluate this model instead of training.")

    expert_trajs_path: Any = setting(
        None,
        "A demonstration file or data set, or a folder with trajs_<task>.pkl. None: ./expert_trajs if it has the "
        "task's file, else the shipped demonstrations.",
        aliases=["expert_path"],
    )
    num_expert_trajs: int | None = setting(None, "Use the first this many episodes; None uses all.", at_least=1)
    data_subsample_freq: int = setting(1, "Keep every this-many-th step of each episode.", at_least=1)
    expert_sampling: str = setting(
        "trajectories",
        "Draw whole trajectories, pairs from a shuffled pool, or pairs with replacement.",
        choices=expert_data.SAMPLINGS,
    )

    reward_form: str | None = setting(
        None,
        "positive is -log(1 - D); negative is log D; logit is their sum; constant ignores the discriminator, as a "
        "control. None: negative on MountainCar, else positive.",
        choices=tuple(rewards.FORMS),
    )
    use_reward_logsumexp: bool = setting(False, "Combine the particles' rewards by log mean exp instead of the mean.")

    g_step: int = setting(1, "Policy updates in each iteration, each on a new batch.", at_least=1)
    d_step: int = setting(1, "Discriminator steps in each iteration, on the last batch.", at_least=1)
    d_split: bool = setting(False, "Split the batch among the d_step steps, instead of using it whole in each.")
    d_stepsize: Schedule = setting(3e-4, "Adam's step size for the discriminator.", at_least=0)
    num_particles: int = setting(5, "The number of discriminators.", at_least=1, at_most=256)
    use_svgd: bool = setting(True, "Move the particles together by SVGD, instead of each alone.")

    classifier_network: Network = setting("mlp", "The discriminator's network, such as 'mlp(num_hidden=100)'.")
    classifier_output_gain: float = setting(math.sqrt(2), "The scale of its last layer's first weights.", at_least=0)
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
        if self.use_classifier_logsumexp and (
            self.classifier_loss != "sum" or self.d_split or self.expert_sampling != "trajectories"
        ):
            raise UserError(
                "use_classifier_logsumexp combines whole episodes, so it needs classifier_loss=sum, d_split=False and "
                "expert_sampling=trajectories. Give those, as --preset=bgail-2018 does, or turn it off."
            )

    @property
    def demonstrations(self) -> Demonstrations:
        """The episodes in use, once `with_inputs` has read them."""
        assert isinstance(self.expert_trajs_path, Demonstrations)
        return self.expert_trajs_path

    def with_inputs(self: S, env: Env) -> S:
        """Also settles the settings that were left as None."""
        settings = super().with_inputs(env)
        if self.load_path is not None:
            return settings
        source, env_id = self.expert_trajs_path, env_id_of(env)
        if isinstance(source, Demonstrations):
            demonstrations = source
        elif source is None or isinstance(source, (str, os.PathLike)):
            path = None if source in ("", "None") else source
            demonstrations = mpi.world().from_root(lambda: read_demonstrations(find_demonstrations(path, env_id), self))
        else:
            demonstrations = in_memory(source)
        demonstrations.check_fits(env)
        wanted = self.num_expert_trajs or len(demonstrations)
        if wanted > len(demonstrations):
            raise UserError(
                f"num_expert_trajs is {wanted}, but {demonstrations} holds only {len(demonstrations)} episodes. "
                f"Give --num_expert_trajs={len(demonstrations)} or fewer, or record more."
            )
        demonstrations = dataclasses.replace(demonstrations, trajectories=demonstrations.trajectories[:wanted])
        clip_actions = self.classifier_clip_actions
        return dataclasses.replace(
            settings,
            expert_trajs_path=demonstrations,
            num_expert_trajs=wanted,
            reward_form=self.reward_form or rewards.default_form(env_id),
            classifier_clip_actions=_within(demonstrations, env.action_space) if clip_actions is None else clip_actions,
        )


def _within(demonstrations: Demonstrations, ac_space: Space) -> bool:
    if not spaces.is_box(ac_space):
        return False
    return all(np.all((ac_space.low <= it.acts) & (it.acts <= ac_space.high)) for it in demonstrations.trajectories)
