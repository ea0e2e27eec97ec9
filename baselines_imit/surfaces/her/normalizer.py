"""The running statistics of baselines' her, which live in the graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime import mpi
from baselines_imit.runtime.tf import Session, Tensor, tf

from .util import reshape_for_broadcasting

__all__ = ["IdentityNormalizer", "Normalizer"]


class Normalizer:
    """`update` gathers rows on each rank. `recompute_stats` adds their mean over ranks, and sets `mean` and `std`.

    The count starts at 1, and `std` is at least `eps`.
    """

    def __init__(self, size: int, eps: float = 1e-2, default_clip_range: float = np.inf, sess: Session = None) -> None:
        self.size, self.eps, self.default_clip_range = size, eps, default_clip_range
        self.sess = sess or tf.get_default_session()
        self._forget_local_rows()

        def variable(name: str, length: int, start: float) -> Tensor:
            return tf.get_variable(name, [length], initializer=tf.constant_initializer(start), trainable=False)

        self.sum_tf, self.sumsq_tf = variable("sum", size, 0), variable("sumsq", size, 0)
        self.count_tf = variable("count", 1, 1)
        self.mean, self.std = variable("mean", size, 0), variable("std", size, 1)

        totals = [self.sum_tf, self.sumsq_tf, self.count_tf]
        self.sum_pl, self.sumsq_pl, self.count_pl = (tf.placeholder(tf.float32, it.shape) for it in totals)
        self.update_op = tf.group(*map(tf.assign_add, totals, [self.sum_pl, self.sumsq_pl, self.count_pl]))
        mean = self.sum_tf / self.count_tf
        variance = tf.maximum(self.sumsq_tf / self.count_tf - tf.square(mean), eps**2)
        self.recompute_op = tf.group(tf.assign(self.mean, mean), tf.assign(self.std, tf.sqrt(variance)))

    def _forget_local_rows(self) -> None:
        self.local_sum, self.local_sumsq, self.local_count = np.zeros(self.size), np.zeros(self.size), np.zeros(1)

    def update(self, v: np.ndarray) -> None:
        rows = np.reshape(v, (-1, self.size))
        self.local_sum += rows.sum(0)
        self.local_sumsq += np.square(rows).sum(0)
        self.local_count += len(rows)

    def synchronize(self, local_sum: Any, local_sumsq: Any, local_count: Any, root: Any = None) -> list[np.ndarray]:
        """The means of the three over ranks. All ranks must call it."""
        means = mpi.world().mean(np.concatenate([local_sum, local_sumsq, local_count]))
        return np.split(means, [self.size, 2 * self.size])

    def recompute_stats(self) -> None:
        increments = self.synchronize(self.local_sum, self.local_sumsq, self.local_count)
        self._forget_local_rows()
        session = self.sess or tf.get_default_session()
        session.run(self.update_op, dict(zip([self.sum_pl, self.sumsq_pl, self.count_pl], increments)))
        session.run(self.recompute_op)

    def normalize(self, v: Tensor, clip_range: float | None = None) -> Tensor:
        limit = self.default_clip_range if clip_range is None else clip_range
        scaled = (v - reshape_for_broadcasting(self.mean, v)) / reshape_for_broadcasting(self.std, v)
        return tf.clip_by_value(scaled, -limit, limit)

    def denormalize(self, v: Tensor) -> Tensor:
        return reshape_for_broadcasting(self.mean, v) + reshape_for_broadcasting(self.std, v) * v


class IdentityNormalizer:
    """Divides by a fixed `std`. It keeps no statistics, so the methods that would change them do nothing."""

    def __init__(self, size: int, std: float = 1.0) -> None:
        self.size, self.mean, self.std = size, tf.zeros(size), std * tf.ones(size)

    def normalize(self, x: Tensor, clip_range: float | None = None) -> Tensor:
        return x / self.std

    def denormalize(self, x: Tensor) -> Tensor:
        return x * self.std

    def update(self, x: np.ndarray) -> None: ...

    def synchronize(self) -> None: ...

    def recompute_stats(self) -> None: ...
