"""The logger's output formats, and readers for the files that they write.

A format that is given `keep_rows` goes on from that many rows of an earlier log, and drops the rest.
"""

from __future__ import annotations

import csv
import importlib.util
import io
import json
import math
import sys
import time
from pathlib import Path
from typing import IO, Any, Callable, Iterable, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra, missing_extra
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.files import PathLike, atomic_write, spreadsheet_cell

FORMATS = ("stdout", "messages", "log", "csv", "json", "tensorboard", "wandb", "mlflow")


class KVWriter:
    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class SeqWriter:
    def writeseq(self, seq: Iterable[str]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


def numbers_in(kvs: Mapping[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in kvs.items() if hasattr(value, "__float__") and np.ndim(value) == 0}


def _reopen(path: PathLike, keep: int, ends_a_part: Callable[[str], bool] = lambda line: True) -> IO[str]:
    """Opens a text file for appending, after cutting it down to its first `keep` parts."""
    size = 0
    with open(path, "a+b") as file:
        file.seek(0)
        for line in iter(file.readline, b""):
            if keep == 0 or not line.endswith(b"\n"):
                break
            size += len(line)
            keep -= ends_a_part(line.decode(errors="replace"))
        file.truncate(size)
    return open(path, "a", newline="", encoding="utf-8")


class MessageOutputFormat(SeqWriter):
    """Text without the tables, for a terminal that shows a progress bar instead."""

    def __init__(self, filename_or_file: Any, keep_rows: int = 0) -> None:
        self.own_file = not hasattr(filename_or_file, "write")
        self.file: IO[str] = filename_or_file
        if self.own_file:  # a table has a rule above it and one below
            self.file = _reopen(filename_or_file, 2 * keep_rows, lambda line: set(line) == {"-", "\n"})

    def writeseq(self, seq: Iterable[str]) -> None:
        self.file.write(" ".join(seq) + "\n")
        self.file.flush()

    def close(self) -> None:
        if self.own_file:
            self.file.close()


class HumanOutputFormat(MessageOutputFormat, KVWriter):
    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        if not kvs:
            return
        rows = [(self._cell(str(key)), self._cell(kvs[key])) for key in sorted(kvs, key=lambda key: str(key).lower())]
        key_width, value_width = (max(map(len, column)) for column in zip(*rows))
        rule = "-" * (key_width + value_width + 7)
        self.writeseq(
            ["\n".join([rule, *(f"| {key:{key_width}} | {value:{value_width}} |" for key, value in rows), rule])]
        )

    @staticmethod
    def _cell(value: Any) -> str:
        text = f"{float(value):<8.3g}" if hasattr(value, "__float__") and np.ndim(value) == 0 else str(value)
        return text if len(text) <= 30 else text[:27] + "..."


class JSONOutputFormat(KVWriter):
    """One object a line. NaN and infinities, which JSON lacks, become null."""

    def __init__(self, filename: PathLike, keep_rows: int = 0) -> None:
        self.file = _reopen(filename, keep_rows)

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        row = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in kvs.items()}
        row = {
            key: None if isinstance(value, float) and not math.isfinite(value) else value for key, value in row.items()
        }
        self.file.write(json.dumps(row, default=str) + "\n")
        self.file.flush()

    def close(self) -> None:
        self.file.close()


class CSVOutputFormat(KVWriter):
    """New keys become new columns, and the earlier rows are padded."""

    def __init__(self, filename: PathLike, keep_rows: int = 0) -> None:
        self.path = Path(filename)
        self.file = _reopen(filename, keep_rows and keep_rows + 1)
        with self.path.open(newline="", encoding="utf-8") as kept:
            self.keys: list[str] = next(csv.reader(kept), [])

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        new_keys = sorted(set(kvs) - set(self.keys))
        if new_keys:
            self._add_columns(new_keys)
        if kvs:
            csv.writer(self.file, lineterminator="\n").writerow([self._cell(kvs.get(key)) for key in self.keys])
            self.file.flush()

    def _add_columns(self, new_keys: list[str]) -> None:
        self.file.close()
        self.keys += new_keys
        with self.path.open(newline="", encoding="utf-8") as old:
            rows = [row + [""] * len(new_keys) for row in list(csv.reader(old))[1:]]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([[self._cell(key) for key in self.keys], *rows])
        with atomic_write(self.path) as new:
            new.write(text.getvalue().encode())
        self.file = self.path.open("a", newline="", encoding="utf-8")

    @staticmethod
    def _cell(value: Any) -> str:
        return "" if value is None else str(spreadsheet_cell(value))

    def close(self) -> None:
        self.file.close()


class TensorBoardOutputFormat(KVWriter):
    """Numbers only. The step counts rows from 1, unless `step_of` gives it."""

    def __init__(self, dir: PathLike, keep_rows: int = 0, step_of: Callable[[], int] | None = None) -> None:
        self.step, self._step_of = keep_rows + 1, step_of
        with tf.Graph().as_default():
            self.writer = tf.summary.FileWriter(str(dir), filename_suffix=f".{time.time_ns()}")  # or a name may repeat
        if keep_rows:  # TensorBoard then forgets the earlier events from this step on
            self.writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), self.step)

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        values = [tf.Summary.Value(tag=key, simple_value=value) for key, value in numbers_in(kvs).items()]
        step = self.step if self._step_of is None else self._step_of()
        self.writer.add_event(tf.Event(wall_time=time.time(), step=step, summary=tf.Summary(value=values)))
        self.writer.flush()
        self.step += 1

    def close(self) -> None:
        self.writer.close()


def check_formats(formats: Iterable[str]) -> None:
    for name in formats:
        if name not in FORMATS:
            raise UserError(f"Unknown log format '{name}'. The formats are: {', '.join(FORMATS)}.")
        if name in ("wandb", "mlflow") and importlib.util.find_spec(name) is None:
            raise missing_extra(f"The log format {name}", name, ImportError("it is not installed"))


def make_output_format(format: str, ev_dir: PathLike, log_suffix: str = "", keep_rows: int = 0) -> KVWriter | SeqWriter:
    from baselines_imit.storage import trackers  # which builds on this module

    check_formats([format])
    folder = Path(ev_dir)
    folder.mkdir(parents=True, exist_ok=True)
    writers: dict[str, tuple[Any, Any]] = {
        "stdout": (HumanOutputFormat, sys.stdout),
        "messages": (MessageOutputFormat, sys.stdout),
        "log": (HumanOutputFormat, folder / f"log{log_suffix}.txt"),
        "csv": (CSVOutputFormat, folder / f"progress{log_suffix}.csv"),
        "json": (JSONOutputFormat, folder / f"progress{log_suffix}.json"),
        "tensorboard": (TensorBoardOutputFormat, folder / f"tb{log_suffix}"),
        "wandb": (trackers.WandbOutputFormat, folder),
        "mlflow": (trackers.MlflowOutputFormat, folder),
    }
    writer, target = writers[format]
    return writer(target, keep_rows)


def read_tb(path: PathLike) -> Any:
    """From an event file, or a folder of them."""
    rows: dict[int, dict[str, float]] = {}
    for file in sorted(Path(path).glob("events.*")) if Path(path).is_dir() else [Path(path)]:
        for event in tf.train.summary_iterator(str(file)):
            for value in event.summary.value:
                rows.setdefault(event.step, {})[value.tag] = value.simple_value
    return import_extra("pandas", "pandas", "Reading logs as DataFrames").DataFrame(
        [rows[step] for step in sorted(rows)]
    )
