"""Tells the observations that a VecNormalize gave out from raw ones, so that none is normalised twice.

A model normalises its own inputs, yet scripts in the style of stable-baselines give it what their VecNormalize returns.
Such an observation is recognised by its value, which survives copying, indexing and a cast to float32.
"""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from baselines_imit.runtime import notices

__all__ = ["as_raw", "remember"]

MAX_ROWS = 20_000
MAX_NUMBERS = 2_000_000
NEAR_MISSES = 10  # in a row, before a warning

_ALTERED = (
    "Some of these observations seem to be normalised by a VecNormalize already, but were changed or kept too long to "
    "be recognised, so they are normalised twice. Give env.unnormalize_obs(obs) or env.get_original_obs()."
)


def _key(row: np.ndarray) -> bytes:
    return row.astype(np.float32).tobytes()


class _History:
    """The raw form of the latest normalised observations. Arrays are [rows, size of an observation]."""

    def __init__(self) -> None:
        self._raw_rows: collections.OrderedDict[bytes, np.ndarray] = collections.OrderedDict()
        self._numbers = 0
        self._latest_raw = self._latest_normalized = np.zeros((0, 0))
        self._latest_was_compared = True
        self._near_misses = 0

    def remember(self, normalized: np.ndarray, raw: np.ndarray) -> None:
        self._latest_normalized, self._latest_raw, self._latest_was_compared = normalized, raw, False
        for normalized_row, raw_row in zip(normalized, raw):
            key = _key(normalized_row)
            if self._raw_rows.pop(key, None) is None:
                self._numbers += raw_row.size
            self._raw_rows[key] = raw_row
        while len(self._raw_rows) > len(raw) and (len(self._raw_rows) > MAX_ROWS or self._numbers > MAX_NUMBERS):
            self._numbers -= self._raw_rows.popitem(last=False)[1].size

    def as_raw(self, rows: np.ndarray) -> np.ndarray | None:
        """None if no row is recognised."""
        found = [self._raw_rows.get(_key(row)) for row in rows]
        is_known = np.array([raw is not None for raw in found])
        if not is_known.any():
            self._watch_for_altered(rows)
            return None
        # Round numbers, such as 0, 2 or the clipping bound, may be equal by chance.
        is_round = (rows.astype(np.float32) * 1000 % 1 == 0).all(axis=1)
        if is_round[is_known].all() and not np.shares_memory(rows, self._latest_normalized):
            return None
        raw_rows = np.array([row if raw is None else raw for row, raw in zip(rows, found)])
        if rows[~is_known].any() and not np.allclose(raw_rows, rows):  # rows of zeros are padding
            notices.warn(_ALTERED)
        self._near_misses, self._latest_was_compared = 0, True
        return raw_rows

    def _watch_for_altered(self, rows: np.ndarray) -> None:
        """Notices inputs that follow a VecNormalize's outputs closely, as they do when a script adds noise."""
        if self._latest_was_compared or rows.shape[1] != self._latest_raw.shape[1]:
            return
        self._latest_was_compared = True
        to_normalized = np.linalg.norm(self._latest_normalized - rows[0], axis=1).min()
        to_raw = np.linalg.norm(self._latest_raw - rows[0].astype(np.float64), axis=1).min()
        self._near_misses = self._near_misses + 1 if to_normalized < 0.5 * to_raw else 0
        if self._near_misses == NEAR_MISSES:
            notices.warn(_ALTERED)


_history = _History()


def remember(normalized: np.ndarray, raw: Any, shape: tuple[int, ...]) -> None:
    """Notes what a VecNormalize has made of one raw observation of this shape, or of a batch."""
    size = int(np.prod(shape)) if len(shape) != 1 else shape[0]
    if np.shape(raw) == normalized.shape:
        _history.remember(normalized.reshape(-1, size), np.array(raw).reshape(-1, size))


def as_raw(obs: Any, shape: tuple[int, ...]) -> Any:
    """`obs`, one observation of this shape or a batch, with whatever came from a VecNormalize put back as it was."""
    array, size = np.asarray(obs), int(np.prod(shape))
    if array.dtype.kind != "f" or array.size == 0 or array.size % size:
        return obs
    raw = _history.as_raw(array.reshape(-1, size))
    return obs if raw is None else raw.reshape(array.shape)
