"""The names that NumPy has dropped since 1.18, and the old meaning of `np.array(x, copy=False)`."""

from __future__ import annotations

import functools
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


def _copying_if_needed(array: Any) -> Any:
    @functools.wraps(array)
    def call(*args: Any, copy: Any = True, **kwargs: Any) -> Any:
        return array(*args, copy=None if copy is False else copy, **kwargs)

    return call


def install() -> None:
    if not np.__version__.startswith("1."):
        np.array = _copying_if_needed(np.array)
    add(np, bool=bool, complex=complex, float=float, int=int, long=int, object=object, str=str, unicode=str)
    add(np, NINF=-np.inf, asfarray=_asfarray, asscalar=lambda a: a.item())
    add(np, **{old: getattr(np, new) for old, new in _RENAMED.items() if hasattr(np, new)})
