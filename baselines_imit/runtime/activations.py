"""The activation functions that both TensorFlow and the NumPy actor can run, by their names in `tf.nn`."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.runtime.tf import Tensor, tf

NUMPY: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "lrelu": lambda x: np.maximum(x, 0.01 * x),  # the leaky ReLU of openai/imitation and PyTorch
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "softplus": lambda x: np.logaddexp(x, 0),
    "swish": lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)),
    "identity": lambda x: x,
}


def in_tensorflow(name: str) -> Callable[[Tensor], Tensor]:
    return _lrelu if name == "lrelu" else tf.identity if name == "identity" else getattr(tf.nn, name)


def _lrelu(x: Tensor) -> Tensor:
    return tf.nn.leaky_relu(x, 0.01)


def name_of(activation: Any) -> str | None:
    """'relu' for 'relu', 'tf.nn.relu' and the function itself. None for anything not listed above."""
    if isinstance(activation, str):
        prefix, _, name = activation.rpartition(".")
        return name if name in NUMPY and prefix in ("", "tf", "tf.nn", "tf.math") else None
    return next((name for name in NUMPY if activation is in_tensorflow(name)), None) if callable(activation) else None
