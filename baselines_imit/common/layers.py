"""Layers and their initialisers, which draw from NumPy's global generator."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.a2c_util import *  # noqa: F403  (this module is also baselines' a2c.utils)
from baselines_imit.common.tf_util import flattenallbut0, intprod, normc_initializer, var_shape
from baselines_imit.runtime.tf import Tensor, tf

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
        limit = scale * np.sqrt(6 / (intprod(shape[:-2]) * sum(shape[-2:])))
        return np.random.uniform(-limit, limit, tuple(shape)).astype(np.float32)

    return initializer


INITIALIZERS: dict[str, Callable[[float], Initializer]] = {
    "orthogonal": ortho_init,
    "normc": normc_initializer,
    "glorot": glorot_init,
}


def fc(
    x: Tensor, scope: str, nh: int, *, init_scale: float = 1.0, init_bias: Any = 0.0, init: str = "orthogonal"
) -> Tensor:
    """x @ w + b, with the variables `<scope>/w` [in, nh] and `<scope>/b` [nh]."""
    with tf.variable_scope(scope):
        w = tf.get_variable("w", [var_shape(x)[1], nh], initializer=INITIALIZERS[init](init_scale))
        b = tf.get_variable("b", [nh], initializer=tf.constant_initializer(init_bias))
        return tf.nn.bias_add(tf.matmul(x, w), b)


def conv(
    x: Tensor,
    scope: str,
    *,
    nf: int,
    rf: int,
    stride: int,
    pad: str = "VALID",
    init_scale: float = 1.0,
    init: str = "orthogonal",
    one_dim_bias: bool = False,
    data_format: str = "NHWC",
) -> Tensor:
    """`nf` filters of size `rf` x `rf` on images [batch, height, width, channels], or with 'NCHW' channels first."""
    if data_format == "NCHW":
        how: Any = dict(
            nf=nf, rf=rf, stride=stride, pad=pad, init_scale=init_scale, init=init, one_dim_bias=one_dim_bias
        )
        return tf.transpose(conv(tf.transpose(x, [0, 2, 3, 1]), scope, **how), [0, 3, 1, 2])
    with tf.variable_scope(scope):
        w = tf.get_variable("w", [rf, rf, var_shape(x)[3], nf], initializer=INITIALIZERS[init](init_scale))
        b = tf.get_variable("b", [nf] if one_dim_bias else [1, 1, 1, nf], initializer=tf.constant_initializer(0.0))
        return tf.nn.conv2d(x, w, strides=[1, stride, stride, 1], padding=pad) + b


conv_to_fc = flattenallbut0


def layer_norm(x: Tensor, gain_name: str, bias_name: str, epsilon: float) -> Tensor:
    return _layer_normaliser(var_shape(x)[1], gain_name, bias_name, epsilon)(x)


def _layer_normaliser(size: int, gain_name: str, bias_name: str, epsilon: float = 1e-5) -> Callable[[Tensor], Tensor]:
    bias = tf.get_variable(bias_name, [size], initializer=tf.constant_initializer(0.0))
    gain = tf.get_variable(gain_name, [size], initializer=tf.constant_initializer(1.0))

    def normalise(x: Tensor) -> Tensor:
        centred = x - tf.reduce_mean(x, 1, keepdims=True)
        return centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), 1, keepdims=True) + epsilon) * gain + bias

    return normalise


def lstm_over_steps(
    x: Tensor, starts: Tensor, state: Tensor, scope: str, nh: int, layer_norm: bool = False, init_scale: float = 1.0
) -> tuple[Tensor, Tensor]:
    """An LSTM on x [envs * T, in], env by env. Returns its outputs [envs * T, nh] and its last state.

    A state [envs, 2 * nh] is the cell, then the output. It is zeroed before each step where `starts` [envs * T] is 1.
    """
    with tf.variable_scope(scope):
        wx = tf.get_variable("wx", [var_shape(x)[1], 4 * nh], initializer=ortho_init(init_scale))
        wh = tf.get_variable("wh", [nh, 4 * nh], initializer=ortho_init(init_scale))
        b = tf.get_variable("b", [4 * nh], initializer=tf.constant_initializer(0.0))
        norm_x, norm_h, norm_c = (
            _layer_normaliser(size, f"g{part}", f"b{part}") if layer_norm else tf.identity
            for part, size in (("x", 4 * nh), ("h", 4 * nh), ("c", nh))
        )

    def by_step(rows: Tensor, width: int) -> Tensor:
        return tf.transpose(tf.reshape(rows, [tf.shape(state)[0], -1, width]), [1, 0, 2])

    def step(before: Tensor, inputs: Sequence[Tensor]) -> Tensor:
        driven, start = inputs
        cell, output = tf.split(before * (1 - start), 2, axis=1)
        write, keep, read, candidate = tf.split(driven + norm_h(tf.matmul(output, wh)), 4, axis=1)
        cell = tf.sigmoid(keep) * cell + tf.sigmoid(write) * tf.tanh(candidate)
        return tf.concat([cell, tf.sigmoid(read) * tf.tanh(norm_c(cell))], 1)

    states = tf.scan(step, (by_step(norm_x(tf.matmul(x, wx)) + b, 4 * nh), by_step(starts, 1)), state)
    tf.gradients(states, [wx, wh])  # TensorFlow 2 rewrites a loop for its first gradient, which no session may precede
    return tf.reshape(tf.transpose(states[:, :, nh:], [1, 0, 2]), [-1, nh]), states[-1]


def batch_to_seq(h: Tensor, nbatch: int, nsteps: int, flat: bool = False) -> list[Tensor]:
    """Rows [nbatch * nsteps, ...], env by env, as one tensor for each step: [nbatch, width], or [nbatch] if `flat`."""
    return tf.unstack(tf.reshape(h, [nbatch, nsteps] if flat else [nbatch, nsteps, -1]), axis=1)


def seq_to_batch(h: Sequence[Tensor], flat: bool = False) -> Tensor:
    """The inverse of `batch_to_seq`."""
    return tf.reshape(tf.stack(h, 1), [-1] if flat else [-1, var_shape(h[0])[-1]])


def lstm(
    xs: Sequence[Tensor],
    ms: Sequence[Tensor],
    s: Tensor,
    scope: str,
    nh: int,
    init_scale: float = 1.0,
    *,
    layer_norm: bool = False,
) -> tuple[list[Tensor], Tensor]:
    """`lstm_over_steps` for inputs and episode starts as `batch_to_seq` gives them.

    Its variables are made in baselines' order, since scripts also restore them by position.
    """
    shapes = {"wx": [var_shape(xs[0])[1], 4 * nh], "wh": [nh, 4 * nh], "gc": [nh], "bc": [nh]}
    starts = {"w": ortho_init(init_scale), "g": tf.ones_initializer(), "b": tf.zeros_initializer()}
    with tf.variable_scope(scope):
        for name in ("wx", "gx", "bx", "wh", "gh", "bh", "b", "gc", "bc") if layer_norm else ("wx", "wh", "b"):
            tf.get_variable(name, shapes.get(name, [4 * nh]), initializer=starts[name[0]])
    with tf.variable_scope(tf.get_variable_scope(), reuse=True):
        outputs, state = lstm_over_steps(seq_to_batch(xs), seq_to_batch(ms, flat=True), s, scope, nh, layer_norm)
    return tf.unstack(tf.reshape(outputs, [var_shape(xs[0])[0] or -1, len(xs), nh]), axis=1), state


lnlstm = functools.partial(lstm, layer_norm=True)
