"""Sessions, graph functions and flat parameter vectors. Everything builds in the caller's default graph."""

from __future__ import annotations

import os
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.core.tf import Session, Tensor, compile_call, session_config, tf


def make_session(
    config: Any = None, num_cpu: int | None = None, make_default: bool = False, graph: Any = None
) -> Session:
    """A session on `graph`. With none given, TensorFlow 2 is switched to graph mode."""
    if graph is None and tf.executing_eagerly():
        tf.disable_eager_execution()
    if config is None:
        config = session_config(num_cpu or int(os.environ.get("RCALL_NUM_CPU", os.cpu_count() or 1)))
    return (tf.InteractiveSession if make_default else tf.Session)(config=config, graph=graph)


def single_threaded_session() -> Session:
    return make_session(num_cpu=1)


def get_session(config: Any = None) -> Session:
    """The default session, which is made if there is none."""
    return tf.get_default_session() or make_session(config=config, make_default=True)


def initialize() -> None:
    """Initialises the variables that have no value yet in the default session."""
    session, variables = get_session(), tf.global_variables()
    ready = session.run([tf.is_variable_initialized(variable) for variable in variables])
    session.run([variable.initializer for variable, is_ready in zip(variables, ready) if not is_ready])


class _Function:
    def __init__(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], updates: Sequence[Any], givens: Mapping[Tensor, Any]
    ) -> None:
        self._inputs = [*inputs, *(tensor for tensor in givens if all(tensor is not it for it in inputs))]
        self._names = [tensor.op.name.rpartition("/")[2] for tensor in self._inputs]
        self._givens = [givens.get(tensor) for tensor in self._inputs]
        self._shapes = [_reshape_target(tensor) for tensor in self._inputs]
        self._outputs = [tf.identity(output) for output in outputs]
        self._update = tf.group(*updates)
        self._home = tf.get_default_session()
        self._session: Session = None

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        session = tf.get_default_session()
        if session is None or session.graph is not self._update.graph:
            session = self._home or get_session()
        if session is not self._session:
            self._session = session
            self._call = compile_call(session, self._inputs, self._outputs, [self._update])
        values = [*args, *map(kwargs.pop, self._names[len(args) :], self._givens[len(args) :])]
        if kwargs or len(values) > len(self._inputs) or any(value is None for value in values):
            raise TypeError(f"this function takes the inputs {self._names}")
        shaped = [value if shape is None else np.reshape(value, shape) for value, shape in zip(values, self._shapes)]
        return self._call(*shaped)


def _reshape_target(tensor: Tensor) -> list[int] | None:
    if tensor.shape.ndims is None:
        return None
    shape = [-1 if size is None else size for size in tensor.shape.as_list()]
    return shape if shape.count(-1) <= 1 else None


def function(
    inputs: Sequence[Tensor],
    outputs: Any,
    updates: Sequence[Any] | None = None,
    givens: Mapping[Tensor, Any] | None = None,
) -> Callable[..., Any]:
    """A Python function from values for the placeholders `inputs` to those of `outputs`: a tensor, list or dict.

    It runs in the default session if that is on the same graph, and else in the one that was default here.
    """
    if isinstance(outputs, (list, tuple)):
        return _Function(inputs, outputs, updates or [], givens or {})
    if isinstance(outputs, dict):
        call = function(inputs, list(outputs.values()), updates, givens)
        return lambda *args, **kwargs: dict(zip(outputs, call(*args, **kwargs)))
    call = function(inputs, [outputs], updates, givens)
    return lambda *args, **kwargs: call(*args, **kwargs)[0]


def var_shape(x: Tensor) -> list[int]:
    return x.shape.as_list()


def intprod(x: Sequence[int]) -> int:
    return int(np.prod(x))


def numel(x: Tensor) -> int:
    return intprod(var_shape(x))


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)


def flatgrad(loss: Tensor, var_list: Sequence[Tensor], clip_norm: float | None = None) -> Tensor:
    """The gradient as one vector, with zeros for variables that `loss` does not depend on."""
    gradients = [
        tf.zeros(var_shape(variable)) if gradient is None else gradient
        for variable, gradient in zip(var_list, tf.gradients(loss, list(var_list)))
    ]
    if clip_norm is not None:
        gradients = [tf.clip_by_norm(gradient, clip_norm) for gradient in gradients]
    return _flatten(gradients)


class GetFlat:
    def __init__(self, var_list: Sequence[Tensor]) -> None:
        self.op = _flatten(var_list)
        self._get = function([], self.op)

    def __call__(self) -> np.ndarray:
        return self._get()


class SetFromFlat:
    def __init__(self, var_list: Sequence[Tensor], dtype: Any = "float32", *, assign: Any = None) -> None:
        """`assign` takes the place of tf.assign, as tf.assign_sub can."""
        assign = assign or tf.assign
        sizes = [numel(variable) for variable in var_list]
        self.theta = tf.placeholder(dtype, [sum(sizes)])
        parts = zip(var_list, tf.split(self.theta, sizes))
        self.op = tf.group(*[assign(variable, tf.reshape(part, var_shape(variable))) for variable, part in parts])
        self._set = function([self.theta], [], updates=[self.op])

    def __call__(self, theta: np.ndarray) -> None:
        self._set(theta)


def normc_initializer(std: float = 1.0, axis: int = 0) -> Callable[..., np.ndarray]:
    """Normal weights from NumPy's global generator, with each column scaled to length `std`."""

    def initializer(shape: Sequence[int], dtype: Any = None, partition_info: Any = None) -> np.ndarray:
        weights = np.random.standard_normal(tuple(shape))
        return (std * weights / np.linalg.norm(weights, axis=axis, keepdims=True)).astype(np.float32)

    return initializer
