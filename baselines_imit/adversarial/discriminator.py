"""The discriminator: one or several particles, evaluated and trained together in single graph calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.a2c.utils import fc
from baselines_imit.adversarial.expert_data import Pairs
from baselines_imit.adversarial.rewards import ensemble_reward
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.adversarial.svgd import svgd_direction
from baselines_imit.common.distributions import BernoulliPd
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import flatgrad, function, intprod
from baselines_imit.core import spaces
from baselines_imit.core.gym import Space
from baselines_imit.core.tf import Tensor, tf
from baselines_imit.core.variables import ScopeVariables

COLUMNS = ("generator_loss", "expert_loss", "disc_entropy", "generator_acc", "expert_acc")


class Discriminator:
    """D = sigmoid(logit) is the probability that a pair is the expert's. Builds in the default session and scope.

    With Discrete actions the input is the observation and there is a logit for each action. With others it is
    [observation, flattened action] and there is one logit. `choices` picks the one that counts: one-hot, or a single 1.

    Each particle maximises

        J = log-likelihood of the policy's pairs under 1 - D + that of the expert's under D
            + classifier_entcoeff * mean entropy of D - gradient_penalty * mean |d logit / d input|^2

    where the penalty, like the likelihoods, is summed over the pairs if classifier_loss is 'sum'.
    """

    def __init__(self, ob_space: Space, ac_space: Space, settings: AdversarialSettings) -> None:
        self.ac_space, self.settings = ac_space, settings
        ob_size = intprod(ob_space.shape)
        discrete = spaces.is_discrete(ac_space)
        self._input_size: int = ob_size if discrete else ob_size + spaces.Flat(ac_space).shape[0]
        self._outputs = int(ac_space.n) if discrete else 1
        self._scaled_size = self._input_size if settings.classifier_standardize_actions else ob_size
        self.rms = RunningMeanStd(shape=(self._scaled_size,))

        # The policy's rows come first, then the expert's.
        inputs, choices = self._placeholders()
        policy_episodes, expert_episodes = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None])
        logits = tf.stack(
            [self._logit(self._standardize(inputs), choices, k) for k in range(settings.num_particles)], 1
        )
        policy_logits, expert_logits = tf.split(logits, [tf.size(policy_episodes), tf.size(expert_episodes)])

        log_not_d, log_d = -tf.nn.softplus(policy_logits), -tf.nn.softplus(-expert_logits)
        entropy = tf.reduce_mean(BernoulliPd(logits[..., None]).entropy(), 0)
        objective = (  # [particles]
            self._likelihood(log_not_d, policy_episodes)
            + self._likelihood(log_d, expert_episodes)
            + settings.classifier_entcoeff * entropy
        )
        feeds = [inputs, choices, policy_episodes, expert_episodes]
        if settings.gradient_penalty:
            mixtures = self._placeholders()
            objective -= settings.gradient_penalty * self._penalty(*mixtures)
            feeds += mixtures
        correct = [tf.cast(policy_logits < 0, tf.float32), tf.cast(expert_logits > 0, tf.float32)]
        columns = tf.stack([tf.reduce_mean(values) for values in (-log_not_d, -log_d, entropy, *correct)])

        self.variables = ScopeVariables(tf.get_default_session(), tf.get_variable_scope().name)
        weights = list(self.variables.trainable.values())  # particle by particle
        gradients = tf.reshape(flatgrad(tf.reduce_sum(objective), weights), [settings.num_particles, -1])
        self._logits = function([inputs, choices], logits)
        self._gradients = function(feeds, [gradients, columns])
        self.adam = MpiAdam(weights)  # elementwise, so the same as an Adam for each particle
        self.adam.sync()

    def _placeholders(self) -> list[Tensor]:
        return [tf.placeholder(tf.float32, [None, size]) for size in (self._input_size, self._outputs)]

    def _standardize(self, inputs: Tensor) -> Tensor:
        scaled = self.rms.standardize(inputs[:, : self._scaled_size], self.settings.classifier_clip)
        return tf.concat([scaled, inputs[:, self._scaled_size :]], 1)

    def _logit(self, x: Tensor, choices: Tensor, particle: int) -> Tensor:
        network, gain = self.settings.classifier_network, self.settings.classifier_output_gain
        with tf.variable_scope(f"classifier{particle}", reuse=tf.AUTO_REUSE):
            outputs = fc(network.latent(x), "out", self._outputs, init_scale=gain, init=network.init)
        return tf.reduce_sum(outputs * choices, 1)

    def _likelihood(self, log_probs: Tensor, episodes: Tensor) -> Tensor:
        """[N, particles] to [particles]."""
        if self.settings.use_classifier_logsumexp:
            labels, index = tf.unique(episodes)
            return tf.reduce_logsumexp(tf.unsorted_segment_sum(log_probs, index, tf.size(labels)), 0)
        return self._over_pairs(log_probs)

    def _over_pairs(self, values: Tensor) -> Tensor:
        return (tf.reduce_sum if self.settings.classifier_loss == "sum" else tf.reduce_mean)(values, 0)

    def _penalty(self, inputs: Tensor, choices: Tensor) -> Tensor:
        x = self._standardize(inputs)
        slopes = [tf.gradients(self._logit(x, choices, k), x)[0] for k in range(self.settings.num_particles)]
        return self._over_pairs(tf.stack([tf.reduce_sum(tf.square(slope), 1) for slope in slopes], 1))

    def _encode(self, *sides: Pairs) -> list[np.ndarray]:
        """[inputs, choices] for the rows of all sides."""
        obs = np.concatenate([side.obs.reshape(len(side.obs), -1) for side in sides]).astype(np.float32)
        acts = np.concatenate([side.acts for side in sides])
        if spaces.is_discrete(self.ac_space):
            return [obs, np.eye(self._outputs, dtype=np.float32)[acts]]
        if self.settings.classifier_clip_actions and spaces.is_box(self.ac_space):
            acts = np.clip(acts, self.ac_space.low, self.ac_space.high)
        return [np.hstack([obs, spaces.flatten(self.ac_space, acts)]), np.ones((len(obs), 1), np.float32)]

    def reward(self, pairs: Pairs) -> np.ndarray:
        """[N], in the form that the settings name."""
        logits = self._logits(*self._encode(pairs)).T
        return ensemble_reward(logits, self.settings.reward_form or "positive", self.settings.use_reward_logsumexp)

    def update_statistics(self, *sides: Pairs) -> None:
        self.rms.update(self._encode(*sides)[0][:, : self._scaled_size])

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
        """One Adam step up J, averaged over ranks. Returns this rank's values of COLUMNS before the step."""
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
