"""Moments of the rows of all ranks. Every rank must make the same calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime import mpi


def mpi_mean(x: Any, axis: int = 0, comm: Any = None, keepdims: bool = False) -> tuple[np.ndarray, float]:
    """(mean, count)."""
    world = mpi.world() if comm is None else mpi.World(comm)
    total = np.sum(x, axis, np.float64, keepdims=keepdims)
    pooled = world.sum(np.append(total, np.shape(x)[axis]))
    return (pooled[:-1] / pooled[-1]).reshape(total.shape), float(pooled[-1])


def mpi_moments(x: Any, axis: int = 0, comm: Any = None, keepdims: bool = False) -> tuple[Any, Any, float]:
    """(mean, population standard deviation, count)."""
    mean, count = mpi_mean(x, axis, comm, keepdims=True)
    variance, _ = mpi_mean(np.square(x - mean), axis, comm, keepdims)
    return mean.reshape(variance.shape), np.sqrt(variance), count
