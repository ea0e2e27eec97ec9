"""The policy that baselines' ppo1 scripts build themselves, with its variables' names."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.tf_util import normc_initializer, var_shape
from baselines_imit.runtime.tf import Tensor, tf

from ..gail import mlp_policy

__all__ = ["MlpPolicy", "dense"]


def dense(x: Tensor, size: int, name: str, gain: float) -> Tensor:
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [var_shape(x)[1], size], initializer=normc_initializer(gain))
        return tf.matmul(x, kernel) + tf.get_variable("bias", [size], initializer=tf.zeros_initializer())


class MlpPolicy(mlp_policy.MlpPolicy):
    """Its arguments after the name are ob_space, ac_space, hid_size, num_hid_layers and gaussian_fixed_var."""

    logstd_name = "pol/logstd"

    def __init__(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(name, False, *args, **kwargs)

    def layer(self, x: Tensor, size: int, part: str, name: str, gain: float) -> Tensor:
        return dense(x, size, f"{part}/{name}", gain)
