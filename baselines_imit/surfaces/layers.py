"""The dense layer of baselines' own networks, with the variables' names that TensorFlow's layers gave."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.tf_util import var_shape
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["dense"]


def dense(
    x: Tensor, size: int, name: str, initializer: Any = None, reuse: Any = None, names: str = "kernel bias"
) -> Tensor:
    """x @ kernel + bias, in the scope `name`. Without an `initializer`, the kernel is Glorot-uniform."""
    kernel_name, bias_name = names.split()
    with tf.variable_scope(name, reuse=reuse):
        kernel = tf.get_variable(kernel_name, [var_shape(x)[1], size], initializer=initializer)
        return tf.matmul(x, kernel) + tf.get_variable(bias_name, [size], initializer=tf.zeros_initializer())
