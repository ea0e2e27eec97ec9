"""The networks of baselines' her."""

from __future__ import annotations

from typing import Any, Mapping

from baselines_imit.runtime.tf import Tensor, tf

from .util import nn, store_args

__all__ = ["ActorCritic"]


class ActorCritic:
    """From the observation o, the goal g and the action u: `pi_tf`, `Q_tf` at u, and `Q_pi_tf` at pi's action."""

    @store_args
    def __init__(
        self,
        inputs_tf: Mapping[str, Tensor],
        dimo: int,
        dimg: int,
        dimu: int,
        max_u: Any,
        o_stats: Any,
        g_stats: Any,
        hidden: int,
        layers: int,
        **kwargs: Any,
    ) -> None:
        self.o_tf, self.g_tf, self.u_tf = inputs_tf["o"], inputs_tf["g"], inputs_tf["u"]
        state = tf.concat([o_stats.normalize(self.o_tf), g_stats.normalize(self.g_tf)], 1)
        widths = [hidden] * layers
        with tf.variable_scope("pi"):
            self.pi_tf = max_u * tf.tanh(nn(state, [*widths, dimu]))
        with tf.variable_scope("Q"):
            self.Q_pi_tf = nn(tf.concat([state, self.pi_tf / max_u], 1), [*widths, 1])
            self.Q_tf = nn(tf.concat([state, self.u_tf / max_u], 1), [*widths, 1], reuse=True)
