"""Drawing the expert's pairs for the discriminator."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.demos.pairs import Pairs, thin
from baselines_imit.demos.transitions import Transitions

__all__ = ["SAMPLINGS", "ExpertSampler", "Pairs", "as_pairs", "thin"]

SAMPLINGS = ("trajectories", "pairs", "replacement")


def as_pairs(steps: Transitions) -> Pairs:
    return Pairs(steps.obs, steps.acts, np.cumsum(steps.dones) - steps.dones, steps.next_obs, steps.dones)


class ExpertSampler:
    """`sampling` is one of:

    trajectories: whole ones, until there are enough pairs; reshuffled after each pass.
    pairs: a shuffled pool, read in order; a pool smaller than the batch is used whole.
    replacement: independent draws.
    """

    def __init__(self, pairs: Pairs, sampling: str, rng: np.random.Generator) -> None:
        self.pairs, self.sampling, self.rng = pairs, sampling, rng
        self._trajectories = np.split(np.arange(len(pairs.obs)), np.flatnonzero(np.diff(pairs.episodes)) + 1)
        self._queue = np.zeros(0, int)  # the trajectories, or the pairs, left in this pass

    def draw(self, size: int) -> Pairs:
        total = len(self.pairs.obs)
        if self.sampling == "replacement":
            return self.pairs.take(self.rng.integers(total, size=size))
        if self.sampling == "pairs":
            return self.pairs.take(self._next(size, total))
        drawn: list[np.ndarray] = []
        while size > 0:
            drawn.append(self._trajectories[self._next(1, len(self._trajectories))[0]])
            size -= len(drawn[-1])
        labels = np.repeat(np.arange(len(drawn)), [len(rows) for rows in drawn])  # one drawn twice counts as two
        return self.pairs.take(np.concatenate(drawn))._replace(episodes=labels)

    def _next(self, count: int, total: int) -> np.ndarray:
        if len(self._queue) < count:
            self._queue = self.rng.permutation(total)
        taken, self._queue = self._queue[:count], self._queue[count:]
        return taken

    def state(self) -> dict[str, Any]:
        return {"rng": self.rng.bit_generator.state, "queue": self._queue}

    def restore(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state, self._queue = state["rng"], state["queue"]
