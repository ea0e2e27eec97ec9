"""The running statistics of VecNormalize."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.tf_util import function, get_session
from baselines_imit.runtime.mpi import World
from baselines_imit.runtime.tf import tf


def update_mean_var_count_from_moments(
    mean: Any, var: Any, count: float, batch_mean: Any, batch_var: Any, batch_count: float
) -> tuple[Any, Any, float]:
    """The mean, population variance and count of two sets of rows together."""
    share = batch_count / (count + batch_count)
    shift = batch_mean - mean
    pooled = (1 - share) * var + share * batch_var + share * (1 - share) * shift**2
    return mean + share * shift, pooled, count + batch_count


class RunningMeanStd:
    """The mean and population variance of all rows seen, starting from `epsilon` rows of mean 0 and variance 1."""

    def __init__(self, epsilon: float = 1e-4, shape: tuple[int, ...] = ()) -> None:
        self.mean = np.zeros(shape, np.float64)
        self.var = np.ones(shape, np.float64)
        self.count = epsilon

    def update(self, x: np.ndarray) -> None:
        self.update_from_moments(np.mean(x, axis=0), np.var(x, axis=0), len(x))

    def update_pooled(self, x: np.ndarray, world: World) -> None:
        """Adds the rows of every rank, so that all ranks end with the same statistics."""
        offset = x.astype(np.float64) - self.mean
        count, first, second = world.sum([np.full(self.mean.shape, len(x)), offset.sum(0), (offset**2).sum(0)])
        shift = first / count
        self.update_from_moments(self.mean + shift, np.maximum(second / count - shift**2, 0), float(count.max()))

    def update_from_moments(self, batch_mean: np.ndarray, batch_var: np.ndarray, batch_count: float) -> None:
        self.mean, self.var, self.count = update_mean_var_count_from_moments(
            self.mean, self.var, self.count, batch_mean, batch_var, batch_count
        )

    def state(self) -> dict[str, Any]:
        """Lists, not arrays: arrays pickled by NumPy 2 do not load with NumPy 1."""
        return {
            "mean": np.asarray(self.mean).tolist(),
            "var": np.asarray(self.var).tolist(),
            "count": float(self.count),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.mean = np.array(state["mean"], np.float64)
        self.var = np.array(state["var"], np.float64)
        self.count = float(state["count"])

    __getstate__ = state
    __setstate__ = restore


class TfRunningMeanStd:
    """The same statistics in variables, so that they are saved and loaded with the graph. `std` holds the variance."""

    def __init__(self, epsilon: float = 1e-4, shape: tuple[int, ...] = (), scope: str = "") -> None:
        session, starts = get_session(), {"mean": np.zeros(shape), "std": np.ones(shape), "count": np.array(epsilon)}
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            variables = [
                tf.get_variable(name, dtype=tf.float64, initializer=start, trainable=False)
                for name, start in starts.items()
            ]
        session.run([variable.initializer for variable in variables])
        values = [tf.placeholder(tf.float64, start.shape) for start in starts.values()]
        self._read = function([], variables)
        self._write = function(values, [], updates=list(map(tf.assign, variables, values)))

    mean = property(lambda self: self._read()[0])
    var = property(lambda self: self._read()[1])
    count = property(lambda self: self._read()[2])

    def update(self, x: np.ndarray) -> None:
        mean, var, count = self._read()
        self._write(*update_mean_var_count_from_moments(mean, var, count, np.mean(x, 0), np.var(x, 0), len(x)))
