"""The policy classes of `a2c.policies` and `ppo2.policies`, which `build_policy` replaced in August 2018."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit.common import layers
from baselines_imit.common.distributions import make_pdtype
from baselines_imit.common.input import observation_input
from baselines_imit.common.models import nature_cnn
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Session, Tensor, tf

__all__ = ["CnnPolicy", "LnLstmPolicy", "LstmPolicy", "MlpPolicy", "nature_cnn"]


class _Policy:
    """Builds in the scope `model`, for batches of `nbatch` = envs * `nsteps` rows. A subclass gives `latents`."""

    initial_state: Any = None

    def __init__(
        self, sess: Session, ob_space: Space, ac_space: Space, nbatch: int, nsteps: int, reuse: bool = False
    ) -> None:
        self.sess, self.pdtype = sess, make_pdtype(ac_space)
        self.X, x = observation_input(ob_space, nbatch)
        with tf.variable_scope("model", reuse=reuse):
            pi_latent, vf_latent = self.latents(x)
            self.vf = layers.fc(vf_latent, "vf" if isinstance(self, MlpPolicy) else "v", 1)[:, 0]
            self.pd, self.pi = self.pdtype.pdfromlatent(pi_latent, init_scale=0.01)
        action = self.pd.sample()
        self._step = [action, self.vf, self.pd.neglogp(action)]

    def latents(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Of the policy and of the value function."""
        raise NotImplementedError

    def step(self, ob: Any, *_: Any, **__: Any) -> tuple[Any, Any, Any, Any]:
        """(actions, values, next state or None, neglogp)."""
        actions, values, neglogp = self.sess.run(self._step, {self.X: ob})
        return actions, values, None, neglogp

    def value(self, ob: Any, *_: Any, **__: Any) -> np.ndarray:
        return self.sess.run(self.vf, {self.X: ob})


class MlpPolicy(_Policy):
    """Two networks of 2 x 64 tanh units."""

    def latents(self, x: Tensor) -> tuple[Tensor, Tensor]:
        def network(part: str) -> Tensor:
            h = layers.conv_to_fc(x)
            for number in (1, 2):
                h = tf.tanh(layers.fc(h, f"{part}_fc{number}", 64, init_scale=math.sqrt(2)))
            return h

        return network("pi"), network("vf")


class CnnPolicy(_Policy):
    def latents(self, x: Tensor) -> tuple[Tensor, Tensor]:
        latent = nature_cnn(x)
        return latent, latent


class LstmPolicy(_Policy):
    """The convolutional network and then an LSTM, whose state is `S`. `M` is 1 where an episode starts."""

    has_layer_norm = False

    def __init__(
        self,
        sess: Session,
        ob_space: Space,
        ac_space: Space,
        nbatch: int,
        nsteps: int,
        nlstm: int = 256,
        reuse: bool = False,
    ) -> None:
        self._sizes, self._nlstm = (nbatch // nsteps, nsteps), nlstm
        self.initial_state = np.zeros((nbatch // nsteps, 2 * nlstm), np.float32)
        self.M, self.S = tf.placeholder(tf.float32, [nbatch]), tf.placeholder(tf.float32, self.initial_state.shape)
        super().__init__(sess, ob_space, ac_space, nbatch, nsteps, reuse)

    def latents(self, x: Tensor) -> tuple[Tensor, Tensor]:
        steps, starts = (layers.batch_to_seq(it, *self._sizes) for it in (nature_cnn(x), self.M))
        outputs, self.state = layers.lstm(steps, starts, self.S, "lstm1", self._nlstm, layer_norm=self.has_layer_norm)
        latent = layers.seq_to_batch(outputs)
        return latent, latent

    def step(self, ob: Any, S: Any, M: Any) -> tuple[Any, Any, Any, Any]:
        feed = {self.X: ob, self.S: S, self.M: M}
        actions, values, neglogp, state = self.sess.run([*self._step, self.state], feed)
        return actions, values, state, neglogp

    def value(self, ob: Any, S: Any, M: Any) -> np.ndarray:
        return self.sess.run(self.vf, {self.X: ob, self.S: S, self.M: M})


class LnLstmPolicy(LstmPolicy):
    has_layer_norm = True
