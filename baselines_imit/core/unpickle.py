"""Reads pickles of containers, numeric arrays and running statistics without running anything that they name."""

from __future__ import annotations

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.core.errors import UserError
from baselines_imit.core.files import open_input


class _Dtype:
    """Stands in for numpy.dtype, whose own __setstate__ trusts the file."""

    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biuf":
            raise pickle.UnpicklingError(f"it holds an array of type {self.dtype}, not of numbers")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: Any, dtype: _Dtype, shape: Any = (), order: Any = "C") -> np.ndarray:
    data = data.encode("latin1") if isinstance(data, str) else bytes(memoryview(data))
    return np.frombuffer(data, dtype.dtype).reshape(shape, order=order)


class _Array:
    """Stands in for numpy.ndarray until `numpy.asarray` is called on it."""

    def __init__(self, *_: Any) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        self.array = _from_buffer(data, dtype, shape, "F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.array, dtype)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]


_ALLOWED = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): lambda dtype, data: _from_buffer(data, dtype).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
    ("collections", "OrderedDict"): lambda *items: collections.OrderedDict(*items),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name == "RunningMeanStd":
            return type(name, (), {})  # inert: it only takes the file's attributes
        allowed: Any = _ALLOWED.get((module.replace("numpy._core", "numpy.core"), name))
        if allowed is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and loading a file never runs code")
        return lambda *args: allowed(*args)  # a new object each time, so a file cannot alter the shared one


def load(path: Path, what: str) -> Any:
    """The pickle's contents. Pass each array in it through `numpy.asarray`."""
    with open_input(path, what) as file:
        try:
            return _Unpickler(file, encoding="latin1").load()
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise UserError(
                f"Cannot read {what} from {path}: {error}. Check that it is the right file, and whole; "
                "docs/files.md lists the formats."
            ) from None
