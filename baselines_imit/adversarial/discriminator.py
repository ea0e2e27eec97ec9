"""The discriminator: one or several particles, evaluated and trained together in single graph calls."""

from __future__ import annotations

from typing import Any, ClassVar, Sequence

import numpy as np

from baselines_imit.adversarial.inputs import Inputs
from baselines_imit.adversarial.optimizers import make_optimizer
from baselines_imit.adversarial.rewards import ensemble_reward
from baselines_imit.adversarial.settings import DiscriminatorSettings
from baselines_imit.adversarial.svgd import svgd_direction
from baselines_imit.common.distributions import BernoulliPd
from baselines_imit.common.tf_util import flatgrad, function
from baselines_imit.demos.pairs import Pairs
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf
from baselines_imit.runtime.variables import ScopeVariables

COLUMNS = ("generator_loss", "expert_loss", "disc_entropy", "generator_acc", "expert_acc")


class Discriminator:
    """D = sigmoid(logit) is the probability that a pair is the expert's. Builds in the default session and scope.

    With Discrete actions the network sees the observation and gives a logit for each action. With others it sees
    [observation, flattened action] and gives one logit. `choices` picks the one that counts: one-hot, or a single 1.

    Each particle maximises

        J = log-likelihood of the policy's pairs under 1 - D + that of the expert's under D
            + classifier_entcoeff * mean entropy of D - gradient_penalty * mean |d logit / d input|^2

    where the penalty, like the likelihoods, is summed over the pairs if classifier_loss is 'sum'.
    """

    kind: ClassVar[str] = "gail"
    settings_class: ClassVar[Any] = DiscriminatorSettings
    needs_log_probs: ClassVar[bool] = False  # those of the policy, in Pairs.log_probs

    def __init__(self, ob_space: Space, ac_space: Space, settings: Any) -> None:
        self.ob_space, self.ac_space, self.settings = ob_space, ac_space, settings
        self._chooses = spaces.is_discrete(ac_space) and settings.use_action
        self._outputs = int(ac_space.n) if self._chooses else 1
        frames = [name for name, used in (("obs", settings.use_state), ("next_obs", settings.use_next_state)) if used]
        action = settings.use_action and not self._chooses
        self.inputs = Inputs(
            ob_space, ac_space, settings, settings.classifier_network, frames, action, settings.use_done
        )
        self.rms = self.inputs.rms
        self.build()

        # The policy's rows come first, then the expert's.
        fed = self._placeholders()
        policy_episodes, expert_episodes = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None])
        logits = self._of_all_particles(self.logit, fed)
        policy_logits, expert_logits = tf.split(logits, [tf.size(policy_episodes), tf.size(expert_episodes)])

        log_not_d, log_d = -tf.nn.softplus(policy_logits), -tf.nn.softplus(-expert_logits)
        entropy = tf.reduce_mean(BernoulliPd(logits[..., None]).entropy(), 0)
        objective = (  # [particles]
            self._likelihood(log_not_d, policy_episodes)
            + self._likelihood(log_d, expert_episodes)
            + settings.classifier_entcoeff * entropy
        )
        feeds = [*fed, policy_episodes, expert_episodes]
        correct = [tf.cast(policy_logits < 0, tf.float32), tf.cast(expert_logits > 0, tf.float32)]
        columns = tf.stack([tf.reduce_mean(values) for values in (-log_not_d, -log_d, entropy, *correct)])
        self._columns = function(feeds, columns)
        if settings.gradient_penalty:
            mixtures = self._placeholders()
            objective -= settings.gradient_penalty * self._penalty(mixtures)
            feeds += mixtures
        self._scores = function(fed[:2], self._of_all_particles(self.score, fed[:2]))

        self.variables = ScopeVariables(tf.get_default_session(), tf.get_variable_scope().name)
        weights = list(self.variables.trainable.values())  # particle by particle
        gradients = tf.reshape(flatgrad(tf.reduce_sum(objective), weights), [settings.num_particles, -1])
        self._gradients = function(feeds, [gradients, columns])
        # Optimisers work entry by entry, so this is the same as one for each particle.
        choice = (getattr(settings, "d_optimizer", "adam"), getattr(settings, "d_optimizer_kwargs", None))
        self.adam = make_optimizer(weights, *choice)
        self.adam.sync()

    def build(self) -> None:
        """Sets `parts`: for each array of `encode`, its width, or the Inputs that standardise it."""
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

    def reward(self, pairs: Pairs) -> np.ndarray:
        """[N], for the generator: in the form that the settings name."""
        logits = self._scores(*Discriminator.encode(self, pairs)).T
        return ensemble_reward(logits, self.settings.reward_form or "positive", self.settings.use_reward_logsumexp)

    def transferable_reward(self, pairs: Pairs, shaped: bool = False) -> np.ndarray:
        """[N], for training another policy."""
        return self.reward(pairs)

    def _placeholders(self) -> list[Tensor]:
        return [tf.placeholder(tf.float32, [None, it.size if isinstance(it, Inputs) else it]) for it in self.parts]

    def _standardize(self, fed: Sequence[Tensor]) -> list[Tensor]:
        return [part.standardize(rows) if isinstance(part, Inputs) else rows for part, rows in zip(self.parts, fed)]

    def _of_particle(self, particle: int, network: Any, standardized: Sequence[Tensor]) -> Tensor:
        with tf.variable_scope(f"classifier{particle}", reuse=tf.AUTO_REUSE):
            return network(*standardized)

    def _of_all_particles(self, network: Any, fed: Sequence[Tensor]) -> Tensor:
        """[N, particles]."""
        standardized = self._standardize(fed)
        return tf.stack([self._of_particle(k, network, standardized) for k in range(self.settings.num_particles)], 1)

    def _likelihood(self, log_probs: Tensor, episodes: Tensor) -> Tensor:
        """[N, particles] to [particles]."""
        if self.settings.use_classifier_logsumexp:
            labels, index = tf.unique(episodes)
            return tf.reduce_logsumexp(tf.unsorted_segment_sum(log_probs, index, tf.size(labels)), 0)
        return self._over_pairs(log_probs)

    def _over_pairs(self, values: Tensor) -> Tensor:
        return (tf.reduce_sum if self.settings.classifier_loss == "sum" else tf.reduce_mean)(values, 0)

    def _penalty(self, fed: Sequence[Tensor]) -> Tensor:
        standardized, squares = self._standardize(fed), []
        inputs = [x for x, part in zip(standardized, self.parts) if isinstance(part, Inputs)]
        for k in range(self.settings.num_particles):
            slopes = tf.gradients(self._of_particle(k, self.logit, standardized), inputs)
            squares.append(tf.reduce_sum(tf.square(tf.concat(slopes, 1)), 1))
        return self._over_pairs(tf.stack(squares, 1))

    def _encode(self, *sides: Pairs) -> list[np.ndarray]:
        return [np.concatenate(rows) for rows in zip(*map(self.encode, sides))]

    def update_statistics(self, *sides: Pairs) -> None:
        for part in dict.fromkeys(self.parts):
            if isinstance(part, Inputs):
                part.update_statistics(*sides)

    def columns(self, policy: Pairs, expert: Pairs) -> np.ndarray:
        """The values of COLUMNS, with no step."""
        return self._columns(*self._encode(policy, expert), policy.episodes, expert.episodes)

    def gradients(self, policy: Pairs, expert: Pairs, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """This rank's gradients of J, [particles, weights], and the values of COLUMNS."""
        encoded = self._encode(policy, expert)
        mixtures = []
        if self.settings.gradient_penalty:
            count = len(policy.obs)
            partners = count + rng.integers(len(expert.obs), size=count)
            share = rng.random((count, 1), dtype=np.float32)
            mixtures = [share * rows[:count] + (1 - share) * rows[partners] for rows in encoded]
        return self._gradients(*encoded, policy.episodes, expert.episodes, *mixtures)

    def step(self, policy: Pairs, expert: Pairs, stepsize: float, rng: np.random.Generator) -> np.ndarray:
        """One step up J, averaged over ranks. Returns this rank's values of COLUMNS before the step."""
        direction, columns = self.gradients(policy, expert, rng)
        if self.settings.use_svgd:  # linear in the gradients, so it may come before the average
            direction = svgd_direction(self.adam.getflat().reshape(direction.shape), direction)
        self.adam.update(-direction.ravel(), stepsize)
        return columns

    def state(self) -> dict[str, Any]:
        return {"variables": self.variables.read(), "adam": self.adam.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.variables.write(state["variables"])
        self.adam.restore(state["adam"])
