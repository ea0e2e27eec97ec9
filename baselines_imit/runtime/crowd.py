"""Collectives that block, for a job with more ranks than cores on one machine.

MPI waits by polling, which takes the cores from the ranks that are waited for. These ranks sleep on a socket instead.
"""

from __future__ import annotations

import tempfile
from multiprocessing.connection import Client, Listener
from typing import Any, Callable

import numpy as np

from baselines_imit.runtime.errors import TrainingError


class Crowd:
    """Rank 0 has a Unix socket to each other rank, made in a folder that only this user can enter."""

    def __init__(self, rank: int, size: int, from_root: Callable[[Callable[[], str]], str]) -> None:
        self._rank = rank
        if rank > 0:
            self._links: list[Any] = [Client(from_root(str))]
            self._links[0].send(rank)
            return
        # A socket's path must be short, which one under TMPDIR may not be.
        with tempfile.TemporaryDirectory(dir="/tmp") as folder, Listener(f"{folder}/socket", backlog=size) as listener:
            from_root(lambda: str(listener.address))
            by_rank = {link.recv(): link for link in [listener.accept() for _ in range(1, size)]}
        self._links = [by_rank[other] for other in range(1, size)]

    def combine(self, mine: bytes, join: Callable[[list[bytes]], bytes]) -> bytes:
        """Gives every rank `join` of all ranks' bytes, in rank order."""
        try:
            if self._rank > 0:
                self._links[0].send_bytes(mine)
                return self._links[0].recv_bytes()
            result = join([mine, *(link.recv_bytes() for link in self._links)])
            for link in self._links:
                link.send_bytes(result)
            return result
        except (EOFError, OSError):
            raise TrainingError("Another rank has ended, so this one cannot continue.") from None

    def sum(self, values: np.ndarray) -> np.ndarray:
        def in_pairs(parts: list[bytes]) -> bytes:  # as MPICH adds 2, 4, 8, ... ranks, so with its rounding
            terms = [np.frombuffer(part, values.dtype) for part in parts]
            while len(terms) > 1:
                terms = [sum(terms[index + 1 : index + 2], terms[index]) for index in range(0, len(terms), 2)]
            return terms[0].tobytes()

        return np.frombuffer(self.combine(values.tobytes(), in_pairs), values.dtype).reshape(values.shape).copy()
