"""Where each module of `tf.contrib` is found today: in TensorFlow itself, tf-slim or TensorFlow Probability."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

from baselines_imit.compat import tf_contrib
from baselines_imit.compat.stand_ins import OFFERED, is_installed, offer, stand_in, supply
from baselines_imit.compat.tf1.keras import keras_module
from baselines_imit.runtime.tf import tf

__all__ = ["inside", "install", "usual_layers"]

CONTRIB = "tensorflow.contrib"
NO_SLIM = "{name} is not supplied without tf-slim. Run `pip install tf-slim`."
MORE_DISTRIBUTIONS = " For the other distributions and the bijectors, run `pip install tensorflow-probability`."

# Scripts import from contrib's insides too. Each of these gives the contents of a public module.
_INSIDES = {
    "distributions.python.ops": "distributions",
    "framework.python.ops": "framework",
    "framework.python.ops.variables": "framework",
    "layers.python.layers.initializers": "layers",
    "layers.python.layers.layers": "layers",
    "layers.python.layers.regularizers": "layers",
    "rnn.core_rnn_cell": "rnn",
    "rnn.python.ops.core_rnn_cell": "rnn",
    "rnn.python.ops.rnn_cell": "rnn",
    "rnn.rnn_cell": "rnn",
    "training.python.training.hparam": "training",
}
_OF_SLIM = {
    "layers.python.layers.utils": ".layers.utils",
    "losses": ".losses",
    "metrics": ".metrics",
    "slim": "",
    "slim.nets": ".nets",
}
_IN_FRAMEWORK = ("TensorSpec", "argsort", "assert_same_float_dtype", "assert_scalar", "is_tensor", "sort")
_FROM_TRAIN = ("get_global_step", "get_or_create_global_step", "init_from_checkpoint", "list_variables")
_EAGER = ("GradientTape", "TensorSpec", "custom_gradient", "enable_eager_execution", "executing_eagerly", "function")


def inside(name: str) -> Any:
    """A module of TensorFlow's that is not public."""
    return importlib.import_module(f"tensorflow.python.{name}")


def usual_layers() -> dict[str, Any]:
    return {name: getattr(tf_contrib, name) for name in tf_contrib.LAYERS}


def install() -> None:
    supply(CONTRIB)
    makers = dict(checkpoint=_checkpoint, data=_data, distributions=_distributions, eager=_eager, framework=_framework)
    makers.update(layers=_layers, staging=_staging, summary=_summary, training=_training)
    for name, contents in makers.items():
        OFFERED[f"{CONTRIB}.{name}"] = functools.partial(_made_of, name, contents)
    for name, public in _INSIDES.items():
        _offer_inside(name, functools.partial(importlib.import_module, f"{CONTRIB}.{public}"))
    for name, part in _OF_SLIM.items():
        _offer_inside(name, functools.partial(_slim, part))
    offer(f"{CONTRIB}.opt", ".tf1.optimizers")
    offer(f"{CONTRIB}.rnn", ".tf1.cells")
    _offer_inside("keras", functools.partial(keras_module, f"{CONTRIB}.keras"))
    _offer_inside("distributions.bijectors", _bijectors)
    _offer_inside("tensorboard.plugins.projector", lambda: importlib.import_module("tensorboard.plugins.projector"))


def _made_of(name: str, contents: Any) -> ModuleType:
    return stand_in(f"{CONTRIB}.{name}", **contents())


def _offer_inside(name: str, make: Any) -> None:
    """The packages above it are empty, unless they are offered already."""
    OFFERED[f"{CONTRIB}.{name}"] = make
    while "." in name:
        name = name.rpartition(".")[0]
        OFFERED.setdefault(f"{CONTRIB}.{name}", functools.partial(stand_in, f"{CONTRIB}.{name}"))


def _public(module: Any) -> dict[str, Any]:
    return {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}


def _chosen(module: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names}


def _slim(part: str = "") -> ModuleType:
    if not is_installed("tf_slim"):
        raise ModuleNotFoundError(NO_SLIM.format(name=f"{CONTRIB}.slim{part}"))
    # TensorFlow looks for the layer behind slim's batch_norm where tf-keras no longer has it.
    OFFERED["tf_keras.legacy_tf_layers"] = lambda: stand_in("tf_keras.legacy_tf_layers")
    OFFERED["tf_keras.legacy_tf_layers.normalization"] = lambda: keras_module("keras.legacy_tf_layers.normalization")
    return importlib.import_module(f"tf_slim{part}")


def _layers() -> dict[str, Any]:
    return _public(_slim()) if is_installed("tf_slim") else usual_layers()


def _framework() -> dict[str, Any]:
    contents = {**_chosen(tf, *_IN_FRAMEWORK), **_chosen(tf.train, *_FROM_TRAIN, "load_checkpoint", "load_variable")}
    contents.update(_chosen(inside("framework.smart_cond"), "smart_case", "smart_cond", "smart_constant_value"))
    contents.update(_chosen(inside("util.deprecation"), "deprecated", "deprecated_arg_values", "deprecated_args"))
    contents.update(nest=inside("util.nest"), get_name_scope=inside("framework.ops").get_name_scope)
    if is_installed("tf_slim"):
        _slim()
        for module in (sys.modules["tf_slim.ops.arg_scope"], sys.modules["tf_slim.ops.variables"]):
            contents.update(_chosen(module, *module.__all__))
    return contents


def _training() -> dict[str, Any]:
    contents = {"HParams": tf_contrib.HParams, "checkpoints_iterator": tf.train.checkpoints_iterator}
    for module in map(_slim, (".training.training", ".training.evaluation") if is_installed("tf_slim") else ()):
        contents.update(_chosen(module, *module.__all__))
    return contents


def _distributions() -> dict[str, Any]:
    """All from one library, since those that hold another, such as a mixture, take only their own library's."""
    if is_installed("tensorflow_probability"):
        library = importlib.import_module("tensorflow_probability")
        contents = _public(library.distributions)
        contents.update(_chosen(library.math, "fill_triangular", "reduce_weighted_logsumexp", "softplus_inverse"))
    else:
        contents = {**_public(tf.distributions), "MultivariateNormalDiag": tf_contrib.MultivariateNormalDiag}
        contents.update(kl_divergence=tf_contrib.kl_divergence, _remedy=MORE_DISTRIBUTIONS)
    return {**contents, "percentile": tf_contrib.percentile}


def _bijectors() -> ModuleType:
    if not is_installed("tensorflow_probability"):
        raise ModuleNotFoundError(f"{CONTRIB}.distributions.bijectors is not supplied.{MORE_DISTRIBUTIONS}")
    return importlib.import_module("tensorflow_probability").bijectors


def _staging() -> dict[str, Any]:
    return _chosen(inside("ops.data_flow_ops"), "MapStagingArea", "StagingArea")


def _data() -> dict[str, Any]:
    return {**_public(tf.data.experimental), **_chosen(tf.data, "Dataset", "Iterator", "TFRecordDataset")}


def _checkpoint() -> dict[str, Any]:
    trackable = inside("trackable.autotrackable").AutoTrackable
    return {"Checkpointable": trackable, "CheckpointManager": tf.train.CheckpointManager}


def _eager() -> dict[str, Any]:
    contents = {**_chosen(tf, *_EAGER), "Checkpoint": tf.train.Checkpoint, "py_func": tf.py_function}
    return {**contents, "defun": tf.function, "Variable": inside("ops.resource_variable_ops").ResourceVariable}


def _summary() -> dict[str, Any]:
    module = inside("ops.summary_ops_v2")
    when = ("always_record_summaries", "never_record_summaries", "record_summaries_every_n_global_steps")
    what = ("audio", "generic", "histogram", "image", "scalar")
    writing = ("create_file_writer", "flush", "initialize", "should_record_summaries", "summary_writer_initializer_op")
    return {**_chosen(module, *when, *what, *writing), "all_summary_ops": module.all_v2_summary_ops}
