"""The one place that imports TensorFlow. `tf` is the 1.x graph API on TensorFlow 1 and 2, loaded at first use."""

from __future__ import annotations

import contextlib
import functools
import gc
import logging
import os
import sys
import weakref
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from baselines_imit.runtime.imports import LazyModule, quietly

Tensor = Any
Session = Any

_process_is_ours = False
_image_threads = 1


@functools.lru_cache(maxsize=None)
def _load() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # oneDNN is switched on by the type of processor and rounds differently.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    # Otherwise the first session of the process decides how many threads every later one gets.
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
    with quietly(), _without_keras(), _without_collecting_garbage():
        import tensorflow

        v1 = tensorflow.compat.v1
        v1.Session(graph=v1.Graph(), config=_config(v1, 1, gpu=False)).close()  # the first session logs about devices
    logger = tensorflow.get_logger()
    logger.setLevel(logging.ERROR)
    logger.handlers[:] = [logging.StreamHandler()]
    return v1


@contextlib.contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow imports Keras if it can, which is a third of its start-up. `tf.keras` still loads at first use."""
    # Under `exec`, the import comes through here a second time.
    hidden: dict[str, Any] = {name: None for name in ("keras", "tf_keras") if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextlib.contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """The import makes half a million objects and frees hardly any, so searching them for garbage is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if _process_is_ours:  # a user's objects in a cycle would never be finalised
            gc.freeze()
        if was_enabled:
            gc.enable()


def claim_process() -> None:
    """Says that no program of a user's shares this process, so that TensorFlow may be set up for our one run."""
    global _process_is_ours
    _process_is_ours = True


def prepare_for_images(threads: int) -> None:
    """Before the import, in a process of ours: convolutions get oneDNN, which about halves their time, and threads."""
    global _image_threads
    if _process_is_ours:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        _image_threads = threads


def image_threads() -> int:
    return _image_threads


def _config(v1: Any, threads: int, gpu: bool) -> Any:
    return v1.ConfigProto(
        device_count={} if gpu else {"GPU": 0},
        gpu_options=v1.GPUOptions(allow_growth=True),  # ranks may share one
        allow_soft_placement=True,
        intra_op_parallelism_threads=threads,
        inter_op_parallelism_threads=-1 if threads == 1 else threads,  # -1: run in the calling thread
        use_per_session_threads=threads > 1,
    )


tf: Any = LazyModule(_load)


def session_config(threads: int, gpu: bool = True) -> Any:
    return _config(tf, threads, gpu)


def free_name(name: str) -> bool:
    """Lets the next operation have this full name though a name scope has it. False if an operation has it already."""
    graph = tf.get_default_graph()
    try:
        graph.get_operation_by_name(name)
    except KeyError:
        graph._names_in_use.pop(name.lower(), None)
        return True
    return False


def compile_call(
    session: Session, inputs: Sequence[Tensor], outputs: Sequence[Tensor], targets: Sequence[Any]
) -> Callable[..., list[Any]]:
    """`session.run` for fixed feeds and fetches, without its bookkeeping, which outweighs a small network."""
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    options = CallableOptions(
        feed=[tensor.name for tensor in inputs],
        fetch=[tensor.name for tensor in outputs],
        target=[getattr(target, "op", target).name for target in targets],
    )
    call = session._make_callable_from_options(options)
    weakref.finalize(call, _leave_to_the_session, weakref.ref(call))
    dtypes = [tensor.dtype.as_numpy_dtype for tensor in inputs]
    return lambda *values: call(*[np.asarray(value, dtype) for value, dtype in zip(values, dtypes)])


def _leave_to_the_session(reference: Any) -> None:
    """At exit: a callable that outlives TensorFlow's modules would print an error as it frees itself."""
    if reference() is not None:
        reference()._handle = None
