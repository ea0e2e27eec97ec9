"""Arrays that keep the sum or the minimum of each range, for prioritised replay."""

from __future__ import annotations

import operator
from typing import Any, Callable

from baselines_imit.runtime.errors import UserError

__all__ = ["MinSegmentTree", "SegmentTree", "SumSegmentTree"]


class SegmentTree:
    """Setting an item and reducing a range both take O(log capacity) steps.

    Node n holds the `operation` of nodes 2n and 2n + 1, and item i is node `capacity` + i.
    """

    def __init__(self, capacity: int, operation: Callable[[Any, Any], Any], neutral_element: Any) -> None:
        if capacity < 1 or capacity & (capacity - 1):
            raise UserError(f"A segment tree's capacity must be a power of two, not {capacity}.")
        self._capacity, self._operation, self._neutral = capacity, operation, neutral_element
        self._value = [neutral_element] * (2 * capacity)

    def _node(self, idx: int) -> int:
        if not 0 <= idx < self._capacity:
            raise IndexError(f"{idx} is outside a segment tree of {self._capacity} items")
        return self._capacity + idx

    def __getitem__(self, idx: int) -> Any:
        return self._value[self._node(idx)]

    def __setitem__(self, idx: int, val: Any) -> None:
        node = self._node(idx)
        self._value[node] = val
        while node > 1:
            node //= 2
            self._value[node] = self._operation(self._value[2 * node], self._value[2 * node + 1])

    def reduce(self, start: int = 0, end: int | None = None) -> Any:
        """Over the items [start:end]."""
        left, right = (self._capacity + it for it in slice(start, end).indices(self._capacity)[:2])
        from_left = from_right = self._neutral
        while left < right:
            if left % 2:
                from_left = self._operation(from_left, self._value[left])
            if right % 2:
                from_right = self._operation(self._value[right - 1], from_right)
            left, right = (left + 1) // 2, right // 2
        return self._operation(from_left, from_right)


class SumSegmentTree(SegmentTree):
    def __init__(self, capacity: int) -> None:
        super().__init__(capacity, operator.add, 0.0)

    def sum(self, start: int = 0, end: int | None = None) -> float:
        return self.reduce(start, end)

    def find_prefixsum_idx(self, prefixsum: float) -> int:
        """The highest i for which the items before i sum to at most `prefixsum`."""
        node = 1
        while node < self._capacity:
            node *= 2
            if self._value[node] <= prefixsum:
                prefixsum -= self._value[node]
                node += 1
        return node - self._capacity


class MinSegmentTree(SegmentTree):
    def __init__(self, capacity: int) -> None:
        super().__init__(capacity, min, float("inf"))

    def min(self, start: int = 0, end: int | None = None) -> float:
        return self.reduce(start, end)
