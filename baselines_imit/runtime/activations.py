"""The activation functions that both TensorFlow and the NumPy actor can run, mostly by their names in `tf.nn`."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from baselines_imit.runtime.tf import Tensor, tf

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr  # slow to import

    return x * ndtr(x)


NUMPY: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "lrelu": lambda x: np.maximum(x, 0.01 * x),  # the leaky ReLU of openai/imitation and PyTorch
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "selu": lambda x: _SELU_SCALE * (np.maximum(x, 0) + _SELU_ALPHA * np.expm1(np.minimum(x, 0))),
    "gelu": _gelu,
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "softplus": lambda x: np.logaddexp(x, 0),
    "swish": lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)),
    "identity": lambda x: x,
}

_NOT_IN_TF_NN: dict[str, Callable[[Tensor], Tensor]] = {
    "lrelu": lambda x: tf.nn.leaky_relu(x, 0.01),
    "gelu": lambda x: 0.5 * x * (1 + tf.math.erf(x / math.sqrt(2))),
    "mish": lambda x: x * tf.tanh(tf.nn.softplus(x)),
}


def in_tensorflow(name: str) -> Callable[[Tensor], Tensor]:
    return _NOT_IN_TF_NN.get(name) or getattr(tf if name == "identity" else tf.nn, name)


def name_of(activation: Any) -> str | None:
    """'relu' for 'relu', 'tf.nn.relu' and the function itself. None for anything not listed above."""
    if isinstance(activation, str):
        prefix, _, name = activation.rpartition(".")
        return name if name in NUMPY and prefix in ("", "tf", "tf.nn", "tf.math") else None
    return next((name for name in NUMPY if activation is in_tensorflow(name)), None) if callable(activation) else None
