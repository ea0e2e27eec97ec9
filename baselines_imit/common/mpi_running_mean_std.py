"""The observation filter that lives in the graph and is shared by all ranks."""

from __future__ import annotations

import numpy as np

from baselines_imit.common.tf_util import function
from baselines_imit.runtime import mpi
from baselines_imit.runtime.tf import Tensor, tf

MIN_VARIANCE = 1e-2
CLIP = 5.0


class RunningMeanStd:
    """Running sums in variables, with the float32 tensors `mean` and `std`. `std` is at least 0.1."""

    def __init__(self, epsilon: float = 1e-2, shape: tuple[int, ...] = ()) -> None:
        self.shape = tuple(shape)
        starts = {"runningsum": np.zeros(shape), "runningsumsq": np.full(shape, epsilon), "count": np.array(epsilon)}
        self.variables = [
            tf.get_variable(name, dtype=tf.float64, initializer=start, trainable=False)
            for name, start in starts.items()
        ]
        total, total_squares, count = self.variables
        self.mean = tf.cast(total / count, tf.float32)
        self.std = tf.sqrt(tf.maximum(tf.cast(total_squares / count, tf.float32) - tf.square(self.mean), MIN_VARIANCE))

        increments = [tf.placeholder(tf.float64, start.shape) for start in starts.values()]
        self._add = function(increments, [], updates=list(map(tf.assign_add, self.variables, increments)))
        self.read = function([], [self.mean, self.std, count])

    def update(self, x: np.ndarray) -> None:
        """Adds the rows of every rank. All ranks must call it."""
        x = np.asarray(x, np.float64)
        total, total_squares, count = mpi.world().sum([x.sum(0), (x**2).sum(0), np.full(self.shape, len(x))])
        self._add(total, total_squares, count.max())

    def standardize(self, x: Tensor, clip: float | None = CLIP) -> Tensor:
        scaled = (x - self.mean) / self.std
        return scaled if clip is None else tf.clip_by_value(scaled, -clip, clip)
