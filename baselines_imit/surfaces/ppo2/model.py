"""baselines' PPO graph, with the placeholders that forks feed and extend. `--alg=ppo2` uses algorithms/ppo.py."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import numpy as np

from baselines_imit.algorithms.ppo import clipped_losses
from baselines_imit.common import tf_util
from baselines_imit.common.mpi_util import sync_from_root
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

from .runner import by_position

__all__ = ["Model"]


class Model:
    """Builds in the default session, in the scope `ppo2_model`.

    `policy` is what `build_policy` returns, or a policy class of 2018, which takes a session and the spaces first.
    """

    def __init__(
        self,
        *,
        policy: Callable[..., Any],
        ob_space: Space,
        ac_space: Space,
        nbatch_act: int,
        nbatch_train: int,
        nsteps: int,
        ent_coef: float,
        vf_coef: float,
        max_grad_norm: float | None,
        mpi_rank_weight: float = 1,
        comm: Any = None,
        microbatch_size: int | None = None,
    ) -> None:
        from baselines_imit.common.mpi_adam_optimizer import MpiAdamOptimizer  # late, since it loads TensorFlow

        self.act_model: Any
        self.train_model: Any
        is_of_2018: bool = inspect.isclass(policy)
        self.sess = session = tf_util.get_session()
        with tf.variable_scope("ppo2_model", reuse=tf.AUTO_REUSE) as scope:
            if is_of_2018:
                self.act_model = policy(session, ob_space, ac_space, nbatch_act, 1, reuse=False)
                self.train_model = policy(session, ob_space, ac_space, nbatch_train, nsteps, reuse=True)
            else:
                self.act_model = policy(nbatch_act, 1, session)
                self.train_model = policy(microbatch_size or nbatch_train, nsteps, session)
        self.A = self.train_model.pdtype.sample_placeholder([None])
        self.ADV, self.R, self.OLDNEGLOGPAC, self.OLDVPRED = (tf.placeholder(tf.float32, [None]) for _ in range(4))
        self.LR, self.CLIPRANGE = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])

        self.loss_names = ["policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac"]
        self.stats_list = self._losses()
        policy_loss, value_loss, entropy = self.stats_list[:3]
        loss = policy_loss - ent_coef * entropy + vf_coef * value_loss

        self.trainer = MpiAdamOptimizer(comm, mpi_rank_weight=mpi_rank_weight, learning_rate=self.LR, epsilon=1e-5)
        self.grads, self.var = zip(*self.trainer.compute_gradients(loss, tf.trainable_variables(scope.name)))
        if max_grad_norm is not None:
            self.grads, _ = tf.clip_by_global_norm(self.grads, max_grad_norm)
        self._train_op = self.trainer.apply_gradients(zip(self.grads, self.var))

        self.step, self.value = self.act_model.step, self.act_model.value
        if is_of_2018:
            self.step, self.value = by_position(self.step), by_position(self.value)
        self.initial_state = self.act_model.initial_state
        self.save = functools.partial(tf_util.save_variables, sess=session)
        self.load = functools.partial(tf_util.load_variables, sess=session)
        tf_util.initialize()
        sync_from_root(session, tf.global_variables(), comm)

    def _losses(self) -> list[Tensor]:
        pd, values, clip = self.train_model.pd, tf.reshape(self.train_model.vf, [-1]), self.CLIPRANGE
        return clipped_losses(pd, values, self.A, self.ADV, self.R, self.OLDVPRED, self.OLDNEGLOGPAC, clip, clip)

    def _samples(self, obs: Any, returns: Any, actions: Any, values: Any, neglogpacs: Any) -> dict[Tensor, Any]:
        advantages = returns - values
        return {
            self.train_model.X: obs,
            self.A: actions,
            self.ADV: (advantages - advantages.mean()) / (advantages.std() + 1e-8),
            self.R: returns,
            self.OLDNEGLOGPAC: neglogpacs,
            self.OLDVPRED: values,
        }

    def train(
        self,
        lr: float,
        cliprange: float,
        obs: np.ndarray,
        returns: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        neglogpacs: np.ndarray,
        states: Any = None,
    ) -> list[float]:
        """One step on a minibatch. Returns the values of `loss_names` from before it."""
        feed = {**self._samples(obs, returns, actions, values, neglogpacs), self.LR: lr, self.CLIPRANGE: cliprange}
        if states is not None:
            feed.update({self.train_model.S: states, self.train_model.M: masks})
        return self.sess.run([self.stats_list, self._train_op], feed)[0]
