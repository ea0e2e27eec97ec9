"""`tf.keras`, and the `keras` of its day, from tf-keras: Keras 2, which builds in a TensorFlow 1 graph."""

from __future__ import annotations

import importlib
import re
from types import ModuleType
from typing import Any

from baselines_imit.compat.stand_ins import borrow, is_installed
from baselines_imit.runtime.tf import tf

__all__ = ["NO_KERAS", "keras_module"]

NO_KERAS = (
    "{name} needs Keras 2, which builds in a TensorFlow 1 graph. Run `pip install --no-deps tf-keras`, with the minor "
    "version of your TensorFlow, as in tf-keras==2.22.*. It needs Python 3.9 or later."
)
# The modules of Keras 2.0 to 2.2, and the public module that has their contents.
_MOVED = {
    r"\.layers\.(advanced_activations|convolutional|core|embeddings|merge|noise|normalization)$": ".layers",
    r"\.layers\.(pooling|recurrent|wrappers)$": ".layers",
    r"\.engine\.topology$": ".layers",
    r"\.engine\.network$": ".models",
    r"\.backend\.(common|tensorflow_backend)$": ".backend",
    r"\.objectives$": ".losses",
}
# The modules that had more in them: modules of their own, and the names of these.
_WITH_MORE = {
    "": [],
    ".backend": [],
    ".engine": ["keras.layers", "keras.models"],
    ".layers": [],
    ".models": ["keras.layers"],
    ".utils": [],
}
_extended: set[str] = set()


def keras_module(name: str) -> ModuleType:
    """What stands for `tensorflow.keras`, for `keras`, or for a module of either."""
    if not is_installed("tf_keras"):
        raise ModuleNotFoundError(NO_KERAS.format(name=name))
    importlib.import_module("tensorflow")
    rest = name.partition("keras")[2]
    rest = next((new for old, new in _MOVED.items() if re.match(old, rest)), rest)
    try:
        module = importlib.import_module(f"tf_keras.api._v1.keras{rest}")
    except ModuleNotFoundError:  # scripts also import from its insides, such as keras.utils.np_utils
        module = importlib.import_module(f"tf_keras.src{rest}")
    if rest in _WITH_MORE and rest not in _extended:
        _extended.add(rest)
        if rest == ".backend":
            module.function = _allowing_no_outputs(module.function)  # type: ignore[attr-defined]
        borrow(module, _ModulesUnder(rest), *map(keras_module, _WITH_MORE[rest]))
    return module


def _allowing_no_outputs(make: Any) -> Any:
    """`K.function(inputs, [], updates=...)` is how agents in Keras trained."""

    def function(inputs: Any, outputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not (isinstance(outputs, (list, tuple)) and len(outputs) == 0):
            return make(inputs, outputs, *args, **kwargs)
        call = make(inputs, [tf.constant(0)], *args, **kwargs)
        return lambda values: call(values)[1:]

    return function


class _ModulesUnder:
    """For `from keras.utils import np_utils`, which Python would look for under the module's real name."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> ModuleType:
        try:
            return keras_module(f"keras{self._package}.{name}")
        except ModuleNotFoundError:
            raise AttributeError(name) from None
