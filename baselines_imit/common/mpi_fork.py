"""Starts the running script again under mpirun."""

from __future__ import annotations

import os
import subprocess
import sys

__all__ = ["mpi_fork"]


def mpi_fork(n: int, bind_to_core: bool = False) -> str:
    """Returns 'child' in each of the `n` ranks, and 'parent' in the first process once they have ended."""
    if n <= 1 or "IN_MPI" in os.environ:
        return "child"
    binding = ["-bind-to", "core"] if bind_to_core else []
    environment = {**os.environ, "IN_MPI": "1", "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    subprocess.check_call(["mpirun", "-np", str(n), *binding, sys.executable, *sys.argv], env=environment)
    return "parent"
