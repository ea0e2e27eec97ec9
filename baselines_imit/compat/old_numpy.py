"""What NumPy has dropped since 1.18: names, ragged arrays, and `np.array(x, copy=False)`."""

from __future__ import annotations

import functools
import math
import sys
import warnings
from typing import Any, Callable

import numpy as np

from baselines_imit.compat.stand_ins import add, extend, offer

__all__ = ["install", "old_names"]

_IS_VERSION_2 = not np.__version__.startswith("1.")
_NEW_LIBRARIES = ("baselines_imit", "gym", "gymnasium", "matplotlib", "numpy", "pandas", "scipy", "tensorflow")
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


def _as_objects(parts: Any) -> np.ndarray:
    """Parts of different shapes, as the array of objects that NumPy made of them before 1.24."""
    shape = []
    level = [parts]
    while all(isinstance(it, (list, tuple)) or np.ndim(it) for it in level) and len({len(it) for it in level}) == 1:
        shape.append(len(level[0]))
        level = [part for it in level for part in it]
    objects = np.empty(len(level), object)
    for index, part in enumerate(level):
        objects[index] = part
    return objects.reshape(shape)


def _as_before(make: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """`np.array` or its like, which takes ragged lists, and for which `copy=False` means only if it can."""

    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> np.ndarray:
        if kwargs.get("copy") is False and _IS_VERSION_2:
            kwargs["copy"] = None
        try:
            return make(*args, **kwargs)
        except ValueError as error:
            has_type = len(args) > 1 or kwargs.get("dtype") is not None
            if "inhomogeneous" not in str(error) or has_type or _is_new_library(sys._getframe(1)):
                raise
            return _as_objects(args[0])

    return call


def _is_new_library(frame: Any) -> bool:
    """These count on the error."""
    return frame.f_globals.get("__name__", "").partition(".")[0] in _NEW_LIBRARIES


def old_names() -> dict[str, Any]:
    """What an old script expects of `np` and does not find there, or finds with another meaning."""
    names = dict(bool=bool, complex=complex, float=float, int=int, long=int, object=object, str=str, unicode=str)
    others = dict(NINF=-np.inf, asfarray=_asfarray, asscalar=lambda a: a.item(), alen=len, issubclass_=issubclass)
    renamed = {old: getattr(np, new) for old, new in _RENAMED.items() if hasattr(np, new)}
    missing = {name: value for name, value in {**names, **others, **renamed}.items() if name not in vars(np)}
    if np.lib.NumpyVersion(np.__version__) < "1.24.0":
        return missing
    return {**missing, "array": _as_before(np.array), "asarray": _as_before(np.asarray)}


def install() -> None:
    vars(np).update(old_names())
    add(
        np,
        math=math,
        warnings=warnings,
        VisibleDeprecationWarning=getattr(np, "exceptions", np).VisibleDeprecationWarning,
    )
    offer("scipy.misc", ".old_scipy")
    extend("scipy.misc", ".old_scipy")
