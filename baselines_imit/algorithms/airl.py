"""Adversarial Inverse Reinforcement Learning (Fu, Luo and Levine 2018, arXiv:1710.11248).

The round and the objective are GAIL's, with a discriminator whose logit holds a reward:

    D = exp(f) / (exp(f) + pi(a|s)),   so that   logit = f - log pi(a|s)
    f(s, a, s') = g(s, a) + discount_factor * h(s') - h(s)     or, unshaped, f = g

After a done, h(s') is a learned constant. The policy's reward is f - entropy_weight * log pi. g is the reward that
transfers; without `use_action` it is of s alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from baselines_imit.algorithms import gail
from baselines_imit.algorithms.trpo import TrpoSettings
from baselines_imit.common.models import Network, cnn_small, make_network, mlp
from baselines_imit.common.tf_util import function
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.adversarial import AdversarialLearner
from baselines_imit.engine.adversarial_settings import AdversarialSettings
from baselines_imit.engine.discriminator.inputs import Inputs, quadratic
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "AirlDiscriminator", "AirlLearner", "AirlSettings"]

IMITATIONS_NETWORK = "mlp(num_hidden=32, activation='relu', init='glorot')"

# The discriminator. Its defaults are those of the imitation library.


@dataclass
class AirlDiscriminatorSettings(gail.Discriminator.Settings):
    reward_form: str | None = setting("logit", "AIRL has one form.", choices=("logit",))
    classifier_network: Network = setting(IMITATIONS_NETWORK, "The network of the reward g.", main=True)
    classifier_output_gain: float = with_default(gail.Discriminator.Settings, "classifier_output_gain", 1.0)
    classifier_loss: str = with_default(gail.Discriminator.Settings, "classifier_loss", "mean")
    use_classifier_logsumexp: bool = with_default(gail.Discriminator.Settings, "use_classifier_logsumexp", False)
    classifier_entcoeff: float = with_default(gail.Discriminator.Settings, "classifier_entcoeff", 0.0)

    shaped: bool = setting(True, "Learn a potential h beside g, so that g can be free of the dynamics.")
    potential_network: Network | None = setting(None, "The network of h. None: one like that of g.")
    discount_factor: float = setting(0.99, "The discount in the shaping term.", at_least=0, at_most=1)
    entropy_weight: float = setting(1.0, "The policy's reward is f - entropy_weight * log pi.", at_least=0, main=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.potential_network is not None:
            self.potential_network = make_network(self.potential_network)
        if self.use_reward_logsumexp:
            raise UserError("AIRL's reward is the mean over its particles. Leave use_reward_logsumexp out.")

    @property
    def looks_ahead(self) -> bool:
        return self.shaped or super().looks_ahead


class AirlDiscriminator(gail.Discriminator):
    Settings: ClassVar[Any] = AirlDiscriminatorSettings
    kind: ClassVar[str] = "airl"
    needs_log_probs: ClassVar[bool] = True

    def __init__(self, ob_space: Space, ac_space: Space, settings: Any) -> None:
        super().__init__(ob_space, ac_space, settings)
        rows = self.placeholders()
        self._logits = function(rows, self.of_all_particles(self.logit, rows))

    def build(self) -> None:
        """After the inputs of g come log pi and, for shaping, s, s' and the done."""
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
            state = self.states.encode(pairs)
            next_state = self.states.encode(pairs._replace(obs=pairs.next_obs))
            encoded += [state, next_state, pairs.dones[:, None].astype(np.float32)]
        return encoded

    def logit(self, *parts: Tensor) -> Tensor:
        x, choices, log_pi, *transition = parts
        g = self.score(x, choices)
        f = g + self.shaping(*transition) if self.settings.shaped else g
        return f - log_pi[:, 0]

    def shaping(self, state: Tensor, next_state: Tensor, done: Tensor) -> Tensor:
        """discount_factor * h(s') - h(s), [N]."""
        gamma = self.settings.discount_factor
        with tf.variable_scope("potential"):
            h = self.states.outputs(state, 1)
            next_h = self.states.outputs(next_state, 1)
            end_h = tf.get_variable("end", [], initializer=tf.zeros_initializer()) if gamma < 1 else 0.0
        h_after = done * end_h + (1 - done) * next_h
        return (gamma * h_after - h)[:, 0]

    def reward(self, pairs: Pairs) -> np.ndarray:
        f = self.transferable_reward(pairs, shaped=True)
        return f - self.settings.entropy_weight * pairs.log_probs

    def transferable_reward(self, pairs: Pairs, shaped: bool = False) -> np.ndarray:
        """g, or f if `shaped`: the mean over the particles."""
        if shaped:
            without_policy = pairs._replace(log_probs=np.zeros(len(pairs.obs)))
            return self._logits(*self.encode(without_policy)).mean(1, dtype=np.float64)
        return self.scores(pairs).mean(1, dtype=np.float64)


# The learner.


@dataclass
class AirlSettings(AirlDiscriminatorSettings, AdversarialSettings):
    generator: str | None = with_default(AdversarialSettings, "generator", "trpo_mpi")
    expert_sampling: str = with_default(AdversarialSettings, "expert_sampling", "replacement")
    d_step: int = with_default(AdversarialSettings, "d_step", 4)
    d_split: bool = with_default(AdversarialSettings, "d_split", True)
    d_stepsize: Schedule = with_default(AdversarialSettings, "d_stepsize", 1e-3)
    discount_factor: float | None = setting(  # type: ignore[assignment]
        None, "The discount in the shaping term. None: gamma.", at_least=0, at_most=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.discount_factor is None:
            self.discount_factor = getattr(self, "gamma", None)  # the generator's

    @property
    def needs_actions(self) -> bool:
        """For log pi, even where the reward is of states alone."""
        return True

    def without_effect(self, action_space: Space) -> dict[str, str]:
        unshaped = [] if self.shaped else ["potential_network", "discount_factor"]
        return {**super().without_effect(action_space), **dict.fromkeys(unshaped, "shaped is off")}


@dataclass
class TrpoAsGenerator(TrpoSettings):
    max_kl: Schedule = with_default(TrpoSettings, "max_kl", 0.01)


class AirlLearner(AdversarialLearner):
    Settings: ClassVar[Any] = AirlSettings
    discriminator_class: ClassVar[Any] = AirlDiscriminator
    generator_settings: ClassVar[dict[str, Any]] = {"trpo_mpi": TrpoAsGenerator, "ppo2": gail.PpoAsGenerator}


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    values = {**gail.tuned(situation), "absorbing_states": True, "entropy_weight": 0.1, "gradient_penalty": 0.1}
    if situation.generator == "sac":  # f has to keep up with log pi, which SAC changes quickly
        values.update(d_step=50)
    elif situation.env_type == "classic_control":  # the replay buffer keeps the reward from forgetting early policies
        values.update(entropy_weight=0.5, gen_replay_buffer_capacity=situation.share(500_000, at_least=1))
    if situation.task == "HalfCheetah" and situation.generator not in ("sac", "td3"):
        values.update(total_timesteps=4_000_000)
    if situation.has_images:
        values.update(classifier_network=cnn_small(), gradient_penalty=0.0)
    return values


def state_only(situation: Situation) -> dict[str, Any]:
    """For a reward that transfers. g is linear in the state and its squares: a network would fit the expert's path."""
    values = tuned(situation)
    return {
        **values,
        "classifier_network": quadratic(),
        "potential_network": values["classifier_network"],
        "d_stepsize": "lambda f: 3e-3 * f",
        "use_action": False,
        "gradient_penalty": 1.0,
        "d_step": max(8, values["d_step"]),
    }


def imitation_classic_control() -> dict[str, Any]:
    """The imitation library's settings, which are the same for every type of env but MuJoCo."""
    return {
        "generator": "ppo2",
        "network": mlp(num_hidden=32, num_layers=2),
        "value_network": "shared",
        "nsteps": 2048,
        "nminibatches": 32,
        "noptepochs": 10,
        "lr": 3e-4,
        "d_batch_size": 512,
    }


def imitation_mujoco() -> dict[str, Any]:
    return {**imitation_classic_control(), "entropy_weight": 0.1}


def imitation(situation: Situation) -> dict[str, Any]:
    """The script of the imitation library, whose batch of 2048 steps is over all envs."""
    if situation.generator not in (None, "ppo2"):
        raise UserError("The preset imitation is for ppo2. With another generator, use --preset=tuned.")
    is_mujoco = situation.env_type == "mujoco" and situation.task != "Reacher"
    return {
        **(imitation_mujoco() if is_mujoco else imitation_classic_control()),
        "nsteps": 32 * math.ceil(2048 / 32 / situation.num_env),
        "total_timesteps": 1_000_000,
        "normalize_env_obs": True,
        "normalize_env_ret": True,
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "state-only": state_only, "imitation": imitation}
AirlLearner.presets = PRESETS
