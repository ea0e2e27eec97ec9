"""Discriminator-Actor-Critic (Kostrikov et al. 2019, arXiv:1809.02925): GAIL with an off-policy generator.

The discriminator tells the expert's pairs from those of the whole replay buffer, and the generator learns from

    r(s, a) = log D - log(1 - D),   computed anew whenever a step is drawn.

An episode that the task ends goes on into an absorbing state, which leads to itself for ever. The expert's episodes
are treated alike, so the discriminator learns a reward for that state, and the critics its value. Ending an episode is
then worth what the expert's behaviour says, and not 0, which would favour long episodes or short ones.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Sequence, TypeVar

import numpy as np

from baselines_imit.algorithms import gail
from baselines_imit.common.models import mlp
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.adversarial import AdversarialLearner
from baselines_imit.engine.adversarial_settings import AdversarialSettings
from baselines_imit.engine.discriminator.absorbing import AbsorbingValue, count_terminations
from baselines_imit.engine.discriminator.expert_data import ExpertSampler
from baselines_imit.engine.discriminator.inputs import Inputs
from baselines_imit.engine.off_policy import ABSORBING
from baselines_imit.engine.off_policy_settings import OffPolicySettings, shared_among_ranks
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "Dac", "DacDiscriminator", "DacSettings"]

S = TypeVar("S", bound="DacSettings")

# The absorbing state, as the discriminator sees it.


class InputsWithAbsorbing(Inputs):
    """The last entry of a row is a flag. For the absorbing state it is set, and all others are 0 once standardised."""

    def __init__(self, plain: Inputs, flag: float = 1.0) -> None:
        vars(self).update(vars(plain))
        self.size, self.flag = plain.size + 1, flag

    def encode(self, pairs: Pairs) -> np.ndarray:
        rows, absorbing = super().encode(pairs), pairs.episodes == ABSORBING
        rows[absorbing] = 0
        if self.rms is not None and absorbing.any():
            rows[absorbing, self._scaled] = self.rms.read()[0]
        return np.hstack([rows, self.flag * absorbing[:, None].astype(np.float32)])

    def update_statistics(self, *sides: Pairs) -> None:
        super().update_statistics(*[side.take(side.episodes != ABSORBING) for side in sides])


class ExpertWithAbsorbing(ExpertSampler):
    """`fraction` of the expert's steps are in the absorbing state, however the others were subsampled."""

    def __init__(self, sampler: ExpertSampler, fraction: float) -> None:
        super().__init__(sampler.pairs, sampler.sampling, sampler.rng)
        self.fraction = fraction

    def draw(self, size: int) -> Pairs:
        pairs = super().draw(size)
        absorbing = self.rng.random(len(pairs.obs)) < self.fraction
        return pairs._replace(episodes=np.where(absorbing, ABSORBING, pairs.episodes))


@dataclass
class DacDiscriminatorSettings(gail.Discriminator.Settings):
    reward_form: str | None = with_default(gail.Discriminator.Settings, "reward_form", "logit")
    classifier_loss: str = with_default(gail.Discriminator.Settings, "classifier_loss", "mean")
    classifier_output_gain: float = with_default(gail.Discriminator.Settings, "classifier_output_gain", 1.0)
    classifier_entcoeff: float = with_default(gail.Discriminator.Settings, "classifier_entcoeff", 0.0)
    use_classifier_logsumexp: bool = with_default(gail.Discriminator.Settings, "use_classifier_logsumexp", False)
    gradient_penalty: float = with_default(gail.Discriminator.Settings, "gradient_penalty", 10.0)
    penalty_target: float = setting(
        1.0, "The penalty is on (the norm of the logit's input gradient - this)^2.", at_least=0
    )
    absorbing_flag: float = setting(
        1.0,
        "The input that marks the absorbing state. The gradient penalty ties that state's reward to those of the "
        "expert's steps, and a larger flag loosens the tie.",
        above=0,
    )


class DacDiscriminator(gail.Discriminator):
    Settings: ClassVar[Any] = DacDiscriminatorSettings
    kind: ClassVar[str] = "dac"

    def build(self) -> None:
        self.inputs = InputsWithAbsorbing(self.inputs, self.settings.absorbing_flag)
        super().build()

    def encode(self, pairs: Pairs) -> list[np.ndarray]:
        """The absorbing state has one action, which among Discrete ones is the first."""
        rows, choices = super().encode(pairs)
        choices[pairs.episodes == ABSORBING] = np.eye(choices.shape[1])[0]
        return [rows, choices]

    def scores(self, pairs: Pairs) -> np.ndarray:
        return self._scores(*self.encode(pairs))

    def _penalty(self, rows: Sequence[Tensor]) -> Tensor:
        x, choices = self._normalize(rows)
        logits = [self._of_particle(it, self.logit, [x, choices]) for it in range(self.settings.num_particles)]
        slopes = tf.stack([tf.gradients(logit, x)[0] for logit in logits], 1)  # [N, particles, inputs]
        norms = tf.sqrt(tf.reduce_sum(tf.square(slopes), 2) + 1e-12)
        return self.over_samples(tf.square(norms - self.settings.penalty_target))


# The learner.


@dataclass
class DacSettings(AdversarialSettings):
    heading: ClassVar[str] = "DAC"

    generator: str | None = with_default(AdversarialSettings, "generator", "sac")
    expert_sampling: str = with_default(AdversarialSettings, "expert_sampling", "replacement")
    d_batch_size: int | None = with_default(AdversarialSettings, "d_batch_size", 100)
    d_step: int = with_default(AdversarialSettings, "d_step", 100)
    d_stepsize: Schedule = with_default(AdversarialSettings, "d_stepsize", 1e-3)
    absorbing_states: bool = with_default(AdversarialSettings, "absorbing_states", True)
    absorbing_steps: int = setting(1, "The steps in the absorbing state that count after a termination.", at_least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.absorbing_states and (self.gen_replay_buffer_capacity or self.needs_whole_episodes):
            raise UserError(
                "DAC's discriminator finds the absorbing states in the generator's own replay buffer. Leave out "
                "gen_replay_buffer_capacity and use_classifier_logsumexp; buffer_size sets the size of that buffer."
            )
        if self.absorbing_states and self.debug_use_ground_truth:
            raise UserError("The env has no reward for the absorbing state. Give absorbing_states=False as well.")

    def with_inputs(self: S, env: Env) -> S:
        if not isinstance(self, OffPolicySettings):
            raise UserError(
                f"dac needs an off-policy generator, sac or td3. With {self.generator}, use --alg=gail "
                "--absorbing_states."
            )
        rows: dict[str, Any] = {"absorbing_rows": self.absorbing_steps * self.absorbing_states}
        return dataclasses.replace(super().with_inputs(env), **rows)

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not self.absorbing_states:
            reasons.update(dict.fromkeys(["absorbing_steps", "absorbing_flag"], "absorbing_states is off"))
        if not self.gradient_penalty:
            reasons["penalty_target"] = "gradient_penalty is 0"
        return reasons


class Dac(AdversarialLearner):
    Settings: ClassVar[Any] = DacSettings
    discriminator_class: ClassVar[Any] = DacDiscriminator
    settings: Any

    def __init__(self, generator: Any, settings: DacSettings) -> None:
        super().__init__(generator, settings)
        if settings.absorbing_states and not isinstance(self.discriminator, DacDiscriminator):
            raise UserError(
                f"The discriminator {settings.discriminator} does not see absorbing states. Derive it from "
                "DacDiscriminator, or use --alg=gail --generator=sac."
            )

    def make_expert(self) -> ExpertSampler:
        demonstrations = self.settings.demonstrations
        time_limit = getattr(self.agent.venv.spec, "max_episode_steps", None)
        rows = self.settings.absorbing_rows
        absorbing_steps = rows * count_terminations(demonstrations, time_limit) if rows else 0
        all_steps = absorbing_steps + sum(map(len, demonstrations.trajectories))
        return ExpertWithAbsorbing(super().make_expert(), absorbing_steps / all_steps)

    def _absorbing_value(self) -> AbsorbingValue | None:
        """The critics learn it, so there is no closed form to add."""
        return None


# Presets. The first is the default.

_TUNED_FOR_TASK: dict[str, dict[str, Any]] = {  # with SAC
    "HalfCheetah": {"total_timesteps": 150_000, "gamma": 0.97, "target_entropy": -12.0},
    "Walker2d": {
        "total_timesteps": 500_000,
        "gamma": 0.98,
        "target_entropy": -12.0,
        "gradient_penalty": 0.1,
        "d_step": 5,
        "absorbing_steps": 10,
        "absorbing_flag": 3.0,
    },
}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    generator = situation.generator or "sac"
    values = gail.tuned(dataclasses.replace(situation, generator=generator))
    for_task = _TUNED_FOR_TASK.get(situation.task, {}) if generator == "sac" else {}
    return {**values, "generator": generator, "penalty_target": 0.0, **for_task}


def kostrikov_2019(situation: Situation) -> dict[str, Any]:
    """The paper's, on TD3. An iteration stands for one of its episodes."""
    shared = shared_among_ranks(situation, minibatch_size=100)
    return {
        **shared,
        "generator": "td3",
        "total_timesteps": 1_000_000,
        "save_interval": 10,
        "num_expert_trajs": 4,
        "data_subsample_freq": situation.ho_ermon_subsampling,
        "network": mlp(num_hidden=[400, 300], activation="relu"),
        "normalize_env_obs": False,
        "normalize_env_ret": False,
        "actor_lr": "lambda f: 1e-3 * 0.5 ** (10 * (1 - f) // 1)",
        "critic_lr": 1e-3,
        "learning_starts": 10_000 if situation.task in ("HalfCheetah", "Ant") else 1000,
        "classifier_network": mlp(num_hidden=256),
        "classifier_standardize_states": False,
        "d_step": shared["timesteps_per_batch"] * situation.ranks,
        "d_batch_size": shared["minibatch_size"],
    }


def value_dice(situation: Situation) -> dict[str, Any]:
    """The DAC that its authors compared ValueDICE with: on SAC, with five gradient steps for each env step."""
    if situation.generator not in (None, "sac"):
        raise UserError("The preset value-dice is for sac. With another generator, use --preset=tuned.")
    shared = shared_among_ranks(situation, minibatch_size=256)
    steps_in_a_cycle = shared["train_freq"] * situation.num_env * situation.ranks
    return {
        **shared,
        "generator": "sac",
        "total_timesteps": 500_000,
        "timesteps_per_batch": shared["train_freq"] * situation.num_env,
        "gradient_steps": 5 * steps_in_a_cycle,
        "d_step": 5 * steps_in_a_cycle,
        "save_interval": 200,
        "log_interval": 20,
        "network": mlp(num_hidden=256, activation="relu"),
        "normalize_observations": True,
        "normalize_env_obs": False,
        "normalize_env_ret": False,
        "actor_lr": 1e-5,
        "critic_lr": 1e-3,
        "ent_coef": 0.1,
        "ent_coef_lr": 1e-3,
        "learning_starts": 2000,
        "absorbing_steps": 10,
        "classifier_network": mlp(num_hidden=256, init="glorot"),
        "d_batch_size": shared["minibatch_size"],
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "kostrikov-2019": kostrikov_2019, "value-dice": value_dice}
Dac.presets = PRESETS
