"""Minibatches of arrays, shuffled by NumPy's global generator."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError


def _count_rows(arrays: Iterable[Any]) -> int:
    lengths = sorted({len(array) for array in arrays})
    if len(lengths) != 1:
        raise UserError(f"The arrays must have one number of rows, not {lengths}.")
    return lengths[0]


class Dataset:
    """Named arrays with the same number of rows, read in passes. Each pass has a new order unless `deterministic`."""

    def __init__(self, data_map: Mapping[str, np.ndarray], deterministic: bool = False, shuffle: bool = True) -> None:
        self.data_map, self.deterministic, self.enable_shuffle = dict(data_map), deterministic, shuffle
        self.n = _count_rows(self.data_map.values())
        self.shuffle()

    def shuffle(self) -> None:
        """Starts a new pass."""
        self._position = 0
        if not self.deterministic:
            order = np.random.permutation(self.n)
            self.data_map = {name: array[order] for name, array in self.data_map.items()}

    def _start_pass(self) -> None:
        self._position = 0
        if self.enable_shuffle:
            self.shuffle()

    def next_batch(self, batch_size: int) -> dict[str, np.ndarray]:
        """The last batch of a pass may be short."""
        if self._position >= self.n:
            self._start_pass()
        rows = slice(self._position, self._position + batch_size)
        self._position = rows.stop
        return {name: array[rows] for name, array in self.data_map.items()}

    def iterate_once(self, batch_size: int) -> Iterator[dict[str, np.ndarray]]:
        """One pass, without the last partial batch."""
        self._start_pass()
        for _ in range(self.n // batch_size):
            yield self.next_batch(batch_size)
        self._position = 0

    def subset(self, num_elements: int, deterministic: bool = True) -> Dataset:
        return Dataset({name: array[:num_elements] for name, array in self.data_map.items()}, deterministic)


def iterbatches(
    arrays: Iterable[Any],
    *,
    num_batches: int | None = None,
    batch_size: int | None = None,
    shuffle: bool = True,
    include_final_partial_batch: bool = True,
) -> Iterator[tuple[np.ndarray, ...]]:
    """One pass over the rows, in `num_batches` batches or in batches of `batch_size`."""
    if (num_batches is None) == (batch_size is None):
        raise UserError("Give iterbatches one of num_batches and batch_size.")
    columns = [np.asarray(array) for array in arrays]
    count = _count_rows(columns)
    order = np.random.permutation(count) if shuffle else np.arange(count)
    cuts: Any = num_batches if batch_size is None else np.arange(batch_size, count, batch_size)
    for rows in np.array_split(order, cuts):
        if include_final_partial_batch or batch_size in (None, len(rows)):
            yield tuple(column[rows] for column in columns)
