from __future__ import annotations

from typing import Any, Callable

import numpy as np


def cg(
    f_Ax: Callable[[np.ndarray], np.ndarray],
    b: np.ndarray,
    cg_iters: int = 10,
    callback: Callable[[np.ndarray], Any] | None = None,
    verbose: bool = False,
    residual_tol: float = 1e-10,
) -> np.ndarray:
    """Solves A x = b by conjugate gradient from x = 0, given the product with a positive definite A.

    Stops after `cg_iters` products, or once the squared residual is below `residual_tol`.
    """
    x = np.zeros_like(b)
    residual = direction = b
    squared_residual = residual @ residual
    for iteration in range(cg_iters):
        if callback is not None:
            callback(x)
        if verbose:
            print(f"cg {iteration}: squared residual {squared_residual:.3g}, norm of x {np.linalg.norm(x):.3g}")
        if squared_residual == 0:
            break
        product = f_Ax(direction)
        step = squared_residual / (direction @ product)
        x = x + step * direction
        residual = residual - step * product
        previous, squared_residual = squared_residual, residual @ residual
        if squared_residual < residual_tol:
            break
        direction = residual + squared_residual / previous * direction
    if callback is not None:
        callback(x)
    return x
