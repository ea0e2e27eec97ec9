"""The running statistics of VecNormalize."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.core.mpi import World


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
        share = batch_count / (self.count + batch_count)
        shift = batch_mean - self.mean
        self.mean = self.mean + share * shift
        self.var = (1 - share) * self.var + share * batch_var + share * (1 - share) * shift**2
        self.count += batch_count

    def state(self) -> dict[str, Any]:
        """Lists, not arrays: arrays pickled by NumPy 2 do not load on the legacy stack."""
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
