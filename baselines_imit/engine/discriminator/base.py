"""The machinery of a discriminator: particles, input normalisation, the gradient penalty, and steps on all ranks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Sequence

import numpy as np

from baselines_imit.common.distributions import BernoulliPd
from baselines_imit.common.tf_util import flatgrad, function
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.discriminator.inputs import Inputs, is_convolutional
from baselines_imit.engine.discriminator.optimizers import make_optimizer
from baselines_imit.engine.discriminator.settings import DiscriminatorSettings
from baselines_imit.engine.discriminator.svgd import svgd_direction
from baselines_imit.engine.workspace import Workspace
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf
from baselines_imit.runtime.variables import ScopeVariables

__all__ = ["KINDS", "BaseDiscriminator", "Scored", "combined", "mean_entropy"]

KINDS: dict[str, type[BaseDiscriminator]] = {}  # every class that has been defined, by the name in its files


class Scored(NamedTuple):
    """The policy's batch or the expert's, as the discriminator has scored it."""

    logits: Tensor  # [N, particles]; positive means "the expert's"
    episodes: Tensor  # [N]: a label that the samples of one episode share


def mean_entropy(policy: Scored, expert: Scored) -> Tensor:
    """[particles]: of the choice between expert and policy, over both batches."""
    logits = tf.concat([policy.logits, expert.logits], 0)
    return tf.reduce_mean(BernoulliPd(logits[..., None]).entropy(), 0)


def combined(rewards: np.ndarray, logsumexp: bool) -> np.ndarray:
    """[particles, N] to [N]: the mean of the particles' rewards r, or log mean exp(r)."""
    return np.log(np.exp(rewards).mean(0)) if logsumexp else rewards.mean(0)


class BaseDiscriminator(ABC):
    """A subclass gives `objective` and `reward_from`. It builds in the default session and scope.

    Each particle is a network of its own, and maximises

        objective - gradient_penalty * |d logit / d input|^2

    With Discrete actions the network sees the observation and gives a logit for each action. With others it sees
    [observation, flattened action] and gives one logit. `choices` picks the one that counts: one-hot, or a single 1.
    """

    Settings: ClassVar[Any] = DiscriminatorSettings
    kind: ClassVar[str]  # names the class in a saved reward: 'module:Class', unless the class sets it
    needs_log_probs: ClassVar[bool] = False  # those of the policy, in Pairs.log_probs

    def __init_subclass__(cls) -> None:
        cls.kind = vars(cls).get("kind", f"{cls.__module__}:{cls.__qualname__}")
        stands_for_a_base = cls.kind in KINDS and issubclass(cls, KINDS[cls.kind])
        if not stands_for_a_base:
            KINDS[cls.kind] = cls

    def __init__(self, ob_space: Space, ac_space: Space, settings: Any) -> None:
        self.ob_space, self.ac_space, self.settings = ob_space, ac_space, settings
        self._chooses = spaces.is_discrete(ac_space) and settings.use_action
        self._outputs = int(ac_space.n) if self._chooses else 1
        frames = [name for name, used in (("obs", settings.use_state), ("next_obs", settings.use_next_state)) if used]
        sees_action = settings.use_action and not self._chooses
        self.inputs = Inputs(
            ob_space, ac_space, settings, settings.classifier_network, frames, sees_action, settings.use_done
        )
        self.rms = self.inputs.rms
        self.build()
        self._build_training()

    @classmethod
    def standalone(cls, ob_space: Space, ac_space: Space, settings: Any) -> BaseDiscriminator:
        """One for a saved reward: in a session of its own, unless there is a default one."""
        with Workspace(0, small=not is_convolutional(settings.classifier_network)).building("reward"):
            return cls(ob_space, ac_space, settings)

    # What a method decides.

    @abstractmethod
    def objective(self, policy: Scored, expert: Scored) -> Tensor:
        """[particles]: what each particle maximises."""

    @abstractmethod
    def reward_from(self, logits: np.ndarray) -> np.ndarray:
        """The reward for each logit, in the same shape."""

    def metrics(self, policy: Scored, expert: Scored) -> dict[str, Tensor]:
        """What is logged: each tensor's mean, under its name. The two losses are cross-entropies."""
        return {
            "generator_loss": tf.nn.softplus(policy.logits),
            "expert_loss": tf.nn.softplus(-expert.logits),
            "disc_entropy": mean_entropy(policy, expert),
            "generator_acc": tf.cast(policy.logits < 0, tf.float32),
            "expert_acc": tf.cast(expert.logits > 0, tf.float32),
        }

    # What a method with other inputs, or a logit of several terms, overrides too.

    def build(self) -> None:
        """Sets `parts`: for each array of `encode`, its width, or the Inputs that normalise it."""
        self.parts: list[Inputs | int] = [self.inputs, self._outputs]

    def encode(self, pairs: Pairs) -> list[np.ndarray]:
        """The arguments of `logit`, raw, each [N, width]."""
        chosen = pairs.acts if self._chooses else np.zeros(len(pairs.obs), int)
        return [self.inputs.encode(pairs), np.eye(self._outputs, dtype=np.float32)[chosen]]

    def score(self, x: Tensor, choices: Tensor) -> Tensor:
        """The network's output, [N]."""
        return tf.reduce_sum(self.inputs.outputs(x, self._outputs) * choices, 1)

    def logit(self, *parts: Tensor) -> Tensor:
        return self.score(*parts)

    def scores(self, pairs: Pairs) -> np.ndarray:
        """[N, particles]: the values of `score`."""
        return self._scores(*BaseDiscriminator.encode(self, pairs))

    def reward(self, pairs: Pairs) -> np.ndarray:
        """[N], for the generator."""
        rewards = self.reward_from(self.scores(pairs).T.astype(np.float64))
        return combined(rewards, self.settings.use_reward_logsumexp)

    def transferable_reward(self, pairs: Pairs, shaped: bool = False) -> np.ndarray:
        """[N], for training another policy."""
        return self.reward(pairs)

    # The graph.

    def _build_training(self) -> None:
        settings = self.settings
        rows = self.placeholders()  # the policy's come first, then the expert's
        policy_episodes = tf.placeholder(tf.int32, [None])
        expert_episodes = tf.placeholder(tf.int32, [None])
        feeds = [*rows, policy_episodes, expert_episodes]
        logits = self.of_all_particles(self.logit, rows)
        policy_logits, expert_logits = tf.split(logits, [tf.size(policy_episodes), tf.size(expert_episodes)])
        policy, expert = Scored(policy_logits, policy_episodes), Scored(expert_logits, expert_episodes)

        objective = self.objective(policy, expert)
        if not any(objective.shape.is_compatible_with(shape) for shape in ([settings.num_particles], [])):
            raise UserError(
                f"{type(self).__name__}.objective gave the shape {objective.shape}. Reduce over the samples, which "
                "are axis 0, to leave one number for each particle."
            )
        metrics = self.metrics(policy, expert)
        self.metric_names = tuple(metrics)
        means = tf.stack([tf.reduce_mean(values) for values in metrics.values()])
        self._metrics = function(feeds, means)
        self._scores = function(rows[:2], self.of_all_particles(self.score, rows[:2]))

        total = tf.reduce_sum(objective)
        if settings.gradient_penalty:
            interpolations = self.placeholders()
            total -= tf.reduce_sum(settings.gradient_penalty * self._penalty(interpolations))
            feeds = [*feeds, *interpolations]
        self.variables = ScopeVariables(tf.get_default_session(), tf.get_variable_scope().name)
        weights = list(self.variables.trainable.values())  # particle by particle
        gradients = tf.reshape(flatgrad(total, weights), [settings.num_particles, -1])
        self._gradients = function(feeds, [gradients, means])

        # Optimisers work entry by entry, so this is the same as one for each particle.
        optimizer = getattr(settings, "d_optimizer", "adam")
        self.adam = make_optimizer(weights, optimizer, getattr(settings, "d_optimizer_kwargs", None))
        self.adam.sync()

    def placeholders(self) -> list[Tensor]:
        """For the arrays of `encode`."""
        return [tf.placeholder(tf.float32, [None, it.size if isinstance(it, Inputs) else it]) for it in self.parts]

    def of_all_particles(self, network: Any, rows: Sequence[Tensor]) -> Tensor:
        """[N, particles]: `network`, which is `score` or `logit`, on raw rows."""
        normalized = self._normalize(rows)
        return tf.stack([self._of_particle(k, network, normalized) for k in range(self.settings.num_particles)], 1)

    def over_samples(self, values: Tensor) -> Tensor:
        """[N, particles] to [particles]: the sum or the mean, as classifier_loss says."""
        return tf.reduce_sum(values, 0) if self.settings.classifier_loss == "sum" else tf.reduce_mean(values, 0)

    def _normalize(self, rows: Sequence[Tensor]) -> list[Tensor]:
        return [part.standardize(x) if isinstance(part, Inputs) else x for part, x in zip(self.parts, rows)]

    def _of_particle(self, particle: int, network: Any, normalized: Sequence[Tensor]) -> Tensor:
        with tf.variable_scope(f"classifier{particle}", reuse=tf.AUTO_REUSE):
            return network(*normalized)

    def _penalty(self, rows: Sequence[Tensor]) -> Tensor:
        normalized = self._normalize(rows)
        inputs = [x for x, part in zip(normalized, self.parts) if isinstance(part, Inputs)]
        squared_norms = []
        for particle in range(self.settings.num_particles):
            slopes = tf.gradients(self._of_particle(particle, self.logit, normalized), inputs)
            squared_norms.append(tf.reduce_sum(tf.square(tf.concat(slopes, 1)), 1))
        return self.over_samples(tf.stack(squared_norms, 1))

    # Training.

    def _encode(self, *batches: Pairs) -> list[np.ndarray]:
        return [np.concatenate(rows) for rows in zip(*map(self.encode, batches))]

    def update_statistics(self, *sides: Pairs) -> None:
        for part in dict.fromkeys(self.parts):
            if isinstance(part, Inputs):
                part.update_statistics(*sides)

    def columns(self, policy: Pairs, expert: Pairs) -> np.ndarray:
        """The metrics, in the order of `metric_names`, with no step."""
        return self._metrics(*self._encode(policy, expert), policy.episodes, expert.episodes)

    def gradients(self, policy: Pairs, expert: Pairs, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """This rank's gradients of what the particles maximise, [particles, weights], and the metrics."""
        encoded = self._encode(policy, expert)
        interpolations = []
        if self.settings.gradient_penalty:
            count = len(policy.obs)
            partners = count + rng.integers(len(expert.obs), size=count)
            fraction = rng.random((count, 1), dtype=np.float32)
            interpolations = [fraction * rows[:count] + (1 - fraction) * rows[partners] for rows in encoded]
        return self._gradients(*encoded, policy.episodes, expert.episodes, *interpolations)

    def step(self, policy: Pairs, expert: Pairs, stepsize: float, rng: np.random.Generator) -> np.ndarray:
        """One step of ascent, averaged over ranks. Returns this rank's metrics before the step."""
        direction, metrics = self.gradients(policy, expert, rng)
        if self.settings.use_svgd:  # linear in the gradients, so it may come before the average
            direction = svgd_direction(self.adam.getflat().reshape(direction.shape), direction)
        self.adam.update(-direction.ravel(), stepsize)
        return metrics

    def state(self) -> dict[str, Any]:
        return {"variables": self.variables.read(), "adam": self.adam.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.variables.write(state["variables"])
        self.adam.restore(state["adam"])
