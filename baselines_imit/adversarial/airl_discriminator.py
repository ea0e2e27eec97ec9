"""The discriminator of AIRL (Fu, Luo and Levine 2018, arXiv:1710.11248), whose logit holds a reward."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from baselines_imit.adversarial.discriminator import Discriminator
from baselines_imit.adversarial.inputs import Inputs
from baselines_imit.adversarial.settings import DiscriminatorSettings
from baselines_imit.common.models import Network, make_network
from baselines_imit.common.tf_util import function
from baselines_imit.demos.pairs import Pairs
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.settings import setting, with_default
from baselines_imit.runtime.tf import Tensor, tf

IMITATIONS_NETWORK = "mlp(num_hidden=32, activation='relu', init='glorot')"


@dataclass
class AirlDiscriminatorSettings(DiscriminatorSettings):
    """The defaults are those of the imitation library."""

    reward_form: str | None = setting("logit", "AIRL has one form.", choices=("logit",))
    num_particles: int = with_default(DiscriminatorSettings, "num_particles", 1)
    use_svgd: bool = with_default(DiscriminatorSettings, "use_svgd", False)
    classifier_network: Network = setting(IMITATIONS_NETWORK, "The network of the reward g.")
    classifier_output_gain: float = with_default(DiscriminatorSettings, "classifier_output_gain", 1.0)
    classifier_loss: str = with_default(DiscriminatorSettings, "classifier_loss", "mean")
    use_classifier_logsumexp: bool = with_default(DiscriminatorSettings, "use_classifier_logsumexp", False)
    classifier_entcoeff: float = with_default(DiscriminatorSettings, "classifier_entcoeff", 0.0)

    shaped: bool = setting(True, "Learn a potential h beside g, so that g can be free of the dynamics.")
    potential_network: Network | None = setting(None, "The network of h. None: one like that of g.")
    discount_factor: float = setting(0.99, "The discount in the shaping term.", at_least=0, at_most=1)
    entropy_weight: float = setting(1.0, "The policy's reward is f - entropy_weight * log pi.", at_least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.potential_network
        self.potential_network = None if given is None else make_network(given)
        if self.use_reward_logsumexp:
            raise UserError("AIRL's reward is the mean over its particles. Leave use_reward_logsumexp out.")

    @property
    def looks_ahead(self) -> bool:
        return self.shaped or super().looks_ahead


class AirlDiscriminator(Discriminator):
    """D = exp(f) / (exp(f) + pi(a|s)), so that logit = f - log pi(a|s), with

        f(s, a, s') = g(s, a) + discount_factor * h(s') - h(s)     or, unshaped, f = g.

    After a done, h(s') is a learned constant. g is the reward that transfers; without `use_action` it is of s alone.
    """

    kind: ClassVar[str] = "airl"
    settings_class: ClassVar[Any] = AirlDiscriminatorSettings
    needs_log_probs: ClassVar[bool] = True

    def __init__(self, ob_space: Space, ac_space: Space, settings: Any) -> None:
        super().__init__(ob_space, ac_space, settings)
        fed = self._placeholders()
        self._logits = function(fed, self._of_all_particles(self.logit, fed))

    def build(self) -> None:
        super().build()
        self.parts.append(1)
        if self.settings.shaped:
            network = self.settings.potential_network or self.settings.classifier_network
            with tf.variable_scope("potential"):
                self.states = Inputs(self.ob_space, self.ac_space, self.settings, network, ["obs"])
            self.parts += [self.states, self.states, 1]

    def encode(self, pairs: Pairs) -> list[np.ndarray]:
        encoded = [*super().encode(pairs), pairs.log_probs[:, None].astype(np.float32)]
        if self.settings.shaped:
            after = pairs._replace(obs=pairs.next_obs)
            encoded += [self.states.encode(pairs), self.states.encode(after), pairs.dones[:, None].astype(np.float32)]
        return encoded

    def logit(self, *parts: Tensor) -> Tensor:
        x, choices, log_pi, *ahead = parts
        f = self.score(x, choices)
        if self.settings.shaped:
            (state, next_state, done), gamma = ahead, self.settings.discount_factor
            with tf.variable_scope("potential"):
                h, next_h = self.states.outputs(state, 1), self.states.outputs(next_state, 1)
                end_h = tf.get_variable("end", [], initializer=tf.zeros_initializer()) if gamma < 1 else 0.0
            f += (gamma * (done * end_h + (1 - done) * next_h) - h)[:, 0]
        return f - log_pi[:, 0]

    def reward(self, pairs: Pairs) -> np.ndarray:
        """f - entropy_weight * log pi."""
        return self.transferable_reward(pairs, shaped=True) - self.settings.entropy_weight * pairs.log_probs

    def transferable_reward(self, pairs: Pairs, shaped: bool = False) -> np.ndarray:
        """g, or f if `shaped`."""
        if shaped:
            values = self._logits(*self.encode(pairs._replace(log_probs=np.zeros(len(pairs.obs)))))
        else:
            values = self._scores(*Discriminator.encode(self, pairs))
        return values.mean(1, dtype=np.float64)
