"""The names that NumPy has dropped since 1.18."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.compat.stand_ins import add

_RENAMED = {
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "PINF": "inf",
    "alltrue": "all",
    "bool8": "bool_",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "infty": "inf",
    "mat": "asmatrix",
    "product": "prod",
    "round_": "round",
    "row_stack": "vstack",
    "sometrue": "any",
    "string_": "bytes_",
    "trapz": "trapezoid",
    "unicode_": "str_",
}


def _asfarray(a: Any, dtype: Any = float) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def install() -> None:
    add(np, bool=bool, complex=complex, float=float, int=int, long=int, object=object, str=str, unicode=str)
    add(np, NINF=-np.inf, asfarray=_asfarray, asscalar=lambda a: a.item())
    add(np, **{old: getattr(np, new) for old, new in _RENAMED.items() if hasattr(np, new)})
