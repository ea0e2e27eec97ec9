from __future__ import annotations

from typing import Sequence

import numpy as np


def explained_variance(ypred: np.ndarray, y: np.ndarray) -> float:
    """1 - Var(y - ypred) / Var(y): 1 for a perfect prediction, 0 for a constant one, NaN if y is constant."""
    variance = np.var(y)
    return float(1 - np.var(y - ypred) / variance) if variance > 0 else float("nan")


def explained_variance_2d(ypred: np.ndarray, y: np.ndarray) -> np.ndarray:
    """That of each column, with 0 for a constant one."""
    return np.nan_to_num([explained_variance(*columns) for columns in zip(ypred.T, y.T)])


def discount(x: np.ndarray, gamma: float) -> np.ndarray:
    """y[t] = x[t] + gamma * y[t + 1], along the first axis."""
    from scipy.signal import lfilter  # slow to import

    return np.flip(lfilter([1.0], [1.0, -gamma], np.flip(x, 0), axis=0), 0)


def discount_with_boundaries(X: np.ndarray, New: np.ndarray, gamma: float) -> np.ndarray:
    """`discount` within each episode. New[t] is true where one starts."""
    Y = np.array(X, np.result_type(X, np.float32))
    for t in reversed(range(len(Y) - 1)):
        Y[t] += gamma * Y[t + 1] * (1 - New[t + 1])
    return Y


def ncc(ypred: np.ndarray, y: np.ndarray) -> float:
    """The correlation coefficient."""
    return np.corrcoef(ypred, y)[0, 1]


def flatten_arrays(arrs: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrs])


def unflatten_vector(vec: np.ndarray, shapes: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """The inverse of `flatten_arrays`."""
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(vec, ends), shapes)]
