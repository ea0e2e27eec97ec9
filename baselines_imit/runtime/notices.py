"""Warnings from code that may run with no logger, such as a script's calls of a model."""

from __future__ import annotations

import warnings
from typing import Any

from baselines_imit.runtime import mpi

__all__ = ["warn"]

_shown: dict[Any, Any] = {}


def warn(text: str, on_every_rank: bool = False) -> None:
    """Issues a RuntimeWarning, which Python shows once for each text. Rank 0 speaks for all unless told otherwise."""
    if on_every_rank or mpi.launcher_rank() == 0:
        warnings.warn_explicit(text, RuntimeWarning, "baselines_imit", 0, registry=_shown)
