"""What NumPy has dropped since 1.18: names, keywords, and lenience about arguments. ragged.py has the ragged arrays."""

from __future__ import annotations

import ast
import functools
import math
import sys
import warnings
from typing import Any, Callable

import numpy as np

from baselines_imit.compat import old_scalars, ragged
from baselines_imit.compat.stand_ins import (
    OFFERED,
    after_import,
    borrow,
    rename_keywords,
    set_on_builtin,
)

__all__ = ["install", "old_names"]

_VERSION = np.lib.NumpyVersion(np.__version__)
_RENAMED = {
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "PINF": "inf",
    "alltrue": "all",
    "bool8": "bool_",
    "cfloat": "complex128",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "infty": "inf",
    "int0": "intp",
    "longfloat": "longdouble",
    "object0": "object_",
    "mat": "asmatrix",
    "product": "prod",
    "round_": "round",
    "row_stack": "vstack",
    "sometrue": "any",
    "str0": "str_",
    "string_": "bytes_",
    "trapz": "trapezoid",
    "typeDict": "sctypeDict",
    "uint0": "uintp",
    "unicode_": "str_",
}
# Scripts import NumPy's public names from these too.
_INNER_MODULES = (
    "numpy.core",
    "numpy.core.numeric",
    "numpy.core.numerictypes",
    "numpy.core.fromnumeric",
    "numpy.lib.npyio",
)
_PARTS_OF_LIB = ("arraypad", "arraysetops", "function_base", "index_tricks", "shape_base", "twodim_base", "type_check")
_SCALAR_TYPES = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}


def _find_common_type(array_types: Any, scalar_types: Any) -> Any:
    """The scalars' types count only if they are of a higher kind, as floats are than integers."""
    if not array_types or not scalar_types:
        return np.result_type(*array_types, *scalar_types)
    of_arrays, of_scalars = np.result_type(*array_types), np.result_type(*scalar_types)
    is_higher = "buifcO".index(of_scalars.kind) > "buifcO".index(of_arrays.kind)
    return np.result_type(of_arrays, of_scalars) if is_higher else of_arrays


def _asfarray(a: Any, dtype: Any = float) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


class _Casts:
    """`np.cast['float32'](x)`."""

    def __getitem__(self, dtype: Any) -> Callable[[Any], np.ndarray]:
        return lambda x: np.asarray(x).astype(dtype)


def old_names() -> dict[str, Any]:
    """What an old script expects of `np` and does not find there, or finds with another meaning."""
    names = dict(bool=bool, complex=complex, float=float, int=int, long=int, object=object, str=str, unicode=str)
    others = dict(NINF=-np.inf, asfarray=_asfarray, asscalar=lambda a: a.item(), alen=len, issubclass_=issubclass)
    others.update(cast=_Casts(), msort=lambda a: np.sort(a, axis=0), math=math, warnings=warnings)
    others.update(NZERO=-0.0, PZERO=0.0, issubsctype=np.issubdtype, sys=sys, safe_eval=ast.literal_eval)
    others.update(find_common_type=_find_common_type, sctypes=_SCALAR_TYPES)
    renamed = {old: getattr(np, new) for old, new in _RENAMED.items() if hasattr(np, new)}
    exceptions = {name: getattr(np.exceptions, name) for name in np.exceptions.__all__} if _VERSION >= "2.0.0" else {}
    missing = {name: it for name, it in {**names, **others, **renamed, **exceptions}.items() if name not in vars(np)}
    return missing if _VERSION < "1.24.0" else {**missing, **ragged.functions()}


def install() -> None:
    vars(np).update(old_names())
    ragged.read_objects_without_code()
    _accept_old_arguments()
    if _VERSION >= "1.24.0":
        np.random.permutation = ragged.accepting(np.random.permutation)
        rename_keywords(np, "unravel_index", dims="shape")
    if _VERSION >= "2.0.0":
        borrow(np.lib, np)
        for name in _PARTS_OF_LIB:
            OFFERED[f"numpy.lib.{name}"] = lambda: np
        for name in _INNER_MODULES:
            after_import(name, lambda module: borrow(module, np))
        set_on_builtin(np.ndarray, tostring=np.ndarray.tobytes, ptp=lambda a, *args, **how: np.ptp(a, *args, **how))
        np.set_printoptions(legacy="1.25")  # scripts write str([x]) to files, and expect [1.5], not [np.float32(1.5)]
        old_scalars.widen_with_python_numbers()
    if _VERSION >= "2.2.0":
        old_scalars.make_empty_arrays_false()


def _accept_old_arguments() -> None:
    """A count that is a float, a threshold of NaN for 'print all', and bytes for `fromstring`."""
    usual_linspace, usual_options, usual_fromstring = np.linspace, np.set_printoptions, np.fromstring

    @functools.wraps(usual_linspace)
    def linspace(start: Any, stop: Any, num: Any = 50, *args: Any, **kwargs: Any) -> Any:
        return usual_linspace(start, stop, int(num) if isinstance(num, float) else num, *args, **kwargs)

    @functools.wraps(usual_options)
    def set_printoptions(*args: Any, **kwargs: Any) -> Any:
        if str(kwargs.get("threshold")) == "nan":
            kwargs["threshold"] = sys.maxsize
        return usual_options(*args, **kwargs)

    @functools.wraps(usual_fromstring)
    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
        if sep:
            return usual_fromstring(string, dtype, count, sep=sep)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    vars(np).update(linspace=linspace, set_printoptions=set_printoptions, fromstring=fromstring)
