"""Bounds on what a file may ask of this machine. All lie far above real files."""

from __future__ import annotations

MAX_BYTES = 16 * 2**30  # unpacked
MAX_EXPANSION = 500  # unpacked size over stored size
SMALL_BYTES = 2**27  # below this, any expansion is allowed
MAX_DEPTH = 60  # of containers in containers


class Refused(ValueError):
    """Says, in a clause, why a file is not read. Whoever knows the file's name adds it."""


def allowance(stored: int) -> int:
    """The most bytes that a file of this size may unpack to."""
    return min(MAX_BYTES, max(SMALL_BYTES, MAX_EXPANSION * stored))


def check_size(unpacked: float, stored: int) -> None:
    if unpacked > allowance(stored):
        raise Refused(f"it unpacks past the limit of {MAX_BYTES // 2**30} GiB, or of {MAX_EXPANSION} times its size")
