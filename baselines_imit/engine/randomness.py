"""Independent random streams from one seed."""

from __future__ import annotations

import contextlib
import secrets
import zlib
from typing import Iterator

import numpy as np

from baselines_imit.runtime import mpi


class Streams:
    """One NumPy generator for each purpose and rank. Without a seed, rank 0 draws one."""

    def __init__(self, seed: int | None) -> None:
        self.seed = mpi.world().from_root(lambda: secrets.randbits(31)) if seed is None else seed

    def _sequence(self, purpose: str, rank: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(zlib.crc32(purpose.encode()), rank))

    def own(self, purpose: str) -> np.random.Generator:
        """A stream that no other rank or purpose shares."""
        return np.random.default_rng(self._sequence(purpose, mpi.world().rank))

    def shared(self, purpose: str) -> np.random.Generator:
        """A stream that is the same on all ranks."""
        return np.random.default_rng(self._sequence(purpose, 0))

    @contextlib.contextmanager
    def as_global(self, purpose: str) -> Iterator[None]:
        """Seeds NumPy's global generator, which initialisers use, alike on all ranks, and puts it back afterwards."""
        before = np.random.get_state()
        np.random.seed(self._sequence(purpose, 0).generate_state(4))
        try:
            yield
        finally:
            np.random.set_state(before)
