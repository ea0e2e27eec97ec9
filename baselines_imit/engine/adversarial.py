"""The adversarial round: a generator learns from the discriminator's reward, and the discriminator from its steps.

for each iteration:
    g_step times: take a batch with the policy, reward it with the discriminator, and update the policy
    d_step times: draw a batch of the policy and one of the expert, and update the discriminator
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Mapping, TypeVar

import numpy as np

from baselines_imit import registry
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine import advice
from baselines_imit.engine.adversarial_settings import AdversarialSettings, RoundSettings
from baselines_imit.engine.discriminator.absorbing import AbsorbingValue
from baselines_imit.engine.discriminator.base import BaseDiscriminator
from baselines_imit.engine.discriminator.buffers import ReplayBuffer
from baselines_imit.engine.discriminator.expert_data import ExpertSampler, as_pairs
from baselines_imit.engine.discriminator.reward_file import save_reward
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.imports import import_user_object
from baselines_imit.runtime.settings import compose, value_at
from baselines_imit.storage.files import PathLike

if TYPE_CHECKING:
    from typing import Protocol
else:
    Protocol = object  # Python 3.7 has none

__all__ = ["AdversarialLearner", "Adversary", "Generator"]

L = TypeVar("L", bound="AdversarialLearner")


class Generator(Protocol):
    """What the round needs of the learner that updates the policy. Every OnPolicyLearner has it.

    One that learns from a replay buffer also has `check_start`, `has_density`, and `recall(size, rng)`, which draws
    Pairs from the buffer. One that has `fit_baseline(reward)` is given the new reward after the discriminator's steps.
    """

    n_batch: int  # the env steps of one `train_on`, on this rank

    def train_on(self, reward: Callable[[Pairs], np.ndarray] | None, fraction_left: float) -> tuple[Pairs, Metrics]:
        """Takes a batch and learns from `reward`, or if that is None from the env's. Returns the batch too."""

    def log_probs(self, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
        """log pi(a|s) for raw observations. If `clipped`, of Box actions as the env applies them."""


class Adversary:
    """The two halves of a round. `expert` is an ExpertSampler, or has its `draw`."""

    def __init__(
        self,
        generator: Generator,
        discriminator: BaseDiscriminator,
        expert: Any,
        settings: RoundSettings,
        rng: np.random.Generator,
        absorbing_value: AbsorbingValue | None = None,
    ) -> None:
        self.generator, self.discriminator, self.expert = generator, discriminator, expert
        self.settings, self.rng, self.absorbing_value = settings, rng, absorbing_value
        capacity = settings.gen_replay_buffer_capacity
        self.replay = None if capacity is None else ReplayBuffer(capacity, rng=rng)
        self._is_off_policy = hasattr(generator, "recall")
        # log pi is the density of the policy's samples only if they are the present policy's.
        uses_log_pi = discriminator.needs_log_probs and getattr(generator, "has_density", True)
        recalls = capacity is None and not discriminator.settings.needs_whole_episodes and not uses_log_pi
        self._recall = getattr(generator, "recall", None) if recalls else None
        self.latest: Pairs | None = None  # the policy's last batch
        self.mean_reward = np.nan  # of the last batch that was rewarded, on this rank
        self._saturation = advice.SaturationWatch()

    def train_generator(self, fraction_left: float) -> Metrics:
        """One batch, and one update of the policy."""
        uses_env_reward = self.settings.debug_use_ground_truth
        pairs, metrics = self.generator.train_on(None if uses_env_reward else self._training_reward, fraction_left)
        if uses_env_reward:
            self.mean_reward = self.reward(pairs).mean()
        self.latest = pairs
        if self.replay is not None:
            self.replay.store(pairs)
        return metrics

    def train_discriminator(self, fraction_left: float) -> Metrics:
        """`d_step` steps. Returns the means of its metrics over the steps and the ranks."""
        settings, discriminator = self.settings, self.discriminator
        policy_data, policy_batches = self._policy_batches()
        if settings.draws_whole_episodes:
            expert_batches = [self.expert.draw(self.generator.n_batch)]
        else:
            expert_batches = [self.expert.draw(len(batch.obs)) for batch in policy_batches]
        discriminator.update_statistics(*policy_data, *expert_batches)

        batches = [(self.judged(policy), self.judged(expert)) for policy, expert in zip(policy_batches, expert_batches)]
        learning_rate = value_at(settings.d_stepsize, fraction_left)
        results = []
        for step in range(settings.d_step):
            policy, expert = batches[step % len(batches)]
            results.append(discriminator.step(policy, expert, learning_rate, self.rng))

        metrics = self.named(np.mean(results, 0))
        self._saturation.note(metrics["generator_acc"], metrics["expert_acc"])
        if hasattr(self.generator, "fit_baseline"):
            self.generator.fit_baseline(None if settings.debug_use_ground_truth else self._training_reward)
        return metrics

    def reward(self, pairs: Pairs) -> np.ndarray:
        """An off-policy generator's has no term in log pi, which would pay for old actions: it explores by itself."""
        if self._is_off_policy and self.discriminator.needs_log_probs:
            return self.discriminator.reward(pairs._replace(log_probs=np.zeros(len(pairs.obs))))
        return self.discriminator.reward(self.judged(pairs))

    def _training_reward(self, pairs: Pairs) -> np.ndarray:
        rewards = self.reward(pairs)
        self.mean_reward = rewards.mean()
        if self.absorbing_value is None:
            return rewards
        return rewards + pairs.terminated * self.absorbing_value(pairs.terminated)

    def judged(self, pairs: Pairs) -> Pairs:
        """With log-probabilities, if the discriminator needs them: those of the actions as it sees them."""
        discriminator = self.discriminator
        if not discriminator.needs_log_probs:
            return pairs
        clipped = bool(discriminator.settings.classifier_clip_actions) and spaces.is_box(discriminator.ac_space)
        return pairs._replace(log_probs=self.generator.log_probs(pairs.obs, pairs.acts, clipped))

    def _policy_batches(self) -> tuple[list[Pairs], list[Pairs]]:
        """The policy's data for this round, and the batches that the steps take in turn."""
        settings, latest = self.settings, self._last_batch()
        if settings.d_batch_size:
            batches = [self.draw_policy(settings.d_batch_size) for _ in range(settings.d_step)]
            return batches, batches
        size = len(latest.obs)
        data = latest if self.replay is None and self._recall is None else self.draw_policy(size)
        if not settings.d_split:
            return [data], [data]
        return [data], [data.take(rows) for rows in np.array_split(self.rng.permutation(size), settings.d_step)]

    def draw_policy(self, size: int) -> Pairs:
        """With replacement, from the round's replay buffer, or the generator's, or else from the last batch."""
        latest = self._last_batch()
        if self.replay is not None:
            return as_pairs(self.replay.sample(size))
        if self._recall is not None:
            return self._recall(size, self.rng)
        return latest.take(self.rng.integers(len(latest.obs), size=size))

    def _last_batch(self) -> Pairs:
        if self.latest is None:
            raise RuntimeError("The discriminator has no steps of the policy to train on. Call train_gen() first.")
        return self.latest

    def named(self, values: np.ndarray) -> Metrics:
        """The means over ranks of the discriminator's metrics and of its reward, by name."""
        means = mpi.world().mean([*values.tolist(), self.mean_reward]).tolist()
        metrics = dict(zip([*self.discriminator.metric_names, "disc_reward"], means))
        return {"disc_loss": metrics["generator_loss"] + metrics["expert_loss"], **metrics}


class AdversarialLearner(Learner):
    """A subclass names its `discriminator_class`, and a default `generator` in its Settings.

    The env's own rewards are only counted, for the log.
    """

    Settings: ClassVar[Any] = AdversarialSettings
    discriminator_class: ClassVar[Any]
    generator_settings: ClassVar[Mapping[str, Any]] = {}  # by the generator's name, where its defaults are others here
    settings: AdversarialSettings

    def __init__(self, generator: Any, settings: AdversarialSettings) -> None:
        """`generator` is a Learner and a Generator. `settings` must have been through `with_inputs`."""
        agent, steps = generator.agent, generator.steps_per_iteration
        super().__init__(agent, settings, None if steps is None else steps * settings.g_step)
        self.generator, generator.host = generator, self
        ob_space, ac_space = agent.venv.observation_space, agent.venv.action_space
        with agent.building("discriminator"):
            self.discriminator = self._discriminator_class(settings.discriminator)(ob_space, ac_space, settings)

        self.expert = self.make_expert()
        rng = agent.streams.own("discriminator minibatches")
        self.adversary = Adversary(generator, self.discriminator, self.expert, settings, rng, self._absorbing_value())
        self._survival = advice.SurvivalWatch(self._reward_sign(), settings.demonstrations)

        self.shared_parts.add(**generator.shared_parts, discriminator=self.discriminator, survival=self._survival)
        self.own_parts.add(**{**generator.own_parts, "validation": self.validation}, expert=self.expert, rng=rng)
        if self.adversary.replay is not None:
            self.own_parts.add(replay=self.adversary.replay)

    def make_expert(self) -> ExpertSampler:
        settings, venv = self.settings, self.agent.venv
        ends = {"with_next": settings.looks_ahead, "timeouts_end": not self.generator.settings.bootstrap_timeouts}
        pairs = settings.expert_pairs(venv.observation_space, venv.action_space, **ends)
        return ExpertSampler(pairs, settings.expert_sampling, self.agent.streams.own("expert"))

    def run_iteration(self) -> Metrics:
        return {**self.train_generator(), **self.train_discriminator()}

    def train_generator(self) -> Metrics:
        self.generator.planned_updates = self._planned_updates()
        for _ in range(self.settings.g_step):
            metrics = self.adversary.train_generator(self.fraction_left)
        return metrics

    def train_discriminator(self) -> Metrics:
        return self.adversary.train_discriminator(self.fraction_left)

    def _planned_updates(self) -> int | None:
        return None if self.planned_iterations is None else self.planned_iterations * self.settings.g_step

    def _absorbing_value(self) -> AbsorbingValue | None:
        if not self.settings.absorbing_states:
            return None
        time_limit = getattr(self.agent.venv.spec, "max_episode_steps", None)
        gamma = self.generator.settings.gamma
        return AbsorbingValue(self.settings.demonstrations, time_limit, self.discriminator.reward_from, gamma)

    def _reward_sign(self) -> int:
        """1 or -1 if the reward that the policy learns from always has that sign, and otherwise 0."""
        if self.settings.absorbing_states or self.settings.debug_use_ground_truth:
            return 0
        rewards = self.discriminator.reward_from(np.linspace(-10, 10, 41)[None])
        return int((rewards >= 0).all()) - int((rewards <= 0).all())

    def begin(self) -> None:
        settings = self.settings
        if settings.d_batch_size:
            setting, batch = "d_batch_size", settings.d_batch_size
        else:
            setting = "the batch or give d_batch_size"
            batch = self.generator.n_batch // (settings.d_step if settings.d_split else 1)
        advice.check_batch(setting, batch * mpi.world().size, len(self.expert.pairs.obs))
        advice.check_warmup(settings.warmup_updates, self._planned_updates())
        if hasattr(self.generator, "recall"):
            self.generator.check_start(self._planned_updates())
            if self.discriminator.needs_log_probs and not self.generator.has_density:
                advice.warn(
                    "this is not AIRL, since a deterministic generator has no log pi for the discriminator. The policy "
                    "imitates, but the saved reward is relative to the replay buffer. For AIRL, use --generator=sac."
                )
        super().begin()

    def count(self) -> int:
        new_episodes = super().count()
        if self.recent_episodes:
            self._survival.note(*self.episode_means())
        return new_episodes

    def finish(self) -> None:
        if self.recent_episodes:
            self._survival.conclude(*self.episode_means())

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        row = super().columns(losses, new_episodes)
        return {**row, "EpTrueRewMean": row["EpRewMean"]}

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        return {"reward": self.save_reward}

    def save_reward(self, path: PathLike) -> None:
        save_reward(path, self.discriminator, env_id_of(self.agent.venv))

    @classmethod
    def settings_class(cls, values: Mapping[str, Any]) -> Any:
        name = str(values.get("generator") or cls.Settings.generator)
        generator = cls.generator_settings.get(name) or registry.get_generator_module(name).Settings
        discriminator = cls._discriminator_class(values.get("discriminator")).Settings
        return compose(cls.Settings, discriminator, generator, learner_class=cls)

    @classmethod
    def _discriminator_class(cls, reference: Any) -> Any:
        if reference in (None, "", "None"):
            return cls.discriminator_class
        found = import_user_object(reference) if ":" in str(reference) else None
        if not (isinstance(found, type) and issubclass(found, BaseDiscriminator)):
            raise UserError(f"discriminator must be module:Class, for a subclass of Discriminator, not {reference!r}.")
        return found

    @classmethod
    def create(cls: type[L], env: Env, settings: AdversarialSettings) -> L:
        """With the generator that the settings name."""
        env = as_vec_env(env)
        settings = settings.with_inputs(env)
        own = dataclasses.replace(settings, eval_env=None, eval_interval=0)
        return cls(registry.get_generator_module(str(settings.generator)).make_learner(env, own), settings)

    @classmethod
    def on(cls: type[L], env: Env, settings: AdversarialSettings) -> L:
        """The released name of `create`."""
        return cls.create(env, settings)
