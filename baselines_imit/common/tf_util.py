"""Sessions, graph functions, flat parameter vectors and saved variables, all in the caller's default graph."""

from __future__ import annotations

import functools
import os
import pickle
import subprocess
import weakref
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit import logger
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Session, Tensor, compile_call, session_config, tf
from baselines_imit.storage import containers
from baselines_imit.storage.files import PathLike, atomic_write, user_path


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


def in_session(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function so that each call has a new default session."""

    @functools.wraps(f)
    def call(*args: Any, **kwargs: Any) -> Any:
        with make_session():
            return f(*args, **kwargs)

    return call


def get_available_gpus(session_config: Any = None) -> list[str]:
    with make_session(session_config, graph=tf.Graph()) as session:
        return [f"/device:GPU:{it.name.rpartition(':')[2]}" for it in session.list_devices() if it.device_type == "GPU"]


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
        self._outputs = [tf.identity(output) for output in outputs if not isinstance(output, tf.Operation)]
        operations = {index: output for index, output in enumerate(outputs) if isinstance(output, tf.Operation)}
        self._without_value = list(operations)
        self._update = tf.group(*updates, *operations.values())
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
        results = self._call(*shaped)
        for index in self._without_value:
            results.insert(index, None)
        return results


def _reshape_target(tensor: Tensor) -> list[int] | None:
    if tensor.shape.ndims is None:
        return None
    shape = [-1 if size is None else size for size in tensor.shape.as_list()]
    return shape if shape.count(-1) <= 1 else None


def adjust_shape(placeholder: Tensor, data: Any) -> Any:
    """`data` with axes of size 1 added or removed to fit the placeholder."""
    target = _reshape_target(placeholder)
    if target is None or not isinstance(data, (np.ndarray, list)):
        return data
    given, wanted = ([size for size in shape if size != 1] for shape in (np.shape(data), target))
    if len(given) < len(wanted):  # the free axis has size 1
        wanted = [size for size in wanted if size != -1]
    if len(given) != len(wanted) or any(size not in (-1, theirs) for size, theirs in zip(wanted, given)):
        raise UserError(f"Data of shape {np.shape(data)} does not fit {placeholder.name}, of {placeholder.shape}.")
    return np.reshape(data, target)


_placeholders: weakref.WeakKeyDictionary[Any, dict[str, str]] = weakref.WeakKeyDictionary()  # tensor names, by graph


def get_placeholder(name: str, dtype: Any, shape: Sequence[int | None]) -> Tensor:
    """The default graph's placeholder of this name, which the first call makes."""
    names = _placeholders.setdefault(tf.get_default_graph(), {})
    if name not in names:
        names[name] = tf.placeholder(dtype, shape, name).name
    placeholder = get_placeholder_cached(name)
    if placeholder.dtype != dtype or var_shape(placeholder) != tf.TensorShape(shape).as_list():
        raise UserError(f"The placeholder '{name}' exists with another type or shape: {placeholder}. Use another name.")
    return placeholder


def get_placeholder_cached(name: str) -> Tensor:
    graph = tf.get_default_graph()
    return graph.get_tensor_by_name(_placeholders.get(graph, {})[name])


def function(
    inputs: Sequence[Tensor],
    outputs: Any,
    updates: Sequence[Any] | None = None,
    givens: Mapping[Tensor, Any] | None = None,
) -> Callable[..., Any]:
    """A Python function from values for the placeholders `inputs` to those of `outputs`: a tensor, list or dict.

    It runs in the default session if that is on the same graph, and else in the one that was default here.
    """
    if any(hasattr(it, "make_feed_dict") for it in inputs):
        return _feeding_themselves(inputs, outputs, updates, givens)
    if isinstance(outputs, (list, tuple)):
        return _Function(inputs, outputs, updates or [], givens or {})
    if isinstance(outputs, dict):
        call = function(inputs, list(outputs.values()), updates, givens)
        return lambda *args, **kwargs: dict(zip(outputs, call(*args, **kwargs)))
    call = function(inputs, [outputs], updates, givens)
    return lambda *args, **kwargs: call(*args, **kwargs)[0]


def _feeding_themselves(inputs: Sequence[Any], outputs: Any, updates: Any, givens: Any) -> Callable[..., Any]:
    """`function` for inputs such as deepq's, whose `make_feed_dict(value)` names their placeholders."""
    update = tf.group(*updates or [])

    def call(*args: Any, **kwargs: Any) -> Any:
        feed = dict(givens or {})
        by_name = {it.op.name.rpartition("/")[2]: it for it in inputs if hasattr(it, "op")}
        for it, value in [*zip(inputs, args), *((by_name[name], value) for name, value in kwargs.items())]:
            feed.update(it.make_feed_dict(value) if hasattr(it, "make_feed_dict") else {it: adjust_shape(it, value)})
        return get_session().run([outputs, update], feed)[0]

    return call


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


def switch(condition: Tensor, then_expression: Tensor, else_expression: Tensor) -> Tensor:
    """One of two tensors of one shape, by a scalar."""
    chosen = tf.cond(tf.cast(condition, tf.bool), lambda: then_expression, lambda: else_expression)
    chosen.set_shape(then_expression.shape)
    return chosen


def lrelu(x: Tensor, leak: float = 0.2) -> Tensor:
    return tf.nn.leaky_relu(x, leak)


def huber_loss(x: Tensor, delta: float = 1.0) -> Tensor:
    """x^2 / 2 within `delta` of 0, and linear beyond."""
    inner = tf.minimum(tf.abs(x), delta)
    return inner * (tf.abs(x) - inner / 2)


def flattenallbut0(x: Tensor) -> Tensor:
    shape = var_shape(x)
    return x if len(shape) == 2 else tf.reshape(x, [-1, intprod(shape[1:])])


def conv2d(
    x: Tensor,
    num_filters: int,
    name: str,
    filter_size: Sequence[int] = (3, 3),
    stride: Sequence[int] = (1, 1),
    pad: str = "SAME",
    dtype: Any = "float32",
    collections: Any = None,
    summary_tag: str | None = None,
) -> Tensor:
    """A convolution with the variables `<name>/W`, Glorot-uniform, and `<name>/b` [1, 1, 1, num_filters]."""
    with tf.variable_scope(name):
        shape, how = [*filter_size, var_shape(x)[3], num_filters], {"dtype": dtype, "collections": collections}
        w = tf.get_variable("W", shape, initializer=tf.glorot_uniform_initializer(), **how)
        b = tf.get_variable("b", [1, 1, 1, num_filters], initializer=tf.zeros_initializer(), **how)
        if summary_tag is not None:
            tf.summary.image(summary_tag, tf.reshape(tf.transpose(w, [2, 3, 0, 1]), [-1, *filter_size, 1]), 10)
        return tf.nn.conv2d(x, w, [1, *stride, 1], pad) + b


def launch_tensorboard_in_background(log_dir: PathLike) -> None:
    subprocess.Popen(["tensorboard", "--logdir", str(log_dir)])


def display_var_info(vars: Sequence[Tensor]) -> None:
    for variable in vars:
        logger.info(f"{variable.name}: {numel(variable):,} parameters, {var_shape(variable)}")
    logger.info(f"{sum(map(numel, vars)):,} parameters in all")


def _given_or_all(variables: Sequence[Tensor] | None, session: Session) -> Sequence[Tensor]:
    variables = variables or session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    if not variables:
        raise UserError(
            "The session's graph has no variables. A learner that finds no default session builds in a private graph: "
            "use model.save and model.load, or call get_session() before learn()."
        )
    return variables


def save_variables(save_path: PathLike, variables: Sequence[Tensor] | None = None, sess: Session = None) -> None:
    """Writes a dict from each variable's name to its value, which joblib and any Python read."""
    session = sess or get_session()
    write_values(save_path, session.run({variable.name: variable for variable in _given_or_all(variables, session)}))


def write_values(path: PathLike, values: Mapping[str, np.ndarray]) -> None:
    with atomic_write(user_path(path)) as file:
        file.write(pickle.dumps(dict(values), 3).replace(b"cnumpy._core.", b"cnumpy.core."))  # for NumPy 1


def _long_axes(variable: Tensor) -> tuple[int, ...]:
    """Axes of size 1 do not count: baselines stored a convolution's bias as [1, filters, 1, 1]."""
    return tuple(size for size in var_shape(variable) if size != 1)


_former_names: weakref.WeakKeyDictionary[Any, dict[str, str]] = weakref.WeakKeyDictionary()  # by graph


def note_former_name(variable: Tensor, name: str) -> None:
    """`load_variables` then also finds it, and its optimiser's slots, under this name of an earlier release."""
    _former_names.setdefault(variable.graph, {})[variable.op.name] = name


def _saved_value(saved: Mapping[str, Any], variable: Tensor) -> Any:
    name, renamed = variable.op.name, _former_names.get(variable.graph, {})
    names = [name, *(name.replace(now, before) for now, before in renamed.items() if now in name)]
    return next((saved[key] for it in names for key in (f"{it}:0", it) if key in saved), None)


def load_variables(load_path: PathLike, variables: Sequence[Tensor] | None = None, sess: Session = None) -> None:
    """From `save_variables`, baselines' dict or list of arrays, or a checkpoint. Entries to spare are ignored."""
    session, path = sess or get_session(), user_path(load_path)
    trainable = [] if variables else session.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
    variables = _given_or_all(variables, session)
    with containers.opened(containers.checkpoint_index(path) or path, "variables") as contents:
        saved = contents.tree
        if contents.container == "own":
            raise UserError(f"{path} is one of this project's own files. Load a model with model.load or load_path.")
        if isinstance(saved, list):
            if len(saved) == len(trainable):  # baselines' models listed only these until 2018
                variables = trainable
            if len(saved) != len(variables):
                raise UserError(f"{path} lists {len(saved)} arrays for {len(variables)} variables. Pass those saved.")
            saved = {variable.name: value for variable, value in zip(variables, saved)}
        values = [_saved_value(saved, variable) for variable in variables]
    for variable, value in zip(variables, values):
        if value is None or np.squeeze(value).shape != _long_axes(variable):
            found = "is absent" if value is None else f"has the shape {np.shape(value)}"
            raise UserError(f"{variable.name} {var_shape(variable)} {found} in {path}. Build the graph that saved it.")
    session.run(
        [variable.initializer for variable in variables],
        {it.initializer.inputs[1]: np.reshape(value, var_shape(it)) for it, value in zip(variables, values)},
    )


def save_state(fname: PathLike, sess: Session = None) -> None:
    """Writes all variables as a TensorFlow checkpoint with the prefix `fname`."""
    session, prefix = sess or get_session(), user_path(fname).absolute()
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with session.graph.as_default():
        tf.train.Saver(_given_or_all(None, session)).save(session, str(prefix))


def load_state(fname: PathLike, sess: Session = None) -> None:
    load_variables(fname, sess=sess)
