"""Colours, rows and commands for the terminal."""

from __future__ import annotations

import contextlib
import shlex
import subprocess
import time
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.runtime.gym import gym


def colorize(string: str, color: str = "green", bold: bool = False, highlight: bool = False) -> str:
    return gym.utils.colorize(string, color, bold, highlight)


def fmt_item(x: Any, width: int) -> str:
    value = np.asarray(x).item() if isinstance(x, (np.ndarray, np.generic)) else x
    if isinstance(value, float):
        value = f"{value:7.5f}" if value == 0 or 1e-4 <= abs(value) <= 1e4 else f"{value:7.2e}"
    return str(value).rjust(width)


def fmt_row(width: int, row: Sequence[Any], header: bool = False) -> str:
    line = " | ".join(fmt_item(item, width) for item in row)
    return f"{line}\n{'-' * len(line)}" if header else line


@contextlib.contextmanager
def timed(msg: str) -> Iterator[None]:
    """Prints `msg`, and afterwards how long the block took."""
    print(colorize(msg, "magenta"))
    start = time.perf_counter()
    yield
    print(colorize(f"{msg}: {time.perf_counter() - start:.3f} s", "magenta"))


def print_cmd(cmd: str | Sequence[str], dry: bool = False) -> None:
    line = cmd if isinstance(cmd, str) else " ".join(map(shlex.quote, cmd))
    print(colorize(f"{'DRY' if dry else 'CMD'}: {line}"))


def ccap(cmd: Sequence[str], dry: bool = False, env: Any = None, **kwargs: Any) -> None:
    """Prints a command, and runs it unless `dry`."""
    print_cmd(cmd, dry)
    if not dry:
        subprocess.check_call(cmd, env=env, **kwargs)


def get_git_commit(cwd: str | None = None) -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=cwd, text=True)


def get_git_commit_message(cwd: str | None = None) -> str:
    return subprocess.check_output(["git", "show", "--no-patch", "--format=%B", "HEAD"], cwd=cwd, text=True)
