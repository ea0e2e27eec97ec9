"""Reads CSV files as people and spreadsheets save them."""

from __future__ import annotations

import collections
import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy as np

from baselines_imit.storage import limits
from baselines_imit.storage.files import read_text
from baselines_imit.storage.limits import Refused

_SAMPLE_LINES = 200


@dataclass
class Table:
    comments: list[str]  # the lines above the header
    names: list[str]
    rows: list[list[str]]
    lines: list[int]  # of each row in the file, from 1
    decimal_commas: bool
    torn: bool  # whether an unfinished last line was dropped

    def texts(self, name: str) -> list[str]:
        index = self.names.index(name)
        return [row[index].strip() for row in self.rows]

    def numbers(self, name: str) -> np.ndarray:
        """An empty cell is NaN."""
        values = [_number(text, self.decimal_commas) for text in self.texts(name)]
        if None in values:
            row = values.index(None)
            raise Refused(
                f"line {self.lines[row]} has {self.texts(name)[row][:40]!r} for {name}, which must be a number"
            )
        return np.array(values, float)


def _number(text: str, decimal_commas: bool) -> float | None:
    try:
        return float((text.replace(",", ".") if decimal_commas else text).replace("\u2212", "-") or "nan")
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text.lower())


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _delimiter(lines: Sequence[str]) -> str:
    """Semicolons or tabs if most lines have them, since decimal commas would outnumber them."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return next((mark for mark in ";\t" if 2 * sum(mark in line for line in lines) > len(lines)), ",")


def read_table(path: Path, may_be_torn: bool = False) -> Table:
    """Skips blank lines, # comments, titles above the header and units below it.

    With no header, columns are named 0, 1, ...
    """
    text = read_text(path, "a table", limits.MAX_BYTES)
    if "\0" in text:
        raise Refused("it is a binary file of an unknown kind")
    first_lines = text[: 2**20].splitlines()[:_SAMPLE_LINES]
    delimiter = _delimiter(first_lines)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    numbered = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    if not numbered:
        raise Refused("it has no rows")

    def is_data(row: list[str]) -> bool:
        numbers = sum(_number(cell.strip(), delimiter != ",") is not None for cell in row if cell.strip())
        return numbers > 0 and 2 * numbers >= _filled(row)

    start = next((index for index, (_, row) in enumerate(numbered) if len(row) > 1 and is_data(row)), len(numbered))
    body = [(line, row) for line, row in numbered[start:] if len(row) > 1 or not row[0].startswith("#")]
    # The header is the first of the fullest rows: titles are shorter, and units come after it. NumPy puts # before it.
    above = [(line, row) for line, row in numbered[:start] if "{" not in row[0]]
    above = [(line, row) for line, row in above if not row[0].startswith("#")] or above
    header_line, header = max(
        above, key=lambda it: _filled(it[1]), default=(1, list(map(str, range(len(numbered[0][1])))))
    )
    names = [name.lstrip("#").strip() for name in header]
    repeated = [name for name, count in collections.Counter(names).items() if name and count > 1]
    if repeated:
        raise Refused(f"it has two columns named {repeated[0]!r}")
    torn = (
        may_be_torn
        and bool(body)
        and not text.endswith(("\n", "\r"))
        and (len(body[-1][1]) < len(names) or not is_data(body[-1][1][-1:]))
    )
    body = body[:-1] if torn else body
    width = len(names) - next((count for count, name in enumerate(reversed(names)) if name), 0)  # less empty columns
    for line, row in body:
        if len(row) < width or "".join(row[len(names) :]).strip():
            raise Refused(f"line {line} has {len(row)} cells, but the header has {width}")
    comments = first_lines[: header_line - 1]
    return Table(comments, names[:width], [row for _, row in body], [line for line, _ in body], delimiter != ",", torn)
