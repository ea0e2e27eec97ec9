from __future__ import annotations

import numpy as np


def explained_variance(ypred: np.ndarray, y: np.ndarray) -> float:
    """1 - Var(y - ypred) / Var(y): 1 for a perfect prediction, 0 for a constant one, NaN if y is constant."""
    variance = np.var(y)
    return float(1 - np.var(y - ypred) / variance) if variance > 0 else float("nan")
