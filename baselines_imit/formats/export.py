"""Writes a feed-forward policy as ONNX or as a SavedModel: a graph from raw observations to deterministic actions."""

from __future__ import annotations

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baselines_imit.common.input import encode_observation
from baselines_imit.common.tf_util import flattenallbut0, make_session
from baselines_imit.formats.loading import restore_network
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import activations, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.imports import import_extra
from baselines_imit.runtime.mixed_layers import AnyLayer, Conv, GsdeHead, Lstm, MaxPool, Residual
from baselines_imit.runtime.policy import LAYER_NORM_EPSILON, Layer, Scaling
from baselines_imit.runtime.tf import Tensor, tf
from baselines_imit.storage.files import atomic_write

__all__ = ["is_saved_model", "write_onnx", "write_saved_model"]

ONNX_OPSET = 15
OUTPUT = "actions"


class _Frozen(NamedTuple):
    graph_def: Any  # with the weights as constants
    inputs: dict[str, str]  # for each input's public name, its node's


def write_onnx(model: ModelFile, path: Path) -> None:
    tf.Graph()  # loads TensorFlow quietly, before the converter would
    converter = import_extra("tf2onnx", "onnx", "Exporting to ONNX")
    frozen = _freeze(model)
    names = {f"{node}:0": name for name, node in {**frozen.inputs, OUTPUT: OUTPUT}.items()}
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    exported, _ = converter.convert.from_graph_def(
        frozen.graph_def,
        input_names=[f"{node}:0" for node in frozen.inputs.values()],
        output_names=[f"{OUTPUT}:0"],
        opset=ONNX_OPSET,
        tensors_to_rename=names,
    )
    onnx = import_extra("onnx", "onnx", "Exporting to ONNX")
    unknown = sorted({node.op_type for node in exported.graph.node if not onnx.defs.has(node.op_type)})
    if unknown:
        raise UserError(f"The network of {model} uses {', '.join(unknown)}, which ONNX lacks. Use --to savedmodel.")
    with atomic_write(path) as file:
        file.write(exported.SerializeToString())


def is_saved_model(folder: Path) -> bool:
    """Whether the folder holds a SavedModel and nothing else."""
    own_names = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}
    return (folder / "saved_model.pb").is_file() and {path.name for path in folder.iterdir()} <= own_names


def write_saved_model(model: ModelFile, folder: Path) -> None:
    """With the tag `serve` and the signature `serving_default`. An earlier SavedModel in `folder` is replaced."""
    frozen = _freeze(model)
    folder.parent.mkdir(parents=True, exist_ok=True)
    session = make_session(num_cpu=1, graph=tf.Graph())
    with session, tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        tf.import_graph_def(frozen.graph_def, name="")
        inputs = {name: session.graph.get_tensor_by_name(f"{node}:0") for name, node in frozen.inputs.items()}
        outputs = {OUTPUT: session.graph.get_tensor_by_name(f"{OUTPUT}:0")}
        written = Path(scratch, "model")
        tf.saved_model.simple_save(session, str(written), inputs, outputs)
        if is_saved_model(folder):
            shutil.rmtree(folder)
        written.rename(folder)


def _freeze(model: ModelFile) -> _Frozen:
    """The same steps as `Policy.predict`."""
    if model.squashed and not np.isfinite(model.action_space.high - model.action_space.low).all():
        raise UserError(f"The model {model} does not record its actions' bounds. Give its env with --env.")
    with make_session(num_cpu=1, graph=tf.Graph()) as session:
        inputs: dict[str, Tensor] = {}
        x = _observations(model.observation_space, inputs)
        for scaling in model.scalings:
            x = _scaled(x, scaling)
        if model.numpy_layers is None:
            pi = restore_network(model, session, x)
            x, is_recurrent = pi.pi, pi.S is not None
        else:
            is_recurrent = any(isinstance(layer, Lstm) for layer in model.numpy_layers)
        if is_recurrent:
            raise UserError(f"The model {model} is recurrent, and only feed-forward policies are exported.")
        for layer in model.numpy_layers or ():
            x = _apply(layer, x)
        tf.identity(_actions(model, x), OUTPUT)
        graph_def = tf.graph_util.convert_variables_to_constants(session, session.graph_def, [OUTPUT])
    return _Frozen(graph_def, {name: tensor.op.name for name, tensor in inputs.items()})


def _observations(space: Space, inputs: dict[str, Tensor], name: str = "obs") -> Tensor:
    """The network's input. `inputs` gets `obs`, or `obs_<key>` for each part of a Dict or a Tuple."""
    if isinstance(space, spaces.Flat):
        return flattenallbut0(_observations(space.source, inputs, name))
    parts = spaces.parts(space)
    if parts is not None:
        return tf.concat([flattenallbut0(_observations(part, inputs, f"{name}_{key}")) for key, part in parts], 1)
    is_categorical = spaces.kind(space) in ("Discrete", "MultiDiscrete")
    inputs[name] = tf.placeholder(tf.int64 if is_categorical else tf.float32, [None, *space.shape], "input")
    start = getattr(space, "start", 0)
    return encode_observation(space, inputs[name] - start if np.any(start) else inputs[name])


def _scaled(x: Tensor, scaling: Scaling) -> Tensor:
    """A small std would magnify the rounding of the mean to float32, so what that rounds away is subtracted too."""
    mean, std = (np.asarray(values, np.float32) for values in (scaling.mean, scaling.std))
    remainder = np.asarray(scaling.mean - mean, np.float32)
    return _clipped((x - mean) / std - remainder / std, -scaling.clip, scaling.clip)


def _clipped(x: Tensor, low: Any, high: Any) -> Tensor:
    return tf.minimum(tf.maximum(x, np.float32(low)), np.float32(high))


def _apply(layer: AnyLayer, x: Tensor) -> Tensor:
    if isinstance(layer, MaxPool):
        return tf.nn.max_pool(x, [1, layer.size, layer.size, 1], [1, layer.stride, layer.stride, 1], "SAME")
    if isinstance(layer, GsdeHead):
        return _clipped(_affine(layer, x), -layer.clip, layer.clip)
    if isinstance(layer, Conv):
        strides = [1, layer.stride, layer.stride, 1]
        x = tf.nn.bias_add(tf.nn.conv2d(x, np.float32(layer.w), strides, layer.pad), np.float32(layer.b))
    elif isinstance(layer, Residual):
        first, second = layer.convolutions()
        x += _apply(second, _apply(first, tf.nn.relu(x)))
    else:
        assert isinstance(layer, Layer)
        x = _affine(layer, x)
        if layer.gamma is not None:
            x -= tf.reduce_mean(x, 1, keepdims=True)
            x = x / tf.sqrt(tf.reduce_mean(x * x, 1, keepdims=True) + LAYER_NORM_EPSILON) * layer.gamma + layer.beta
    return activations.in_tensorflow(layer.activation)(x)


def _affine(layer: Layer | GsdeHead, x: Tensor) -> Tensor:
    return tf.matmul(flattenallbut0(x), np.asarray(layer.w, np.float32)) + np.asarray(layer.b, np.float32)


def _actions(model: ModelFile, output: Tensor) -> Tensor:
    """float32 for Box actions, and otherwise int64."""
    space = model.action_space
    if spaces.is_discrete(space):
        return tf.argmax(output, 1)
    if spaces.kind(space) == "MultiDiscrete":
        return tf.stack([tf.argmax(part, 1) for part in tf.split(output, spaces.category_counts(space), 1)], 1)
    if spaces.kind(space) == "MultiBinary":
        return tf.cast(output > 0, tf.int64)
    mean = output[:, : space.shape[0]]
    if model.squashed:
        mean = np.float32(space.low) + (tf.tanh(mean) + 1) / 2 * np.float32(space.high - space.low)
    return _clipped(mean, space.low, space.high)
