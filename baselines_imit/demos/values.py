"""Shapes, slices and arrays of values as people store them: arrays, nested lists, and dicts of those."""

from __future__ import annotations

import collections
import warnings
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from baselines_imit.storage.limits import Refused
from baselines_imit.storage.unpickle import records_in

__all__ = ["as_array", "as_arrays", "as_rows", "is_sequence", "leaves", "over_leaves", "same_rows", "shape_of", "take"]


def is_sequence(value: Any) -> bool:
    """Whether it is a list of any kind, and not an array of numbers."""
    if isinstance(value, np.ndarray):
        return value.dtype.hasobject and value.dtype.names is None and value.ndim > 0
    return isinstance(value, (list, tuple, collections.deque))


def shape_of(value: Any) -> tuple[int, ...]:
    """Told from the first row of a list, and from the first part of a dict."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape
    value = _without_info(value)
    if is_sequence(value):
        return (len(value), *shape_of(value[0])) if len(value) else (0,)
    if isinstance(value, Mapping):
        return shape_of(next(iter(value.values()), None))
    return tuple(getattr(value, "shape", ()))


def over_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: over_leaves(function, part) for key, part in value.items()}
    return function(value)


def take(value: Any, index: Any) -> Any:
    """`value[index]`, for each part if it is a dict."""
    return over_leaves(lambda leaf: leaf[index], value)


def leaves(value: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """The parts of nested dicts, under paths such as 'arm/angle'."""
    found = {}
    for key, part in value.items():
        path = f"{prefix}{key}"
        found.update(leaves(part, f"{path}/") if isinstance(part, Mapping) else {path: part})
    return found


def as_rows(array: np.ndarray) -> np.ndarray:
    """[N, ...] as [N, size], even if N is 0."""
    return array if array.ndim == 2 else array.reshape(len(array), int(np.prod(array.shape[1:])))


def same_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N]: whether the rows are equal, but for rounding to float32."""
    first, second = as_rows(first), as_rows(second)
    same = (first == second).all(1)
    if "f" in (first.dtype.kind, second.dtype.kind) and not same.all():
        others = ~same
        same[others] = (first[others].astype(np.float32) == second[others].astype(np.float32)).all(1)
    return same


def as_array(value: Any, name: str) -> np.ndarray:
    """An array of numbers with at least one axis. A row that is None becomes NaN."""
    is_plain = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
    array = value if is_plain else _plain_array(value)
    if array is None:
        record = next(records_in(value), None)
        if record is not None:
            raise Refused(
                f"{name} holds an object of {record.name[:80]}, not numbers, and loading a file never runs code"
            )
        array = _uneven_rows(value, name) if is_sequence(value) else None
    if array is None or array.ndim == 0:
        is_text = np.asarray(value).dtype.kind in "SU"
        raise Refused(f"{name} must be an array of numbers" + (", not of text or paths to images" if is_text else ""))
    return array


def _plain_array(value: Any) -> np.ndarray | None:
    if is_sequence(value):
        with warnings.catch_warnings():  # rows of unequal shape give a warning or an error, by NumPy's version
            warnings.simplefilter("ignore")
            try:
                value = np.array(list(value))
            except ValueError:
                return None
    array = np.asarray(value)
    return array if array.dtype.kind in "biuf" else None


def _uneven_rows(rows: Any, name: str) -> np.ndarray | None:
    """Rows that differ by spare axes, as a VecEnv's differ from a plain env's, or of which some are None."""
    arrays = {number: _plain_array(_without_info(row)) for number, row in enumerate(rows) if row is not None}
    known = {number: array for number, array in arrays.items() if array is not None}
    if not known or len(known) < len(arrays):
        odd = next((rows[number] for number in arrays if number not in known), None)
        raise Refused(f"{name} must be an array of numbers, but holds a value of the type {type(odd).__name__}")
    if len({array.size for array in known.values()}) > 1:
        raise Refused(f"the rows of {name} differ in shape")
    shape = min((array.shape for array in known.values()), key=len)
    missing = np.full(shape, np.nan, np.float32)
    return np.array([known[number].reshape(shape) if number in known else missing for number in range(len(rows))])


def _without_info(row: Any) -> Any:
    """Code written for old gym stores all that gymnasium's `reset` returns as an episode's first observation."""
    is_reset = isinstance(row, tuple) and len(row) == 2 and isinstance(row[1], Mapping)
    is_reset = is_reset and not (isinstance(row[0], Mapping) and set(row[0]) == set(row[1]))  # two observations
    return row[0] if is_reset else row


def as_arrays(value: Any, name: str) -> Any:
    """`as_array`, but Dict and Tuple observations become a dict of arrays, however they were stored."""
    if isinstance(value, Mapping):
        return {key: as_arrays(part, f"{name}/{key}") for key, part in value.items()}
    sample = next((row for row in reversed(value) if row is not None), None) if is_sequence(value) else None
    if isinstance(sample, Mapping):
        rows = [_without_info(row) for row in value]
        if not all(row is None or (isinstance(row, Mapping) and set(row) == set(sample)) for row in rows):
            raise Refused(f"the rows of {name} differ in their parts")
        return as_arrays({key: [row and row[key] for row in rows] for key in sample}, name)
    if isinstance(sample, tuple) and len({shape_of(part) for part in sample}) > 1:
        return as_arrays([row and dict(enumerate(row)) for row in value], name)
    return as_array(value, name)
