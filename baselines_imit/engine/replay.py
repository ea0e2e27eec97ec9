"""The replay buffer: one ring of named columns, drawn from uniformly or by priority."""

from __future__ import annotations

from typing import Any, Dict, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError

__all__ = ["Columns", "PrioritizedReplay", "Replay", "SumTree"]

Columns = Dict[str, np.ndarray]  # each [N, ...]


class Replay:
    """Holds the latest `capacity` rows. The first rows that are added decide the columns, their shapes and types.

    Memory is taken from the system as the ring fills, and `state` gives views of it, so saving copies nothing.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.columns: Columns = {}
        self.added = 0  # since the start: the next row goes to `added % capacity`

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """Overwrites the oldest rows once the ring is full. Returns where the new ones lie."""
        self.columns = self.columns or {name: self._allocated(values) for name, values in columns.items()}
        count = len(next(iter(columns.values())))
        skipped = max(0, count - self.capacity)
        rows = np.arange(self.added + skipped, self.added + count) % self.capacity
        for name, column in self.columns.items():
            column[rows] = columns[name][skipped:]
        self.added += count
        return rows

    def take(self, rows: np.ndarray) -> Columns:
        """Copies of these rows, and their places in the ring as the column `rows`."""
        return {**{name: column.take(rows, axis=0) for name, column in self.columns.items()}, "rows": rows}

    def sample(self, batches: int, size: int, rng: np.random.Generator) -> Columns:
        """[batches * size, ...]: minibatches one after another, drawn uniformly with replacement."""
        return self.take(rng.integers(len(self), size=batches * size))

    def _allocated(self, like: np.ndarray) -> np.ndarray:
        try:
            return np.zeros((self.capacity, *like.shape[1:]), like.dtype)
        except MemoryError:
            gigabytes = self.capacity * like[0].nbytes / 1e9
            raise UserError(
                f"A replay buffer of {self.capacity:,} steps needs over {gigabytes:,.0f} GB, which this machine "
                "lacks. Lower buffer_size."
            ) from None

    def state(self) -> dict[str, Any]:
        return {"added": self.added, "columns": {name: column[: len(self)] for name, column in self.columns.items()}}

    def restore(self, state: dict[str, Any]) -> None:
        self.added, self.columns = state["added"], {}
        for name, saved in state["columns"].items():
            if len(saved) != len(self):
                raise UserError(
                    f"The saved replay buffer of {len(saved):,} steps was of another size than {self.capacity:,}. "
                    "Resume with the same buffer_size."
                )
            if len(saved) == self.capacity and saved.flags.owndata:  # fresh from a file, so nothing else holds it
                self.columns[name] = saved
            else:
                self.columns[name] = self._allocated(saved)
                self.columns[name][: len(saved)] = saved


class SumTree:
    """Positive masses in the leaves of a binary tree, whose node i holds the sum and the least of 2i and 2i + 1."""

    def __init__(self, capacity: int) -> None:
        self._depth = (capacity - 1).bit_length()
        self._sums = np.zeros(2 << self._depth)
        self._minima = np.full(2 << self._depth, np.inf)
        self.masses = self._sums[1 << self._depth :]

    @property
    def total(self) -> float:
        return float(self._sums[1])

    @property
    def least(self) -> float:
        return float(self._minima[1])

    def set(self, leaves: np.ndarray, masses: Any) -> None:
        nodes = leaves + (1 << self._depth)
        self._sums[nodes] = self._minima[nodes] = masses
        for _ in range(self._depth):
            left, right = nodes & ~1, nodes | 1
            nodes = nodes >> 1
            self._sums[nodes] = self._sums[left] + self._sums[right]
            self._minima[nodes] = np.minimum(self._minima[left], self._minima[right])

    def find(self, prefix_sums: np.ndarray) -> np.ndarray:
        """For each number from 0 to `total`, the leaf in which the running sum of the masses passes it."""
        nodes = np.ones(len(prefix_sums), int)
        for _ in range(self._depth):
            left_sums = self._sums[2 * nodes]
            goes_right = prefix_sums >= left_sums
            prefix_sums = prefix_sums - goes_right * left_sums
            nodes = 2 * nodes + goes_right
        return nodes - (1 << self._depth)


class PrioritizedReplay(Replay):
    """Draws row i in proportion to priority_i ** alpha (Schaul et al. 2016, arXiv:1511.05952).

    A new row gets the largest priority so far. `beta` may be changed between draws.
    """

    def __init__(self, capacity: int, alpha: float, beta: float = 1.0) -> None:
        super().__init__(capacity)
        self.alpha, self.beta = alpha, beta
        self.largest_priority = 1.0
        self._tree = SumTree(capacity)

    def add(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        rows = super().add(columns)
        self._tree.set(rows, self.largest_priority**self.alpha)
        return rows

    def sample(self, batches: int, size: int, rng: np.random.Generator) -> Columns:
        """A minibatch has one row from each of `size` equal slices of the total mass.

        The column `weights` holds the importance weights (P(i) / the least P) ** -beta, which are at most 1.
        """
        fractions = (np.arange(size) + rng.random((batches, size))) / size
        rows = self._tree.find(fractions.ravel() * self._tree.total)
        rows = np.minimum(rows, len(self) - 1)  # rounding may carry a sum past the last row
        weights = (self._tree.masses[rows] / self._tree.least) ** -self.beta
        return {**self.take(rows), "weights": weights}

    def update_priorities(self, rows: np.ndarray, priorities: np.ndarray) -> None:
        """The priorities must be positive. Of those for one row, the last counts."""
        priorities = np.asarray(priorities, np.float64)
        self._tree.set(rows, priorities**self.alpha)
        self.largest_priority = max(self.largest_priority, float(priorities.max()))

    def state(self) -> dict[str, Any]:
        return {**super().state(), "masses": self._tree.masses[: len(self)], "largest_priority": self.largest_priority}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.largest_priority = state["largest_priority"]
        self._tree = SumTree(self.capacity)
        self._tree.set(np.arange(len(self)), state["masses"])
