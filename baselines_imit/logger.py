"""baselines' logger: rows of keys and values, and lines of text, written in several formats at once."""

from __future__ import annotations

import collections
import contextlib
import datetime
import functools
import os
import tempfile
import time
from typing import Any, Callable, Iterator, Mapping, Sequence

from baselines_imit.bench.results import read_frame
from baselines_imit.runtime import mpi
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.log_formats import (  # noqa: F401
    CSVOutputFormat,
    HumanOutputFormat,
    JSONOutputFormat,
    KVWriter,
    SeqWriter,
    TensorBoardOutputFormat,
    check_formats,
    make_output_format,
    read_tb,
)
from baselines_imit.storage.trackers import Tracker

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50

read_csv = read_json = read_frame
get_rank_without_mpi_import = mpi.launcher_rank


class Logger:
    CURRENT: Logger | None = None
    DEFAULT: Logger | None = None

    def __init__(self, dir: str | None, output_formats: Sequence[Any], comm: Any = None) -> None:
        self.dir, self.output_formats, self.comm = dir, list(output_formats), comm
        self.level, self.rows = INFO, 0
        self.name2val: dict[str, Any] = collections.defaultdict(float)
        self.name2cnt: dict[str, int] = collections.defaultdict(int)

    def logkv(self, key: str, val: Any) -> None:
        self.name2val[key] = val

    def logkv_mean(self, key: str, val: float) -> None:
        self.name2cnt[key] += 1
        self.name2val[key] += (val - self.name2val[key]) / self.name2cnt[key]

    def dumpkvs(self) -> dict[str, Any]:
        row = dict(self.name2val) if self.comm is None else self._mean_over_ranks()
        for output in self.output_formats:
            if row and isinstance(output, KVWriter):
                output.writekvs(row)
        self.rows += bool(row)
        self.name2val.clear()
        self.name2cnt.clear()
        return row

    def _mean_over_ranks(self) -> dict[str, Any]:
        mine = {key: (value, self.name2cnt.get(key, 1)) for key, value in self.name2val.items()}
        entries: dict[str, list[tuple[Any, int]]] = {}
        for theirs in mpi.World(self.comm).allgather(mine):
            for key, entry in theirs.items():
                entries.setdefault(key, []).append(entry)
        return {
            key: sum(value * count for value, count in pairs) / sum(count for _, count in pairs)
            if all(hasattr(value, "__float__") for value, _ in pairs)
            else pairs[0][0]
            for key, pairs in entries.items()
        }

    def log(self, *args: Any, level: int = INFO) -> None:
        if level >= self.level:
            for output in self.output_formats:
                if isinstance(output, SeqWriter):
                    output.writeseq([str(arg) for arg in args])

    def set_level(self, level: int) -> None:
        self.level = level

    def set_comm(self, comm: Any) -> None:
        self.comm = comm

    def get_dir(self) -> str | None:
        return self.dir

    def close(self) -> None:
        for output in self.output_formats:
            output.close()

    def close_trackers(self) -> None:
        """Marks their runs as ended. The other formats stay open."""
        trackers = [output for output in self.output_formats if isinstance(output, Tracker)]
        self.output_formats = [output for output in self.output_formats if output not in trackers]
        for tracker in trackers:
            tracker.close()


def configure(
    dir: PathLike | None = None,
    format_strs: Sequence[str] | None = None,
    comm: Any = None,
    log_suffix: str = "",
    keep_rows: int = 0,
) -> None:
    """Starts logging to `dir`, else to OPENAI_LOGDIR, else to a temporary folder. Log files there are overwritten.

    The formats default to OPENAI_LOG_FORMAT on rank 0 and OPENAI_LOG_FORMAT_MPI on the other ranks.
    With `comm`, each row is averaged over its ranks. With `keep_rows`, the files continue from that many rows.
    """
    temporary = os.path.join(tempfile.gettempdir(), datetime.datetime.now().strftime("openai-%Y-%m-%d-%H-%M-%S-%f"))
    folder = user_path(dir or os.environ.get("OPENAI_LOGDIR") or temporary)
    rank = mpi.launcher_rank()
    if rank > 0:
        log_suffix += f"-rank{rank:03d}"
    if format_strs is None:
        variable, default = ("OPENAI_LOG_FORMAT_MPI", "log") if rank > 0 else ("OPENAI_LOG_FORMAT", "stdout,log,csv")
        format_strs = os.environ.get(variable, default).split(",")
    formats = [name.strip() for name in format_strs if name.strip()]
    check_formats(formats)
    folder.mkdir(parents=True, exist_ok=True)
    Logger.CURRENT = Logger(
        str(folder), [make_output_format(name, folder, log_suffix, keep_rows) for name in formats], comm
    )
    Logger.CURRENT.rows = keep_rows
    log(f"Logging to {folder}")


def get_current() -> Logger:
    if Logger.CURRENT is None:
        configure()
        Logger.DEFAULT = Logger.CURRENT
    assert Logger.CURRENT is not None
    return Logger.CURRENT


def reset() -> None:
    """Closes the configured logger and goes back to the default one."""
    if Logger.CURRENT is not None and Logger.CURRENT is not Logger.DEFAULT:
        Logger.CURRENT.close()
        Logger.CURRENT = Logger.DEFAULT


@contextlib.contextmanager
def scoped_configure(
    dir: PathLike | None = None, format_strs: Sequence[str] | None = None, comm: Any = None
) -> Iterator[None]:
    previous = Logger.CURRENT
    configure(dir, format_strs, comm)
    try:
        yield
    finally:
        get_current().close()
        Logger.CURRENT = previous


def logkv(key: str, val: Any) -> None:
    """Sets a value in the current row."""
    get_current().logkv(key, val)


def logkv_mean(key: str, val: float) -> None:
    """Like `logkv`, but repeated values are averaged."""
    get_current().logkv_mean(key, val)


def logkvs(d: Mapping[str, Any]) -> None:
    for key, value in d.items():
        logkv(key, value)


def getkvs() -> dict[str, Any]:
    return get_current().name2val


def dumpkvs() -> dict[str, Any]:
    """Writes the current row, returns it, and starts a new one."""
    return get_current().dumpkvs()


record_tabular = logkv
dump_tabular = dumpkvs


def log(*args: Any, level: int = INFO) -> None:
    get_current().log(*args, level=level)


debug = functools.partial(log, level=DEBUG)
info = functools.partial(log, level=INFO)
warn = functools.partial(log, level=WARN)
error = functools.partial(log, level=ERROR)


def set_level(level: int) -> None:
    """Hides text below `level`. Rows are always written."""
    get_current().set_level(level)


def set_comm(comm: Any) -> None:
    get_current().set_comm(comm)


def get_dir() -> str | None:
    return get_current().get_dir()


@contextlib.contextmanager
def profile_kv(scopename: str) -> Iterator[None]:
    """Adds the block's seconds to the column `wait_<scopename>`."""
    start = time.perf_counter()
    try:
        yield
    finally:
        getkvs()[f"wait_{scopename}"] += time.perf_counter() - start


def profile(n: str) -> Callable[..., Any]:
    """`profile_kv` as a decorator."""
    return profile_kv(n)
