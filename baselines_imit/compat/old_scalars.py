"""How NumPy 1's numbers behaved in arithmetic and in conditions. Arrays of several elements are as they were."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.compat.stand_ins import is_called_by_new_library, set_on_builtin

__all__ = ["make_empty_arrays_false", "widen_with_python_numbers"]

_NARROW_TYPES = (np.float16, np.float32, np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift")


def _widening(kind: type, name: str) -> Callable[..., Any]:
    usual = getattr(kind, name)
    wide_types = {int: np.result_type(kind, np.int64).type, float: np.float64}

    def operator(number: Any, other: Any, *modulus: Any) -> Any:
        if type(other) not in wide_types or is_called_by_new_library():
            return usual(number, other, *modulus)
        return getattr(wide_types[type(other)](number), name)(other, *modulus)

    return operator


def widen_with_python_numbers() -> None:
    """`np.float32(3) * 2.5` was a double, which Box2D needs, and `np.uint8(200) + 100` was 300."""
    names = [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")]
    for kind in _NARROW_TYPES:
        set_on_builtin(kind, **{name: _widening(kind, name) for name in names})


def make_empty_arrays_false() -> None:
    """`if value == []` makes one of a NumPy number, as in baselines' HER until late 2018."""
    usual = np.ndarray.__bool__
    set_on_builtin(np.ndarray, __bool__=lambda array: array.size > 0 and usual(array))
