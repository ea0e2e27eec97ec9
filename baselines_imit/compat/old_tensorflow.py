"""TensorFlow 1's API on TensorFlow 2: `compat.v1` in graph mode, with the layers and the cells that Keras 3 lacks."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import warnings
from types import ModuleType
from typing import Any

from baselines_imit.compat import tf_contrib
from baselines_imit.compat.stand_ins import supply
from baselines_imit.runtime.tf import tf

# TensorFlow 2 still carries the 1.x layers, outside its public API.
_LAYERS = {
    "base": ["Layer"],
    "core": ["Dense", "Dropout", "Flatten", "dense", "dropout", "flatten"],
    "convolutional": ["Conv1D", "Conv2D", "Conv2DTranspose", "conv1d", "conv2d", "conv2d_transpose", "conv3d"],
    "pooling": ["average_pooling1d", "average_pooling2d", "max_pooling1d", "max_pooling2d"],
}
_CELLS = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "DropoutWrapper",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "MultiRNNCell",
    "RNNCell",
]


def is_needed() -> bool:
    return importlib.util.find_spec("tensorflow_core") is None  # which only 1.15 has


class _Version1(ModuleType):
    """What scripts get as `tensorflow`. Keras and TensorBoard import that too, so what only 2.x has stays in reach."""

    def __init__(self, real: ModuleType) -> None:
        super().__init__(real.__name__, real.__doc__)
        self._real, self.__spec__ = real, real.__spec__
        # baselines asks `type(x) is tf.Tensor`, and a graph's tensors are now of a subclass.
        self.Tensor = importlib.import_module("tensorflow.python.framework.ops").SymbolicTensor

    def __getattr__(self, name: str) -> Any:
        is_old = not name.startswith("__") and hasattr(self._real.compat.v1, name)
        return getattr(self._real.compat.v1 if is_old else self._real, name)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *dir(self._real.compat.v1)})


def load() -> ModuleType:
    tf.disable_v2_behavior()
    warnings.filterwarnings(
        "ignore", module=r"tensorflow\.python\.keras"
    )  # each of these layers calls itself deprecated
    real = sys.modules["tensorflow"]
    module = sys.modules["tensorflow"] = _Version1(real)

    layers = {name: getattr(_keras(f"legacy_tf_layers.{it}"), name) for it, names in _LAYERS.items() for name in names}
    cells = {name: getattr(_keras("layers.legacy_rnn.rnn_cell_impl"), name) for name in _CELLS}
    real.compat.v1.layers = supply("tensorflow.layers", **layers, batch_normalization=tf_contrib.batch_normalization)
    supply("tensorflow.contrib")
    supply("tensorflow.contrib.layers", **{name: getattr(tf_contrib, name) for name in tf_contrib.LAYERS})
    real.compat.v1.nn.rnn_cell = supply("tensorflow.contrib.rnn", **cells, static_rnn=tf.nn.static_rnn)
    supply("tensorflow.contrib.framework", nest=importlib.import_module("tensorflow.python.util.nest"))
    distributions = {name: getattr(tf.distributions, name) for name in dir(tf.distributions) if name[0] != "_"}
    supply("tensorflow.contrib.distributions", **distributions, percentile=tf_contrib.percentile)
    sys.modules["tensorflow.compat.v1"] = real.compat.v1
    return module


def _keras(name: str) -> ModuleType:
    return importlib.import_module(f"tensorflow.python.keras.{name}")
