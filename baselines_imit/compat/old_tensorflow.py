"""TensorFlow 1's API on TensorFlow 2: `compat.v1` in graph mode, with the layers and the cells that Keras 3 lacks.

The usual layers need nothing more. If they are installed, tf-keras gives `tf.keras` and the other `tf.layers`, and
tf-slim gives all of `tf.contrib.layers`. tf1/ has the parts.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import warnings
from types import ModuleType
from typing import Any

from baselines_imit.compat import tf_contrib
from baselines_imit.compat.stand_ins import OFFERED, add, after_import, borrow, is_called_by_new_library, is_installed
from baselines_imit.compat.tf1 import contrib, version_0
from baselines_imit.compat.tf1.contrib import inside
from baselines_imit.compat.tf1.contrib import usual_layers as usual_contrib_layers
from baselines_imit.compat.tf1.keras import NO_KERAS, keras_module
from baselines_imit.runtime.graphs import tensor_class
from baselines_imit.runtime.tf import tf

__all__ = ["is_needed", "keras_module", "load", "public_module", "usual_contrib_layers", "usual_layers"]

VERSION = "1.15.5"  # what scripts are told, since they choose their calls by it
# TensorFlow 2 still carries the 1.x layers, outside its public API.
_LAYERS = {
    "base": ["Layer"],
    "core": ["Dense", "Dropout", "Flatten", "dense", "dropout", "flatten"],
    "convolutional": ["Conv1D", "Conv2D", "Conv2DTranspose", "conv1d", "conv2d", "conv2d_transpose", "conv3d"],
    "pooling": ["average_pooling1d", "average_pooling2d", "max_pooling1d", "max_pooling2d"],
}
# These have lost functions that the public API still has.
_THINNED = ("framework.ops", "ops.array_ops", "ops.control_flow_ops", "ops.variables")


def is_needed() -> bool:
    return importlib.util.find_spec("tensorflow_core") is None  # which only 1.15 has


class _Version1(ModuleType):
    """What scripts get as `tensorflow`. Keras and TensorBoard import that too, so what only 2.x has stays in reach."""

    def __init__(self, real: ModuleType) -> None:
        super().__init__(real.__name__, real.__doc__)
        self._real, self.__spec__ = real, real.__spec__
        # baselines asks `type(x) is tf.Tensor`, and a graph's tensors are now of a subclass.
        self.Tensor = tensor_class()

    def __getattr__(self, name: str) -> Any:
        if name == "keras":
            return keras_module("tensorflow.keras")
        if name in ("__version__", "VERSION") and not is_called_by_new_library():
            return VERSION
        is_old = not name.startswith("__") and hasattr(self._real.compat.v1, name)
        return getattr(self._real.compat.v1 if is_old else self._real, name)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *dir(self._real.compat.v1)})


def public_module(name: str) -> ModuleType | None:
    """What `import tensorflow.train` or the like must give. Left to Python, it would put version 2's in its place."""
    top, *parts = name.split(".")
    root = sys.modules.get(top)
    if not isinstance(root, _Version1) or not parts or parts[0] in ("compat", "contrib", "lite"):
        return None
    if not isinstance(getattr(root._real.compat.v1, parts[0], None), ModuleType):
        return None
    found: Any = root
    for part in parts:
        found = getattr(found, part, None)
    return found if isinstance(found, ModuleType) else None


def usual_layers() -> dict[str, Any]:
    """Of `tf.layers`."""
    # Each of these layers calls itself deprecated.
    warnings.filterwarnings("ignore", module=r"tensorflow\.python\.keras|tf_keras|tf_slim")
    modules = {name: inside(f"keras.legacy_tf_layers.{module}") for module, names in _LAYERS.items() for name in names}
    return {name: getattr(module, name) for name, module in modules.items()}


def load() -> ModuleType:
    tf.disable_v2_behavior()
    if is_installed("tf_keras"):
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
    real = sys.modules["tensorflow"]
    module: Any = _Version1(real)
    sys.modules.update({"tensorflow": module, "tensorflow.compat.v1": real.compat.v1})

    real.compat.v1.layers = module.layers = sys.modules["tensorflow.layers"] = _layers()
    contrib.install()
    real.compat.v1.nn.rnn_cell = module.contrib.rnn
    # Scripts also look names up in `tf.__dict__`, and write `from tensorflow import *`.
    functions = {name: it for name, it in vars(real.compat.v1).items() if name[0] != "_" and callable(it)}
    add(module, **functions)
    vars(module).update(version_0.names(), pywrap_tensorflow=inside("pywrap_tensorflow"))
    _restore_insides()
    _free_flags()
    return module


def _layers() -> ModuleType:
    def from_keras(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if is_installed("tf_keras"):
            return getattr(keras_module("keras.__internal__.legacy.layers"), name)
        if name == "batch_normalization":
            return tf_contrib.batch_normalization
        raise AttributeError(NO_KERAS.format(name=f"tensorflow.layers.{name}"))

    layers = ModuleType("tensorflow.layers")
    vars(layers).update(usual_layers(), __getattr__=from_keras)
    return layers


def _restore_insides() -> None:
    """Scripts, loggers, optimisers and tf-slim reach into `tensorflow.python` for these."""
    add(inside("pywrap_tensorflow"), EventsWriter=inside("client._pywrap_events_writer").EventsWriter)
    add(inside("pywrap_tensorflow"), NewCheckpointReader=tf.train.NewCheckpointReader)
    add(inside("util.nest"), is_sequence=inside("util.nest").is_nested)
    if not hasattr(inside("ops.variables"), "RefVariable"):
        add(inside("ops.variables"), RefVariable=inside("ops.ref_variable").RefVariable)
    for name in _THINNED:
        borrow(inside(name), sys.modules["tensorflow.compat.v1"])
    OFFERED["tensorflow.python.training.training_ops"] = lambda: inside("ops.gen_training_ops")
    if is_installed("tf_keras"):  # TensorFlow's own copy of Keras lacks batch normalisation and the LSTM
        after_import("tensorflow.python.keras.layers", lambda layers: borrow(layers, _LaterKerasLayers()))


class _LaterKerasLayers:
    def __getattr__(self, name: str) -> Any:
        if not name[0].isupper():
            raise AttributeError(name)
        return getattr(keras_module("keras.layers"), name)


def _free_flags() -> None:
    """Until 1.5 `tf.flags` was not absl's, whose logging has taken these names."""
    for name in ("log_dir", "v", "verbosity"):
        if name in tf.flags.FLAGS:
            tf.flags.FLAGS[name].allow_override = True
