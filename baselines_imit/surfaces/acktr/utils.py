"""A dense layer with weight decay, and the KL divergence of two Gaussians."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.distributions import DiagGaussianPd
from baselines_imit.common.tf_util import var_shape
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["dense", "kl_div"]

WEIGHT_DECAY = 3e-4


def dense(
    x: Tensor,
    size: int,
    name: str,
    weight_init: Any = None,
    bias_init: float = 0,
    weight_loss_dict: dict[Tensor, float] | None = None,
    reuse: Any = None,
) -> Tensor:
    """x @ w + b. With `weight_loss_dict`, the decay is noted there and added to the collection `<top scope>_losses`."""
    with tf.variable_scope(name, reuse=reuse) as scope:
        w = tf.get_variable("w", [var_shape(x)[1], size], initializer=weight_init)
        b = tf.get_variable("b", [size], initializer=tf.constant_initializer(bias_init))
        if weight_loss_dict is not None:
            weight_loss_dict.update({w: WEIGHT_DECAY, b: 0.0})
            tf.add_to_collection(f"{scope.name.split('/')[0]}_losses", WEIGHT_DECAY * tf.nn.l2_loss(w))
        return tf.nn.bias_add(tf.matmul(x, w), b)


def kl_div(action_dist1: Tensor, action_dist2: Tensor, action_size: int) -> Tensor:
    """A row of each is the means followed by the standard deviations."""
    first, second = (
        DiagGaussianPd(tf.concat([rows[:, :action_size], tf.log(rows[:, action_size:])], 1))
        for rows in (action_dist1, action_dist2)
    )
    return first.kl(second)
