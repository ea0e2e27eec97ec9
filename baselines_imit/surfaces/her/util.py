"""The helpers of baselines' her."""

from __future__ import annotations

import functools
import importlib
import inspect
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.common.mpi_fork import mpi_fork as start_ranks
from baselines_imit.common.tf_util import numel
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf

from ..layers import dense

__all__ = [
    "convert_episode_to_batch_major",
    "flatten_grads",
    "import_function",
    "install_mpi_excepthook",
    "mpi_fork",
    "nn",
    "reshape_for_broadcasting",
    "store_args",
    "transitions_in_episode_batch",
]


def store_args(method: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a method, so that each of its arguments first becomes an attribute. That includes further keywords."""
    signature = inspect.signature(method)
    rest = inspect.getfullargspec(method).varkw

    @functools.wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        named = {name: value for name, value in list(bound.arguments.items())[1:] if name != rest}
        vars(self).update({**named, **kwargs})
        return method(self, *args, **kwargs)

    return call


def import_function(spec: str) -> Any:
    """From 'module:name'."""
    module, name = spec.split(":")
    return getattr(importlib.import_module(module), name)


def flatten_grads(var_list: Sequence[Tensor], grads: Sequence[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(gradient, [numel(variable)]) for variable, gradient in zip(var_list, grads)], 0)


def nn(input: Tensor, layers_sizes: Sequence[int], reuse: Any = None, flatten: bool = False, name: str = "") -> Tensor:
    """Glorot-uniform layers `<name>_0`, `<name>_1` and so on, with ReLU between them. `flatten` makes [N, 1] [N]."""
    x = input
    for index, size in enumerate(layers_sizes):
        x = dense(tf.nn.relu(x) if index else x, size, f"{name}_{index}", reuse=reuse)
    return tf.squeeze(x, 1) if flatten else x


def install_mpi_excepthook() -> None:
    """From now on an uncaught exception on one rank ends all of them."""
    mpi.world()  # which installs that hook as it joins a job


def mpi_fork(n: int, extra_mpi_args: Sequence[str] = ()) -> str:
    """As `common.mpi_fork`. The only further words for mpirun are `--bind-to core`."""
    words = [word.lstrip("-") for word in extra_mpi_args]
    if words not in ([], ["bind-to", "core"]):
        raise UserError(f"mpi_fork cannot pass on {' '.join(extra_mpi_args)}. Start the script with mpirun yourself.")
    role = start_ranks(n, bind_to_core=bool(words))
    if role == "child":
        install_mpi_excepthook()
    return role


def convert_episode_to_batch_major(episode: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """From [T, episodes, ...] to [episodes, T, ...]."""
    return {key: np.array(steps).swapaxes(0, 1) for key, steps in episode.items()}


def transitions_in_episode_batch(episode_batch: Mapping[str, np.ndarray]) -> int:
    episodes, steps = episode_batch["u"].shape[:2]
    return episodes * steps


def reshape_for_broadcasting(source: Tensor, target: Tensor) -> Tensor:
    """`source` along the last axis of `target`, and of its type."""
    return tf.reshape(tf.cast(source, target.dtype), [1] * (len(target.shape) - 1) + [-1])
