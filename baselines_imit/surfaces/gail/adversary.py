"""The discriminator that baselines' GAIL scripts build themselves. `--alg=gail` uses engine/discriminator/."""

from __future__ import annotations

import numpy as np

from baselines_imit.common import tf_util
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, spaces
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["TransitionClassifier", "logit_bernoulli_entropy", "logsigmoid"]


def logsigmoid(a: Tensor) -> Tensor:
    return tf.log_sigmoid(a)


def logit_bernoulli_entropy(logits: Tensor) -> Tensor:
    return tf.nn.softplus(logits) - tf.sigmoid(logits) * logits


class TransitionClassifier:
    """D(s, a) is the probability of the expert, from the normalised observation and the raw action.

    `lossandgrad(policy obs, policy actions, expert obs, expert actions)` gives the `losses` and the flat gradient of
    `total_loss`. `lr_rate` is not used, as in baselines.
    """

    def __init__(
        self, env: Env, hidden_size: int, entcoeff: float = 0.001, lr_rate: float = 1e-3, scope: str = "adversary"
    ) -> None:
        if not isinstance(env.action_space, spaces.Box):
            raise UserError(f"TransitionClassifier needs Box actions, not {env.action_space}. Use --alg=gail.")
        self.scope, self.hidden_size = scope, hidden_size
        self.observation_shape, self.actions_shape = env.observation_space.shape, env.action_space.shape
        self.num_actions = self.actions_shape[0]
        self.build_ph()
        of_policy = self.build_graph(self.generator_obs_ph, self.generator_acs_ph)
        of_expert = self.build_graph(self.expert_obs_ph, self.expert_acs_ph, reuse=True)
        entropy = tf.reduce_mean(logit_bernoulli_entropy(tf.concat([of_policy, of_expert], 0)))
        losses = {
            "generator_loss": -tf.reduce_mean(logsigmoid(-of_policy)),
            "expert_loss": -tf.reduce_mean(logsigmoid(of_expert)),
            "entropy": entropy,
            "entropy_loss": -entcoeff * entropy,
            "generator_acc": tf.reduce_mean(tf.cast(of_policy < 0, tf.float32)),
            "expert_acc": tf.reduce_mean(tf.cast(of_expert > 0, tf.float32)),
        }
        self.loss_name, self.losses = list(losses), list(losses.values())
        self.total_loss = losses["generator_loss"] + losses["expert_loss"] + losses["entropy_loss"]
        self.reward_op = -tf.log(1 - tf.sigmoid(of_policy) + 1e-8)
        inputs = [self.generator_obs_ph, self.generator_acs_ph, self.expert_obs_ph, self.expert_acs_ph]
        gradient = tf_util.flatgrad(self.total_loss, self.get_trainable_variables())
        self.lossandgrad = tf_util.function(inputs, [*self.losses, gradient])

    def build_ph(self) -> None:
        self.generator_obs_ph = tf.placeholder(tf.float32, [None, *self.observation_shape])
        self.generator_acs_ph = tf.placeholder(tf.float32, [None, *self.actions_shape])
        self.expert_obs_ph = tf.placeholder(tf.float32, [None, *self.observation_shape])
        self.expert_acs_ph = tf.placeholder(tf.float32, [None, *self.actions_shape])

    def build_graph(self, obs_ph: Tensor, acs_ph: Tensor, reuse: bool = False) -> Tensor:
        """The logits [N, 1]."""
        with tf.variable_scope(self.scope, reuse=reuse):
            if not reuse:
                with tf.variable_scope("obfilter"):
                    self.obs_rms = RunningMeanStd(shape=self.observation_shape)
            x = tf.concat([self.obs_rms.standardize(obs_ph, clip=None), acs_ph], 1)
            x = tf.tanh(_dense(x, self.hidden_size, "fully_connected"))
            x = tf.tanh(_dense(x, self.hidden_size, "fully_connected_1"))
            return _dense(x, 1, "fully_connected_2")

    def get_trainable_variables(self) -> list[Tensor]:
        return tf.trainable_variables(f"{self.scope}/")

    def get_reward(self, obs: np.ndarray, acs: np.ndarray) -> np.ndarray:
        """-log(1 - D), as [N, 1], also for a single pair."""
        feed = {self.generator_obs_ph: np.atleast_2d(obs), self.generator_acs_ph: np.atleast_2d(acs)}
        return tf_util.get_session().run(self.reward_op, feed)


def _dense(x: Tensor, size: int, name: str) -> Tensor:
    shape = [tf_util.var_shape(x)[1], size]
    weights = tf.get_variable(f"{name}/weights", shape, initializer=tf.glorot_uniform_initializer())
    return tf.matmul(x, weights) + tf.get_variable(f"{name}/biases", [size], initializer=tf.zeros_initializer())
