"""The names and argument orders of TensorFlow 0.x, which code of 2016 uses. None of them has another meaning in 1.x."""

from __future__ import annotations

import functools
import numbers
from typing import Any, Callable

from baselines_imit.compat.stand_ins import add, view
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["names"]

_RENAMED = dict(
    inv="reciprocal",
    mul="multiply",
    neg="negative",
    pack="stack",
    select="where",
    sub="subtract",
    unpack="unstack",
)
_SUMMARIES = dict(
    histogram_summary="histogram",
    merge_all_summaries="merge_all",
    merge_summary="merge",
    scalar_summary="scalar",
)
_CROSS_ENTROPIES = (
    "sigmoid_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits",
    "sparse_softmax_cross_entropy_with_logits",
)


def names() -> dict[str, Any]:
    """For the top of `tensorflow`."""
    add(tf.train, SummaryWriter=tf.summary.FileWriter)
    return {
        **{old: getattr(tf, new) for old, new in _RENAMED.items()},
        **{old: getattr(tf.summary, new) for old, new in _SUMMARIES.items()},
        "batch_matmul": _batch_matmul,
        "concat": _concat,
        "split": _split,
        "nn": view(tf.nn, **{name: _logits_first(getattr(tf.nn, name)) for name in _CROSS_ENTROPIES}),
    }


def _batch_matmul(x: Tensor, y: Tensor, adj_x: bool = False, adj_y: bool = False, name: str | None = None) -> Tensor:
    return tf.matmul(x, y, adjoint_a=adj_x, adjoint_b=adj_y, name=name)


def _concat(*args: Any, **kwargs: Any) -> Tensor:
    """Also `concat(1, [a, b])`."""
    if len(args) > 1 and isinstance(args[0], numbers.Integral) and isinstance(args[1], (list, tuple)):
        return tf.concat(args[1], args[0], *args[2:], **kwargs)
    if "concat_dim" in kwargs:
        kwargs["axis"] = kwargs.pop("concat_dim")
    return tf.concat(*args, **kwargs)


def _split(*args: Any, **kwargs: Any) -> Any:
    """Also `split(axis, count, value)`."""
    if len(args) == 3 and isinstance(args[0], numbers.Integral):
        return tf.split(args[2], args[1], args[0], **kwargs)
    return tf.split(*args, **kwargs)


def _logits_first(loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """By position, 0.x took the logits first and 1.x took nothing. Today's would take them for the labels."""

    @functools.wraps(loss)
    def call(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) > 2:
            raise TypeError(f"{loss.__name__} takes the logits and the labels by position, and the rest by name.")
        if "targets" in kwargs:
            kwargs["labels"] = kwargs.pop("targets")
        return loss(**dict(zip(("logits", "labels"), args)), **kwargs)

    return call
