"""A stream of objects from one rank to one other, of which neither ever holds more than a few megabytes."""

from __future__ import annotations

import pickle
from typing import Any, Iterable, Iterator

import numpy as np

from baselines_imit.runtime.mpi import World

__all__ = ["BLOCK_BYTES", "receive", "send"]

BLOCK_BYTES = 2**22
_TAG = 28_651  # apart from those that a user's script is likely to use


def send(world: World, rank: int, items: Iterable[Any]) -> None:
    """Returns once `rank` has received them all. Small items travel together, so a small stream is one message."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(item) if isinstance(item, bytes) else 0
        if size >= BLOCK_BYTES:
            _send_batch(world, rank, batch, is_last=False)
            batch, size = [], 0
    _send_batch(world, rank, batch, is_last=True)


def _send_batch(world: World, rank: int, batch: list[Any], is_last: bool) -> None:
    message = pickle.dumps(batch, protocol=4)
    announcement = np.array([len(message), is_last], np.int64)
    world._wait(world.comm.Issend(announcement, rank, _TAG))  # synchronous, or waiting ranks would fill a queue
    world._wait(world.comm.Isend(message, rank, _TAG))


def receive(world: World, rank: int) -> Iterator[Any]:
    """The items of one `send` by `rank`. All of them must be taken."""
    is_last = 0
    while not is_last:
        announcement = np.empty(2, np.int64)
        world._wait(world.comm.Irecv(announcement, rank, _TAG))
        size, is_last = announcement.tolist()
        message = bytearray(size)
        world._wait(world.comm.Irecv(message, rank, _TAG))
        yield from pickle.loads(message)
