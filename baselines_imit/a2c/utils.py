"""Layers and their initialisers, which draw from NumPy's global generator."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.tf_util import intprod, normc_initializer, var_shape
from baselines_imit.core.tf import Tensor, tf

Initializer = Callable[..., np.ndarray]


def ortho_init(scale: float = 1.0) -> Initializer:
    """Orthogonal weights times `scale`. A convolution's kernel counts as a matrix with a column per filter."""

    def initializer(shape: Sequence[int], dtype: Any = None, partition_info: Any = None) -> np.ndarray:
        normal = np.random.standard_normal((intprod(shape[:-1]), shape[-1]))
        left, _, right = np.linalg.svd(normal, full_matrices=False)
        orthogonal = left if left.shape == normal.shape else right
        return (scale * orthogonal).reshape(shape).astype(np.float32)

    return initializer


def glorot_init(scale: float = 1.0) -> Initializer:
    def initializer(shape: Sequence[int], dtype: Any = None, partition_info: Any = None) -> np.ndarray:
        limit = scale * np.sqrt(6 / sum(shape))
        return np.random.uniform(-limit, limit, tuple(shape)).astype(np.float32)

    return initializer


INITIALIZERS: dict[str, Callable[[float], Initializer]] = {
    "orthogonal": ortho_init,
    "normc": normc_initializer,
    "glorot": glorot_init,
}


def fc(
    x: Tensor, scope: str, nh: int, *, init_scale: float = 1.0, init_bias: float = 0.0, init: str = "orthogonal"
) -> Tensor:
    """x @ w + b, with the variables `<scope>/w` [in, nh] and `<scope>/b` [nh]."""
    with tf.variable_scope(scope):
        w = tf.get_variable("w", [var_shape(x)[1], nh], initializer=INITIALIZERS[init](init_scale))
        b = tf.get_variable("b", [nh], initializer=tf.constant_initializer(init_bias))
        return tf.nn.bias_add(tf.matmul(x, w), b)


def conv(
    x: Tensor, scope: str, *, nf: int, rf: int, stride: int, pad: str = "VALID", init_scale: float = 1.0
) -> Tensor:
    """`nf` filters of size `rf` x `rf` on images [batch, height, width, channels]."""
    with tf.variable_scope(scope):
        w = tf.get_variable("w", [rf, rf, var_shape(x)[3], nf], initializer=ortho_init(init_scale))
        b = tf.get_variable("b", [1, 1, 1, nf], initializer=tf.constant_initializer(0.0))
        return tf.nn.conv2d(x, w, strides=[1, stride, stride, 1], padding=pad) + b


def conv_to_fc(x: Tensor) -> Tensor:
    """Flattens all but the batch axis."""
    shape = var_shape(x)
    return x if len(shape) == 2 else tf.reshape(x, [-1, intprod(shape[1:])])
