"""TensorFlow 1's API on TensorFlow 2: `compat.v1` in graph mode, with the layers and the cells that Keras 3 lacks.

The usual layers need nothing more. If they are installed, tf-keras gives `tf.keras` and the other `tf.layers`, and
tf-slim gives all of `tf.contrib.layers`.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import warnings
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from baselines_imit.compat import tf_contrib
from baselines_imit.compat.stand_ins import OFFERED, add, stand_in, supply
from baselines_imit.runtime.tf import tf

__all__ = ["is_needed", "keras_module", "load", "usual_contrib_layers", "usual_layers"]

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
    "DeviceWrapper",
    "DropoutWrapper",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "MultiRNNCell",
    "RNNCell",
    "ResidualWrapper",
]
NO_KERAS = (
    "{name} needs Keras 2, which builds in a TensorFlow 1 graph. Run `pip install --no-deps tf-keras`, with the minor "
    "version of your TensorFlow, as in tf-keras==2.22.*."
)
NO_SLIM = "{name} is not supplied without tf-slim. Run `pip install tf-slim`."


def is_needed() -> bool:
    return importlib.util.find_spec("tensorflow_core") is None  # which only 1.15 has


def _is_installed(package: str) -> bool:
    return PathFinder.find_spec(package) is not None


def keras_module(name: str) -> ModuleType:
    """What stands for `tensorflow.keras`, for the `keras` of its day, or for a module of either."""
    if not _is_installed("tf_keras"):
        raise ModuleNotFoundError(NO_KERAS.format(name=name))
    importlib.import_module("tensorflow")
    rest = name.partition("keras")[2]
    try:
        return importlib.import_module(f"tf_keras.api._v1.keras{rest}")
    except ModuleNotFoundError:  # scripts also import from its insides, such as keras.layers.core
        return importlib.import_module(f"tf_keras.src{rest}")


class _Version1(ModuleType):
    """What scripts get as `tensorflow`. Keras and TensorBoard import that too, so what only 2.x has stays in reach."""

    def __init__(self, real: ModuleType) -> None:
        super().__init__(real.__name__, real.__doc__)
        self._real, self.__spec__ = real, real.__spec__
        # baselines asks `type(x) is tf.Tensor`, and a graph's tensors are now of a subclass.
        self.Tensor = _inside("framework.ops").SymbolicTensor

    def __getattr__(self, name: str) -> Any:
        if name == "keras":
            return keras_module("tensorflow.keras")
        is_old = not name.startswith("__") and hasattr(self._real.compat.v1, name)
        return getattr(self._real.compat.v1 if is_old else self._real, name)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *dir(self._real.compat.v1)})


def _inside(name: str) -> Any:
    return importlib.import_module(f"tensorflow.python.{name}")


def usual_layers() -> dict[str, Any]:
    """Of `tf.layers`."""
    # Each of these layers calls itself deprecated.
    warnings.filterwarnings("ignore", module=r"tensorflow\.python\.keras|tf_keras|tf_slim")
    modules = {name: _inside(f"keras.legacy_tf_layers.{module}") for module, names in _LAYERS.items() for name in names}
    return {name: getattr(module, name) for name, module in modules.items()}


def usual_contrib_layers() -> dict[str, Any]:
    return {name: getattr(tf_contrib, name) for name in tf_contrib.LAYERS}


def load() -> ModuleType:
    tf.disable_v2_behavior()
    if _is_installed("tf_keras"):
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
    real = sys.modules["tensorflow"]
    module = sys.modules["tensorflow"] = _Version1(real)
    sys.modules["tensorflow.compat.v1"] = real.compat.v1

    real.compat.v1.layers = module.layers = sys.modules["tensorflow.layers"] = _layers()  # type: ignore[attr-defined]
    _supply_contrib()
    real.compat.v1.nn.rnn_cell = sys.modules["tensorflow.contrib.rnn"]
    # Scripts, loggers and tf-slim reach into TensorFlow for these.
    add(_inside("pywrap_tensorflow"), EventsWriter=_inside("client._pywrap_events_writer").EventsWriter)
    add(_inside("pywrap_tensorflow"), NewCheckpointReader=tf.train.NewCheckpointReader)
    add(_inside("framework.ops"), Tensor=real.Tensor, IndexedSlices=tf.IndexedSlices)
    add(_inside("ops.control_flow_ops"), cond=tf.cond, while_loop=tf.while_loop, Assert=tf.Assert, case=tf.case)
    return module


def _layers() -> ModuleType:
    def from_keras(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if _is_installed("tf_keras"):
            return getattr(keras_module("keras.__internal__.legacy.layers"), name)
        if name == "batch_normalization":
            return tf_contrib.batch_normalization
        raise AttributeError(NO_KERAS.format(name=f"tensorflow.layers.{name}"))

    layers = ModuleType("tensorflow.layers")
    vars(layers).update(usual_layers(), __getattr__=from_keras)
    return layers


def _public(module: Any) -> dict[str, Any]:
    return {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}


def _supply_contrib() -> None:
    supply("tensorflow.contrib")
    cells = {name: getattr(_inside("keras.layers.legacy_rnn.rnn_cell_impl"), name) for name in _CELLS}
    unrolling = {name: getattr(tf.nn, name) for name in ("static_rnn", "static_bidirectional_rnn")}
    supply("tensorflow.contrib.rnn", **cells, **unrolling)
    supply("tensorflow.contrib.staging", StagingArea=_inside("ops.data_flow_ops").StagingArea)
    supply(
        "tensorflow.contrib.distributions",
        **_public(tf.distributions),
        percentile=tf_contrib.percentile,
        MultivariateNormalDiag=tf_contrib.MultivariateNormalDiag,
    )
    supply("tensorflow.contrib.training", HParams=tf_contrib.HParams)
    OFFERED["tensorflow.contrib.keras"] = lambda: keras_module("tensorflow.contrib.keras")
    OFFERED["tensorflow.contrib.slim"] = _slim
    OFFERED["tensorflow.contrib.layers"] = _contrib_layers
    OFFERED["tensorflow.contrib.framework"] = _framework


def _slim() -> ModuleType:
    if not _is_installed("tf_slim"):
        raise ModuleNotFoundError(NO_SLIM.format(name="tensorflow.contrib.slim"))
    # TensorFlow looks for the layer behind slim's batch_norm where tf-keras no longer has it.
    OFFERED["tf_keras.legacy_tf_layers"] = lambda: stand_in("tf_keras.legacy_tf_layers")
    OFFERED["tf_keras.legacy_tf_layers.normalization"] = lambda: keras_module("keras.legacy_tf_layers.normalization")
    return importlib.import_module("tf_slim")


def _contrib_layers() -> ModuleType:
    if not _is_installed("tf_slim"):
        return stand_in("tensorflow.contrib.layers", **usual_contrib_layers())
    return stand_in("tensorflow.contrib.layers", **_public(_slim()))


def _framework() -> ModuleType:
    contents = {"nest": _inside("util.nest"), "get_or_create_global_step": tf.train.get_or_create_global_step}
    contents.update(get_global_step=tf.train.get_global_step, list_variables=tf.train.list_variables)
    contents.update(load_variable=tf.train.load_variable, is_tensor=tf.is_tensor, sort=tf.sort, argsort=tf.argsort)
    if _is_installed("tf_slim"):
        _slim()
        for module in ("tf_slim.ops.arg_scope", "tf_slim.ops.variables"):
            contents.update({name: getattr(sys.modules[module], name) for name in sys.modules[module].__all__})
    return stand_in("tensorflow.contrib.framework", **contents)
