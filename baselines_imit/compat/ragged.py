"""Lists whose parts differ in shape, such as episodes. Before 1.24, NumPy made arrays of objects of them."""

from __future__ import annotations

import collections.abc
import functools
from typing import IO, Any, Callable

import numpy as np

from baselines_imit.compat.stand_ins import is_called_by_new_library
from baselines_imit.storage import unpickle

__all__ = ["accepting", "functions", "read_objects_without_code"]

_MAKING = ("array", "asarray", "asanyarray")
_TAKING = (
    *("amax", "amin", "argmax", "argmin", "average", "cumsum", "max", "mean", "median", "min", "std", "sum", "var"),
    *("append", "clip", "copy", "delete", "expand_dims", "ravel", "reshape", "squeeze", "take", "transpose"),
    *("array_split", "ndim", "shape", "size", "split"),
)
_JOINING = ("column_stack", "concatenate", "dstack", "hstack", "stack", "vstack")
_SAVING = ("save", "savez", "savez_compressed")
_IS_VERSION_2 = not np.__version__.startswith("1.")
_asarray, _ndim = np.asarray, np.ndim  # as they are before the script's replace them

Function = Callable[..., Any]


def _is_about_raggedness(error: ValueError) -> bool:
    return "inhomogeneous" in str(error)


def _objects(parts: list[Any], shape: Any) -> np.ndarray:
    objects = np.empty(len(parts), object)
    for index, part in enumerate(parts):
        objects[index] = part
    return objects.reshape(shape)


def _as_objects(parts: Any) -> np.ndarray:
    """The axes are those on which all parts agree in length."""

    def has_parts(it: Any) -> bool:
        return isinstance(it, (list, tuple, collections.deque)) or _ndim(it) > 0

    shape = []
    level = [parts]
    while all(map(has_parts, level)) and len({len(it) for it in level}) == 1:
        shape.append(len(level[0]))
        level = [part for it in level for part in it]
    return _objects(level, shape)


def _if_ragged(value: Any) -> Any:
    """A ragged list as an array of objects, and anything else as it is."""
    if not isinstance(value, (list, tuple, collections.deque)):
        return value
    try:
        _asarray(value)
    except ValueError as error:
        if _is_about_raggedness(error):
            return _as_objects(value)
    return value


def accepting(function: Function) -> Function:
    """The function, taking ragged lists. With a numeric dtype, parts of one element count as numbers, as they did."""
    is_array = function.__name__ == "array"

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs and is_array and _IS_VERSION_2 and kwargs.get("copy") is False:  # which meant 'only if needed'
            kwargs["copy"] = None
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            if not _is_about_raggedness(error) or is_called_by_new_library():
                raise
        return function(*map(_if_ragged, args), **kwargs)

    return call


def _joining(function: Function) -> Function:
    """`np.stack` or its like, taking a generator or a dict's values too, and ragged lists among the parts."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], (collections.abc.Iterator, collections.abc.ValuesView)):
            args = (list(args[0]), *args[1:])
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            if not args or not _is_about_raggedness(error) or is_called_by_new_library():
                raise
        return function([_if_ragged(part) for part in args[0]], *args[1:], **kwargs)

    return call


def _saving(function: Function) -> Function:
    """It converts first, since a second try would find half a file."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(_if_ragged, args), **{name: _if_ragged(value) for name, value in kwargs.items()})

    return call


def functions() -> dict[str, Function]:
    """What an old script gets in place of NumPy's functions of these names."""
    kinds = [(accepting, (*_MAKING, *_TAKING)), (_joining, _JOINING), (_saving, _SAVING)]
    return {name: wrap(getattr(np, name)) for wrap, names in kinds for name in names}


def read_objects_without_code() -> None:
    """Until 1.16.3, `np.load` read arrays of objects unasked. Here it reads those of plain data, running no code."""
    usual = np.lib.format.read_array

    @functools.wraps(usual)
    def read_array(fp: IO[bytes], *args: Any, **kwargs: Any) -> np.ndarray:
        start = fp.tell() if getattr(fp, "seekable", bool)() else None
        try:
            return usual(fp, *args, **kwargs)
        except ValueError as error:
            if "allow_pickle" not in str(error) or start is None:
                raise
        fp.seek(start)
        return _read_objects(fp)

    np.lib.format.read_array = read_array


def _read_objects(file: IO[bytes]) -> np.ndarray:
    """An array of objects inside another becomes a list."""
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape = read_header(file)[0]
    parts = [unpickle.loads(file.read())]
    record = next(unpickle.records_in(parts), None)
    if record is not None:
        raise ValueError(
            f"The array holds a {record.name}, whose loading runs code. If you trust it, pass allow_pickle=True."
        )
    for _ in shape:
        parts = [inner for part in parts for inner in part]
    return _objects(parts, shape)
