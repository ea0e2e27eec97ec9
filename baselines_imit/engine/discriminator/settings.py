"""The settings that every discriminator has."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from baselines_imit.common.models import Network, make_network
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Settings, setting

__all__ = ["DiscriminatorSettings"]


@dataclass
class DiscriminatorSettings(Settings):
    """A saved reward stores these, to build the discriminator again."""

    heading: ClassVar[str] = "Discriminator"

    num_particles: int = setting(1, "The number of discriminators in the ensemble.", at_least=1, at_most=256)
    use_svgd: bool = setting(False, "Move the particles together by SVGD, instead of each alone.")
    use_reward_logsumexp: bool = setting(False, "Combine the particles' rewards by log mean exp instead of the mean.")

    use_state: bool = setting(True, "The discriminator sees the observation.")
    use_action: bool = setting(True, "It sees the action. Without it, the demonstrations need none.")
    use_next_state: bool = setting(False, "It sees the next observation.")
    use_done: bool = setting(False, "It sees whether the episode has ended.")

    classifier_network: Network = setting(
        "mlp", "The discriminator's network, such as 'mlp(num_hidden=100)', or cnn_small for images.", main=True
    )
    classifier_output_gain: float = setting(math.sqrt(2), "The scale of its last layer's first weights.", at_least=0)
    classifier_standardize_states: bool = setting(True, "Normalise its inputs by running statistics.")
    classifier_standardize_actions: bool = setting(True, "Normalise Box actions along with the observations.")
    classifier_clip: float | None = setting(5.0, "Clip normalised inputs to this; None does not clip.", above=0)
    classifier_clip_actions: bool | None = setting(
        None,
        "Clip Box actions to their bounds before the discriminator sees them. None: if the expert's are all within "
        "bounds, since the policy's unclipped ones would then give it away.",
    )
    classifier_loss: str = setting(
        "sum", "Add up the loss and the gradient penalty over a batch, or average them.", choices=("sum", "mean")
    )
    gradient_penalty: float = setting(
        0.0,
        "The weight of the logit's squared input gradient, at interpolations of expert and policy samples.",
        at_least=0,
        main=True,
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

    @property
    def needs_whole_episodes(self) -> bool:
        """Whether the objective combines the samples of an episode."""
        return False

    def settled_for(self, env: Env, demonstrations: Demonstrations) -> dict[str, Any]:
        """Values for the settings that were left as None."""
        if self.classifier_clip_actions is not None:
            return {}
        space = env.action_space
        if not spaces.is_box(space) or not demonstrations.has_actions:
            return {"classifier_clip_actions": False}
        in_bounds = [np.all((space.low <= it.acts) & (it.acts <= space.high)) for it in demonstrations.trajectories]
        return {"classifier_clip_actions": all(in_bounds)}
