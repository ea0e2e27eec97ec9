"""Observations that have named parts: joining them into one array, and arranging that array as an env does."""

from __future__ import annotations

import re
from typing import Any, Mapping, NamedTuple

import numpy as np

from baselines_imit.demos.values import as_rows, leaves
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.storage.limits import Refused

__all__ = ["ObsParts", "arranged", "join", "parts_of_space"]


class ObsParts(NamedTuple):
    """What lies side by side in a flat observation."""

    names: tuple[str, ...]  # paths such as 'arm/angle'; a Tuple's parts are numbered
    sizes: tuple[int, ...]
    is_ordered: bool = False  # whether the user or a table's header chose the order, which is otherwise alphabetical


def join(obs: Any, is_ordered: bool = False) -> tuple[np.ndarray, ObsParts | None]:
    """A dict of arrays [T, ...] as one array [T, size]. A plain array stays as it is."""
    if not isinstance(obs, Mapping):
        return obs, None
    arrays = {re.sub(r"\b_index_", "", name): array for name, array in leaves(obs).items()}  # Minari's Tuple parts
    if len({len(array) for array in arrays.values()}) != 1:
        lengths = ", ".join(f"{name} {len(array)}" for name, array in arrays.items())
        raise Refused(f"the parts of its observations differ in length ({lengths}); choose some with --obs_columns")
    names = list(arrays) if is_ordered else sorted(arrays, key=_alphabetical)
    columns = [as_rows(arrays[name]) for name in names]
    if len(columns) > 1 and any(column.dtype == np.uint8 for column in columns):
        columns = [column.astype(np.float32) for column in columns]  # pictures would take twice the room as float64
    return np.hstack(columns), ObsParts(tuple(names), tuple(column.shape[1] for column in columns), is_ordered)


def _alphabetical(path: str) -> list[str]:
    return [key.zfill(9) if key.isdigit() else key for key in path.split("/")]


def _leaf_spaces(space: Space, prefix: str = "") -> dict[str, Space]:
    found = {}
    for key, part in spaces.parts(space) or []:
        path = f"{prefix}{key}"
        found.update({path: part} if spaces.parts(part) is None else _leaf_spaces(part, f"{path}/"))
    return found


def _raw_size(space: Space) -> int:
    return int(np.prod(space.shape))


def parts_of_space(space: Space) -> ObsParts:
    """Those of `spaces.flatten`, in which categories are one-hot."""
    parts = _leaf_spaces(space)
    return ObsParts(tuple(parts), tuple(spaces.flatten_bound(part, "low").size for part in parts.values()), True)


def arranged(obs: np.ndarray, stored: ObsParts | None, space: Space) -> np.ndarray:
    """[T, size] as `spaces.flatten` gives it for this Dict or Tuple space.

    Parts are matched by name, and those that the env lacks are left out. Columns that have no names, or other names
    in an order that someone chose, are taken to be in the env's order.
    """
    obs, wanted, flat = as_rows(obs), _leaf_spaces(space), parts_of_space(space)
    if stored is None or (stored.is_ordered and not set(stored.names) & set(wanted)):
        raw = ObsParts(flat.names, tuple(map(_raw_size, wanted.values())))
        stored = flat if obs.shape[1] == sum(flat.sizes) else raw
        if obs.shape[1] != sum(stored.sizes):
            raise Refused(f"observations of shape {obs.shape[1:]}, but the env's have {(sum(flat.sizes),)}")
    if stored[:2] == flat[:2]:
        return obs
    if not set(wanted) <= set(stored.names):
        raise Refused(
            f"observations with the parts {', '.join(stored.names)}, but the env's have {', '.join(wanted)}. "
            "If only the names differ, list them in the env's order with --obs_columns"
        )
    columns = dict(zip(stored.names, np.split(obs, np.cumsum(stored.sizes)[:-1], axis=1)))
    return np.hstack([_flattened(name, columns[name], wanted[name], size) for name, size in zip(*flat[:2])])


def _flattened(name: str, column: np.ndarray, space: Space, flat_size: int) -> np.ndarray:
    if column.shape[1] == _raw_size(space):
        return spaces.flatten(space, column.reshape(len(column), *space.shape))
    if column.shape[1] != flat_size:
        raise Refused(f"{column.shape[1]} numbers in the part {name}, but the env's is {spaces.summary(space)}")
    return column.astype(np.float32)
