"""What `tf_util` had until January 2018: NumPy-like reductions, dense layers, inputs and scopes."""

from __future__ import annotations

import builtins
import importlib
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common import tf_util
from baselines_imit.common.a2c_util import get_by_index, sample
from baselines_imit.runtime.tf import Tensor, tf

__all__ = [
    "ALREADY_INITIALIZED",
    "BatchInput",
    "Module",
    "PlacholderTfInput",
    "TfInput",
    "Uint8Input",
    "absolute_scope_name",
    "argmax",
    "categorical_sample_logits",
    "clip",
    "concatenate",
    "dense",
    "densenobias",
    "dropout",
    "ensure_tf_input",
    "eval",
    "fancy_slice_2d",
    "get_parents",
    "is_placeholder",
    "l2loss",
    "lengths_to_mask",
    "max",
    "mean",
    "mem_friendly_function",
    "min",
    "minimize_and_clip",
    "module",
    "reset",
    "scope_name",
    "scope_vars",
    "set_value",
    "std",
    "sum",
    "topsorted",
    "var",
    "wndense",
]

# These moved to deepq, which as an old import path is a higher layer.
_inputs: Any = importlib.import_module("baselines_imit.deepq.utils")
_graph: Any = importlib.import_module("baselines_imit.deepq.build_graph")
TfInput, PlacholderTfInput = _inputs.TfInput, _inputs.PlaceholderTfInput
BatchInput, Uint8Input = _inputs.BatchInput, _inputs.Uint8Input
scope_vars, scope_name, absolute_scope_name = _graph.scope_vars, _graph.scope_name, _graph.absolute_scope_name

# Scripts clear it or add to it. `initialize` asks the session instead, so it need not be right.
ALREADY_INITIALIZED: set[Any] = set()


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis=None, keepdims=False: reduce(x, axis, keepdims)


sum, mean, max, min = map(_reduction, (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min))
var, std = map(_reduction, (tf.math.reduce_variance, tf.math.reduce_std))
clip = tf.clip_by_value


def concatenate(arrs: Sequence[Tensor], axis: int = 0) -> Tensor:
    return tf.concat(arrs, axis)


def argmax(x: Tensor, axis: int | None = None) -> Tensor:
    return tf.argmax(x, axis)


def l2loss(params: Sequence[Tensor]) -> Tensor:
    """The sum of all squares."""
    return builtins.sum((tf.reduce_sum(tf.square(param)) for param in params), tf.constant(0.0))


def categorical_sample_logits(X: Tensor) -> Tensor:
    return sample(X)


def fancy_slice_2d(X: Tensor, inds0: Tensor, inds1: Tensor) -> Tensor:
    """X[inds0, inds1]."""
    return get_by_index(tf.gather(X, inds0), inds1)


def lengths_to_mask(lengths_b: Tensor, max_length: int) -> Tensor:
    return tf.sequence_mask(lengths_b, max_length)


def dense(x: Tensor, size: int, name: str, weight_init: Any = None, bias: bool = True) -> Tensor:
    """With the variables `<name>/w` and `<name>/b`."""
    y = tf.matmul(x, tf.get_variable(f"{name}/w", [tf_util.var_shape(x)[1], size], initializer=weight_init))
    return y + tf.get_variable(f"{name}/b", [size], initializer=tf.zeros_initializer()) if bias else y


def densenobias(x: Tensor, size: int, name: str, weight_init: Any = None) -> Tensor:
    return dense(x, size, name, weight_init, bias=False)


def wndense(x: Tensor, size: int, name: str, init_scale: float = 1.0) -> Tensor:
    """Weight normalisation (Salimans and Kingma 2016): column j of the weights is g[j] V[:, j] / |V[:, j]|."""
    V = tf.get_variable(f"{name}/V", [tf_util.var_shape(x)[1], size], initializer=tf.random_normal_initializer(0, 0.05))
    g = tf.get_variable(f"{name}/g", [size], initializer=tf.constant_initializer(init_scale))
    b = tf.get_variable(f"{name}/b", [size], initializer=tf.zeros_initializer())
    return tf.matmul(x, V) * g / tf.norm(V, axis=0) + b


def dropout(x: Tensor, pkeep: float, phase: Tensor = None, mask: Tensor = None) -> Tensor:
    """Kept values are not scaled up. Instead, where `phase` is false, all are scaled by `pkeep`."""
    dropped = x * (tf.floor(pkeep + tf.random_uniform(tf.shape(x))) if mask is None else mask)
    return dropped if phase is None else tf_util.switch(phase, dropped, pkeep * x)


def minimize_and_clip(optimizer: Any, objective: Tensor, var_list: Sequence[Tensor], clip_val: float = 10) -> Any:
    """Each variable's gradient is clipped to the norm `clip_val` by itself."""
    pairs = [pair for pair in optimizer.compute_gradients(objective, var_list=var_list) if pair[0] is not None]
    return optimizer.apply_gradients([(tf.clip_by_norm(gradient, clip_val), variable) for gradient, variable in pairs])


def is_placeholder(x: Any) -> bool:
    return tf.is_tensor(x) and x.op.type == "Placeholder"


def ensure_tf_input(thing: Any) -> Any:
    return thing if hasattr(thing, "make_feed_dict") else PlacholderTfInput(thing)


def eval(expr: Any, feed_dict: Any = None) -> Any:
    return tf_util.get_session().run(expr, feed_dict)


def set_value(v: Tensor, val: Any) -> None:
    v.load(val, tf_util.get_session())


def mem_friendly_function(
    nondata_inputs: Sequence[Tensor], data_inputs: Sequence[Tensor], outputs: Any, batch_size: int
) -> Callable[..., Any]:
    """Runs `batch_size` rows of the data at a time, and gives the sum of the results divided by the number of rows."""
    is_list = isinstance(outputs, (list, tuple))
    call = tf_util.function([*nondata_inputs, *data_inputs], outputs if is_list else [outputs])

    def in_batches(*values: Any) -> Any:
        fixed, data = values[: len(nondata_inputs)], values[len(nondata_inputs) :]
        starts = range(0, len(data[0]), batch_size)
        results = [call(*fixed, *(array[start : start + batch_size] for array in data)) for start in starts]
        means = [np.sum(parts, 0) / len(data[0]) for parts in zip(*results)]
        return means if is_list else means[0]

    return in_batches


class Module:
    """A subclass builds in `_call`. Later calls use the variables of the first."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.scope: str | None = None
        self.cache: dict[tuple[int, ...], Any] = {}

    def _call(self, *args: Tensor) -> Any:
        raise NotImplementedError

    def __call__(self, *args: Tensor) -> Any:
        key = tuple(map(id, args))
        if key not in self.cache:
            with tf.variable_scope(self.name, reuse=self.scope is not None) as scope:
                self.scope = scope.name
                self.cache[key] = args, self._call(*args)  # the arguments are kept, so that their ids stay theirs
        return self.cache[key][1]

    @property
    def trainable_variables(self) -> list[Tensor]:
        return tf.trainable_variables(self.scope)

    @property
    def variables(self) -> list[Tensor]:
        return tf.global_variables(self.scope)


def module(name: str) -> Callable[[Callable[..., Any]], Module]:
    """Decorates a function that builds."""
    return lambda build: type("Module", (Module,), {"_call": staticmethod(build)})(name)


def get_parents(node: Tensor) -> Any:
    return node.op.inputs


def topsorted(outputs: Sequence[Tensor]) -> list[Tensor]:
    """The outputs and the tensors that they depend on, each after its inputs."""
    found, waiting = {}, list(outputs)
    while waiting:
        tensor = waiting.pop()
        if tensor.name not in found:
            found[tensor.name] = tensor
            waiting += get_parents(tensor)
    return [found[it.name] for op in outputs[0].graph.get_operations() for it in op.outputs if it.name in found]


def reset() -> None:
    tf.reset_default_graph()
