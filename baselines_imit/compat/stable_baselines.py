"""stable-baselines 2.10, unedited, on TensorFlow 2, NumPy 2 and gym 0.26.

Under `exec` it sees what every script sees. Elsewhere `load` gives the old names to its modules alone, so that the rest
of the process keeps the libraries as they are.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, Callable, Iterator

import numpy as np

from baselines_imit.compat import finder, old_numpy, old_tensorflow, sb_files
from baselines_imit.compat.stand_ins import after_import, stand_in, view
from baselines_imit.runtime.graphs import tensor_class
from baselines_imit.runtime.gym import gym
from baselines_imit.runtime.tf import tf

__all__ = ["install", "load"]


def _count_bits_in_int64(module: Any) -> None:
    """Its env multiplies bits of the type int8 by powers of two, for which NumPy 2 no longer widens them."""
    convert = module.BitFlippingEnv.convert_if_needed

    def convert_if_needed(env: Any, state: np.ndarray) -> Any:
        return convert(env, np.asarray(state, np.int64) if env.discrete_obs_space else state)

    module.BitFlippingEnv.convert_if_needed = convert_if_needed


def _take_none_for_no_shape(module: Any) -> None:
    """Its VecNormalize passes on the shape of a Dict space, None, which NumPy took for ()."""
    initialise = module.RunningMeanStd.__init__

    def __init__(statistics: Any, epsilon: float = 1e-4, shape: Any = ()) -> None:
        initialise(statistics, epsilon, () if shape is None else shape)

    module.RunningMeanStd.__init__ = __init__


def _take_no_sum_for_a_factor(module: Any) -> None:
    """K-FAC must not take a convolution's summed bias gradient for a factor. It tells one by its unknown shape, but
    TensorFlow 2 knows that shape."""
    find_factors = module.KfacOptimizer.get_factors

    def get_factors(optimizer: Any, gradients: Any, varlist: Any) -> Any:
        factors = find_factors(optimizer, gradients, varlist)
        for found in factors.values():
            if found["opName"] == "UNK-Reshape" and any(it.op.type == "Sum" for it in found["bpropFactors"]):
                found.update(bpropFactors=[], bpropFactors_concat=None)
        return factors

    if old_tensorflow.is_needed():
        module.KfacOptimizer.get_factors = get_factors


# What is done to each of these modules once it is imported.
_AFTER_IMPORT: dict[str, Callable[[ModuleType], None]] = {
    "stable_baselines.common.save_util": sb_files.read_older_files,
    "stable_baselines.common.base_class": sb_files.read_older_files,
    "stable_baselines.common.bit_flipping_env": _count_bits_in_int64,
    "stable_baselines.common.running_mean_std": _take_none_for_no_shape,
    "stable_baselines.acktr.kfac": _take_no_sum_for_a_factor,
}


def install() -> None:
    """For `exec`."""
    for name, action in _AFTER_IMPORT.items():
        after_import(name, action)


def load() -> ModuleType:
    own_imports: Any = _OwnImports
    if old_tensorflow.is_needed() and not finder.is_installed() and own_imports not in sys.meta_path:
        sys.meta_path.insert(0, own_imports)
    return importlib.import_module("stable_baselines")


class _OwnImports(SourceFileLoader):
    """Finds and loads its modules with an `import` statement of their own."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] == "stable_baselines" else None
        if spec is not None and spec.origin is not None:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)
        if module.__name__ in _AFTER_IMPORT:
            _AFTER_IMPORT[module.__name__](module)


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    """`import a.b` and `from a import b` get the view of `a`. `from a.b import c` finds the real thing."""
    top = name.partition(".")[0]
    if level == 0 and (not fromlist or name == top) and top in _views():
        return _views()[top]
    return builtins.__import__(name, globals, locals, fromlist, level)


@functools.lru_cache(maxsize=None)
def _views() -> dict[str, ModuleType]:
    class Graph(tf.Graph):
        @contextlib.contextmanager
        def as_default(self) -> Iterator[Any]:
            with _as_version_1(), super().as_default():
                yield self

    def file_writer(*args: Any, **kwargs: Any) -> Any:
        with tf.Graph().as_default():  # it refuses to be made in eager mode
            return tf.summary.FileWriter(*args, **kwargs)

    contrib_layers = stand_in("tensorflow.contrib.layers", **old_tensorflow.usual_contrib_layers())
    tensorflow = view(
        importlib.import_module("tensorflow").compat.v1,
        Graph=Graph,
        Tensor=tensor_class(),
        layers=stand_in("tensorflow.layers", **old_tensorflow.usual_layers()),
        contrib=stand_in("tensorflow.contrib", layers=contrib_layers),
        summary=view(tf.summary, FileWriter=file_writer),
    )
    logger = view(gym.logger, MIN_LEVEL=gym.logger.min_level)
    return {
        "tensorflow": tensorflow,
        "numpy": view(np, **old_numpy.old_names()),
        "gym": view(gym, logger=logger, GoalEnv=type("GoalEnv", (gym.Env,), {})),
    }


@contextlib.contextmanager
def _as_version_1() -> Iterator[None]:
    """Shapes, variables and control flow as in TensorFlow 1, for as long as it builds a graph."""
    switches = [
        (isinstance(tf.TensorShape([1])[0], int), tf.disable_v2_tensorshape, tf.enable_v2_tensorshape),
        (tf.resource_variables_enabled(), tf.disable_resource_variables, tf.enable_resource_variables),
        (tf.control_flow_v2_enabled(), tf.disable_control_flow_v2, tf.enable_control_flow_v2),
    ]
    with contextlib.ExitStack() as stack:
        for is_on, switch_off, switch_on in switches:
            if is_on:
                switch_off()
                stack.callback(switch_on)
        yield
