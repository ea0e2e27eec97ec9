"""The usual functions of `tf.contrib`, and `tf.layers.batch_normalization`, for when tf-slim and tf-keras are absent.

Variables have TensorFlow 1.15's names and are made in its order, since scripts also restore weights by position.
A keyword that is not listed here is a TypeError, never ignored.
"""

from __future__ import annotations

import json
import re
from typing import Any, Callable, Sequence

from baselines_imit.common.tf_util import flattenallbut0, var_shape
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf

LAYERS = [
    "apply_regularization",
    "conv2d",
    "convolution2d",
    "flatten",
    "fully_connected",
    "l1_regularizer",
    "l2_regularizer",
    "layer_norm",
    "variance_scaling_initializer",
    "xavier_initializer",
    "xavier_initializer_conv2d",
]
_DEFAULT: Any = object()  # where None has a meaning of its own
Regularizer = Callable[[Tensor], Any]


def variance_scaling_initializer(
    factor: float = 2.0, mode: str = "FAN_IN", uniform: bool = False, seed: int | None = None, dtype: Any = "float32"
) -> Any:
    # contrib made up for the truncation with a factor of 1.3 in the variance, where TensorFlow uses 1 / 0.8796^2.
    scale, distribution = (factor, "uniform") if uniform else (factor * 1.3 * 0.87962566**2, "truncated_normal")
    return tf.variance_scaling_initializer(scale, mode.lower(), distribution, seed, dtype)


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = "float32") -> Any:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def l1_regularizer(scale: float, scope: str | None = None) -> Regularizer:
    return lambda weights: scale * tf.reduce_sum(tf.abs(weights))


def l2_regularizer(scale: float, scope: str | None = None) -> Regularizer:
    return lambda weights: scale * tf.nn.l2_loss(weights)


def apply_regularization(regularizer: Regularizer, weights_list: Sequence[Tensor] | None = None) -> Tensor:
    penalty = tf.add_n([regularizer(weights) for weights in weights_list or tf.get_collection(tf.GraphKeys.WEIGHTS)])
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, penalty)
    return penalty


def flatten(inputs: Tensor, scope: str | None = None) -> Tensor:
    return flattenallbut0(tf.convert_to_tensor(inputs))


def _layer(
    inputs: Tensor,
    shape: Sequence[int],
    multiply: Callable[[Tensor], Tensor],
    default_scope: str,
    activation_fn: Any = _DEFAULT,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = None,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: Any = _DEFAULT,
    biases_regularizer: Regularizer | None = None,
    reuse: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """`multiply(weights)`, then the normaliser or else the biases, then the activation, which is ReLU by default."""
    with tf.variable_scope(scope, default_scope, [inputs], reuse=reuse):
        start, dtype = weights_initializer or xavier_initializer(), inputs.dtype
        outputs = multiply(tf.get_variable("weights", shape, dtype, start, weights_regularizer, trainable))
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        elif biases_initializer is not None:
            start = tf.zeros_initializer() if biases_initializer is _DEFAULT else biases_initializer
            outputs += tf.get_variable("biases", shape[-1:], dtype, start, biases_regularizer, trainable)
        activation = tf.nn.relu if activation_fn is _DEFAULT else activation_fn
        return outputs if activation is None else activation(outputs)


def fully_connected(inputs: Tensor, num_outputs: int, *args: Any, **kwargs: Any) -> Tensor:
    x = tf.convert_to_tensor(inputs)

    def multiply(weights: Tensor) -> Tensor:
        return tf.matmul(x, weights) if x.shape.ndims == 2 else tf.tensordot(x, weights, 1)

    return _layer(x, [var_shape(x)[-1], num_outputs], multiply, "fully_connected", *args, **kwargs)


def conv2d(
    inputs: Tensor, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME", **kwargs: Any
) -> Tensor:
    x = tf.convert_to_tensor(inputs)
    size, strides = ([it, it] if isinstance(it, int) else list(it) for it in (kernel_size, stride))

    def multiply(weights: Tensor) -> Tensor:
        return tf.nn.conv2d(x, weights, [1, *strides, 1], padding.upper())

    return _layer(x, [*size, var_shape(x)[-1], num_outputs], multiply, "Conv", **kwargs)


convolution2d, xavier_initializer_conv2d = conv2d, xavier_initializer


def _shift(size: int, trainable: bool) -> Tensor:
    return tf.get_variable("beta", [size], initializer=tf.zeros_initializer(), trainable=trainable)


def _gain(size: int, trainable: bool) -> Tensor:
    return tf.get_variable("gamma", [size], initializer=tf.ones_initializer(), trainable=trainable)


def layer_norm(
    inputs: Tensor,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    scope: Any = None,
) -> Tensor:
    x = tf.convert_to_tensor(inputs)
    with tf.variable_scope(scope, "LayerNorm", [x], reuse=reuse):
        mean, variance = tf.nn.moments(x, list(range(x.shape.ndims))[begin_norm_axis:], keepdims=True)
        beta = _shift(var_shape(x)[-1], trainable) if center else None
        gamma = _gain(var_shape(x)[-1], trainable) if scale else None
        outputs = tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-12)
        return outputs if activation_fn is None else activation_fn(outputs)


def batch_normalization(
    inputs: Tensor,
    axis: int = -1,
    momentum: float = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    *,
    training: Any = False,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> Tensor:
    """The moving statistics change when the operations in UPDATE_OPS are run."""
    x = tf.convert_to_tensor(inputs)
    size, rank = var_shape(x)[-1], x.shape.ndims
    if axis not in (-1, rank - 1):
        raise UserError(f"batch_normalization is supplied for the last axis, not for axis {axis}. Transpose the input.")
    with tf.variable_scope(name, "batch_normalization", [x], reuse=reuse):
        gamma = _gain(size, trainable) if scale else None  # before beta, unlike in layer_norm
        beta = _shift(size, trainable) if center else None
        moving = [
            tf.get_variable(part, [size], initializer=start, trainable=False)
            for part, start in (("moving_mean", tf.zeros_initializer()), ("moving_variance", tf.ones_initializer()))
        ]
        used = moving
        if training is not False:
            used = [tf.where(training, *pair) for pair in zip(tf.nn.moments(x, list(range(rank - 1))), moving)]
            rows = tf.cast(tf.size(x) // size, tf.float32)
            unbiased = rows / tf.maximum(rows - 1, 1) if rank == 4 else 1.0  # as the fused kernel for images has it
            for variable, target in zip(moving, (used[0], used[1] * unbiased)):
                step = tf.cast(training, tf.float32) * (1 - momentum) * (variable - target)
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_sub(variable, step))
        return tf.nn.batch_normalization(x, *used, beta, gamma, epsilon)


def percentile(
    x: Tensor, q: float, axis: int | None = None, interpolation: str | None = None, keep_dims: bool = False
) -> Tensor:
    """One of the values: by default the nearest to the percentile, with ties rounded in the descending order."""
    rounding = {None: tf.round, "nearest": tf.round, "lower": tf.ceil, "higher": tf.floor}[interpolation]
    x = tf.convert_to_tensor(x)
    descending = tf.sort(tf.reshape(x, [-1]) if axis is None else x, axis or 0, "DESCENDING")
    last = tf.cast(tf.shape(descending)[axis or 0] - 1, tf.float64)
    index = tf.cast(rounding(last * (1 - tf.cast(q, tf.float64) / 100)), tf.int32)
    value = tf.gather(descending, index, axis=axis or 0)
    if not keep_dims:
        return value
    return tf.reshape(value, [1] * x.shape.ndims) if axis is None else tf.expand_dims(value, axis)


class MultivariateNormalDiag:
    """Independent Gaussians along the last axis. Densities and entropies are summed over it."""

    def __init__(self, loc: Tensor = None, scale_diag: Tensor = None, **checks_and_name: Any) -> None:
        self.loc = tf.zeros_like(scale_diag) if loc is None else tf.convert_to_tensor(loc)
        scale = tf.ones_like(self.loc) if scale_diag is None else scale_diag
        self._normal = tf.distributions.Normal(self.loc, scale, **checks_and_name)
        self.sample, self.mean, self.mode = self._normal.sample, self._normal.mean, self._normal.mode
        self.stddev, self.variance = self._normal.stddev, self._normal.variance

    def log_prob(self, value: Tensor) -> Tensor:
        return tf.reduce_sum(self._normal.log_prob(value), -1)

    def prob(self, value: Tensor) -> Tensor:
        return tf.exp(self.log_prob(value))

    def entropy(self) -> Tensor:
        return tf.reduce_sum(self._normal.entropy(), -1)

    def kl_divergence(self, other: MultivariateNormalDiag) -> Tensor:
        return tf.reduce_sum(self._normal.kl_divergence(other._normal), -1)


def kl_divergence(distribution_a: Any, distribution_b: Any, *args: Any, **kwargs: Any) -> Tensor:
    if isinstance(distribution_a, MultivariateNormalDiag):
        return distribution_a.kl_divergence(distribution_b)
    return tf.distributions.kl_divergence(distribution_a, distribution_b, *args, **kwargs)


class HParams:
    """Hyperparameters as attributes. Only those that exist can be set."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def __repr__(self) -> str:
        return f"HParams({self.values()})"

    def values(self) -> dict[str, Any]:
        return dict(vars(self))

    def get(self, key: str, default: Any = None) -> Any:
        return vars(self).get(key, default)

    def add_hparam(self, name: str, value: Any) -> None:
        if name in self:
            raise UserError(f"There is a hyperparameter {name} already. Change it with set_hparam.")
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        if name not in self:
            raise UserError(f"There is no hyperparameter {name}. Add it with add_hparam.")
        setattr(self, name, value)

    def override_from_dict(self, values_dict: dict[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> HParams:
        """From text such as 'lr=0.1,sizes=[64,64]'. A value gets the type of the one that it replaces."""
        for assignment in filter(None, re.split(r",\s*(?![^[]*\])", values)):
            name, _, text = (part.strip() for part in assignment.partition("="))
            old = self.get(name, "")
            if isinstance(old, (list, tuple)):
                self.set_hparam(name, [_like(old[0], part.strip()) for part in text.strip("[]").split(",")])
            else:
                self.set_hparam(name, _like(old, text))
        return self

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, **how: Any) -> str:
        return json.dumps(self.values(), **how)


def _like(old: Any, text: str) -> Any:
    if isinstance(old, bool):
        return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
    return type(old)(text)
