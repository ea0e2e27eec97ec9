"""Finds out whether a person is watching, which `isatty` cannot tell under mpirun."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from pathlib import Path

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun", "srun")


def terminal_width() -> int | None:
    """The width of the terminal that standard output ends up on; None if it goes to a file or a pipe."""
    launcher = _launcher_process()
    if launcher is None:
        return (shutil.get_terminal_size().columns or 80) if sys.stdout.isatty() else None
    with contextlib.suppress(OSError):
        output = os.readlink(launcher / "fd" / "1")
        if output.startswith(("/dev/pts/", "/dev/tty")):
            descriptor = os.open(output, os.O_WRONLY | os.O_NOCTTY)
            try:
                return os.get_terminal_size(descriptor).columns or 80
            finally:
                os.close(descriptor)
    return None


def _launcher_process() -> Path | None:
    """The /proc folder of the MPI launcher that started this process, directly or through its proxy."""
    process = Path("/proc/self")
    with contextlib.suppress(OSError):
        for _ in range(3):
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            process = Path("/proc", parent)
            if (process / "comm").read_text().startswith(_LAUNCHERS):
                return process
    return None
