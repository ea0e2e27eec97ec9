from __future__ import annotations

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
