"""The logger's output formats, and readers for the files that they write."""

from __future__ import annotations

import csv
import io
import json
import math
import sys
import time
from pathlib import Path
from typing import IO, Any, Iterable, Mapping

import numpy as np

from baselines_imit.core.errors import UserError
from baselines_imit.core.files import FORMULA_STARTS, PathLike, atomic_write, spreadsheet_cell
from baselines_imit.core.tf import tf

FORMATS = ("stdout", "messages", "log", "csv", "json", "tensorboard")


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


class MessageOutputFormat(SeqWriter):
    """Text without the tables, for a terminal that shows a progress bar instead."""

    def __init__(self, filename_or_file: Any) -> None:
        self.own_file = not hasattr(filename_or_file, "write")
        self.file: IO[str] = open(filename_or_file, "w", encoding="utf-8") if self.own_file else filename_or_file  # noqa: SIM115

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

    def __init__(self, filename: PathLike) -> None:
        self.file = open(filename, "w", encoding="utf-8")  # noqa: SIM115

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

    def __init__(self, filename: PathLike) -> None:
        self.path = Path(filename)
        self.keys: list[str] = []
        self.file = self.path.open("w", newline="", encoding="utf-8")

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
    """Numbers only. The step counts rows from 1."""

    def __init__(self, dir: PathLike) -> None:
        self.step = 1
        with tf.Graph().as_default():
            self.writer = tf.summary.FileWriter(str(dir))

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        numbers = {key: value for key, value in kvs.items() if hasattr(value, "__float__") and np.ndim(value) == 0}
        values = [tf.Summary.Value(tag=key, simple_value=float(value)) for key, value in numbers.items()]
        self.writer.add_event(tf.Event(wall_time=time.time(), step=self.step, summary=tf.Summary(value=values)))
        self.writer.flush()
        self.step += 1

    def close(self) -> None:
        self.writer.close()


def check_formats(formats: Iterable[str]) -> None:
    for name in formats:
        if name not in FORMATS:
            raise UserError(f"Unknown log format '{name}'. The formats are: {', '.join(FORMATS)}.")


def make_output_format(format: str, ev_dir: PathLike, log_suffix: str = "") -> KVWriter | SeqWriter:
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
    }
    writer, target = writers[format]
    return writer(target)


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise UserError("Reading logs as DataFrames needs pandas. Run `pip install pandas`.") from None
    return pandas


def read_csv(fname: PathLike) -> Any:
    def as_logged(cell: Any) -> Any:
        return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell

    return _pandas().read_csv(fname).rename(columns=as_logged).apply(lambda column: column.map(as_logged))


def read_json(fname: PathLike) -> Any:
    lines = Path(fname).read_text(encoding="utf-8-sig").splitlines()
    return _pandas().DataFrame([json.loads(line) for line in lines if line.strip()])


def read_tb(path: PathLike) -> Any:
    """From an event file, or a folder of them."""
    rows: dict[int, dict[str, float]] = {}
    for file in sorted(Path(path).glob("events.*")) if Path(path).is_dir() else [Path(path)]:
        for event in tf.train.summary_iterator(str(file)):
            for value in event.summary.value:
                rows.setdefault(event.step, {})[value.tag] = value.simple_value
    return _pandas().DataFrame([rows[step] for step in sorted(rows)])
