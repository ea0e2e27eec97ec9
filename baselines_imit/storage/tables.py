"""Reads CSV files as people and spreadsheets save them. pandas parses the cells, a block of lines at a time."""

from __future__ import annotations

import codecs
import collections
import csv
import io
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Iterable, Iterator, Sequence

import numpy as np

from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage import limits
from baselines_imit.storage.files import open_input
from baselines_imit.storage.limits import Refused

__all__ = ["Table", "parse_table", "read_table"]

_SAMPLE_LINES = 200
_BLOCK_LINES = 50_000
_SPACES = " "  # as a delimiter: any run of white space, as numpy.savetxt writes
_VECTOR_START = re.compile(r"(array|tensor)?[\[(]+\s*(np\.\w+\()?-?\d[^a-zA-Z/]")
_AROUND_A_VECTOR = re.compile(r"(np\.)?(array|tensor|float\d+|int\d+)(?=\()|dtype=[\w.]+|[\[\](),;]")


@dataclass
class Table:
    comments: list[str]  # the lines above the header
    names: list[str]
    blocks: list[list[np.ndarray]]  # for each block of rows, each column as numbers, or as objects if it has text
    lines: np.ndarray  # of each row in the file, from 1
    decimal_commas: bool
    torn: bool  # whether an unfinished last line was dropped

    def __len__(self) -> int:
        return len(self.lines)

    def _cells(self, name: str) -> np.ndarray:
        index = self.names.index(name)
        return np.concatenate([block[index] for block in self.blocks]) if self.blocks else np.zeros(0)

    def is_numeric(self, name: str) -> bool:
        index = self.names.index(name)
        return all(block[index].dtype != object for block in self.blocks)

    def texts(self, name: str) -> list[str]:
        return ["" if cell != cell else str(cell).strip() for cell in self._cells(name).tolist()]

    def labels(self, name: str) -> np.ndarray:
        """A number for each different value. An empty cell has the value of the one above it."""
        cells = self._cells(name) if self.is_numeric(name) else [text or None for text in self.texts(name)]
        codes = _pandas().Series(cells).factorize()[0]
        return codes[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))]

    def numbers(self, name: str) -> np.ndarray:
        """An empty cell is NaN."""
        if self.is_numeric(name):
            return self._cells(name).astype(float, copy=False)
        texts = self.texts(name)
        values = [_number(text, self.decimal_commas) for text in texts]
        if None in values:
            row = values.index(None)
            raise Refused(f"line {self.lines[row]} has {texts[row][:40]!r} for {name}, which must be a number")
        return np.array(values, float)

    def vectors(self, name: str) -> np.ndarray:
        """[rows, size]. A cell may hold a list or an array, as Python prints them."""
        texts = [] if self.is_numeric(name) else self.texts(name)
        if not any(_is_vector(text) for text in texts[:_SAMPLE_LINES]):
            return self.numbers(name)[:, None]
        rows = [[_number(word, False) for word in _AROUND_A_VECTOR.sub(" ", text).split()] for text in texts]
        size = len(next((row for row in rows if row), []))
        for line, text, row in zip(self.lines, texts, rows):
            if None in row or len(row) not in (0, size):
                raise Refused(f"line {line} has {text[:40]!r} for {name}, which must be a list of {size} numbers")
        return np.array([row or [np.nan] * size for row in rows], float)


def _pandas() -> Any:
    return import_extra("pandas", "pandas", "Reading CSV files")


def _number(text: str, decimal_commas: bool) -> float | None:
    try:
        return float((text.replace(",", ".") if decimal_commas else text).replace("\u2212", "-") or "nan")
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text.lower())


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _delimiter(lines: Sequence[str]) -> str:
    """Semicolons or tabs if most lines have them, since decimal commas would outnumber them."""
    lines = [line.strip("\r\n ") for line in lines if line.strip() and not line.startswith("#")]
    return next((mark for mark in (*";\t,|", _SPACES) if 2 * sum(mark in line for line in lines) > len(lines)), ",")


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == _SPACES:
        return line.split()
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), [])


def _is_data(row: list[str], delimiter: str) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    numbers = sum(_number(cell, delimiter != ",") is not None or _is_vector(cell) for cell in cells)
    return numbers > 0 and 2 * numbers >= len(cells)


def _is_vector(cell: str) -> bool:
    """One number in round brackets is not: that is how accountants write a negative one."""
    return bool(_VECTOR_START.match(cell)) and not re.fullmatch(r"\([^\s,]*(,\d+)?\)", cell)


def _numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    """A line break inside quotes does not end a line."""
    start = file.read(2**16)
    file.seek(0)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    else:
        encoding = "cp1252" if "\ufffd" in start.decode("utf-8", "replace")[:-1] else "utf-8-sig"
    lines = enumerate(io.TextIOWrapper(file, encoding, "replace"), 1)
    for number, line in lines:
        while '"' in line and line.count('"') % 2 and re.search(r'(^|[,;\t])\s*"([^"]|"")*$', line):
            _, more = next(lines, (0, ""))
            if not more or len(line) > 2**20:
                break
            line += more
        if "\0" in line:
            raise Refused("it is a binary file of an unknown kind")
        yield number, line


def read_table(path: Path, may_be_torn: bool = False) -> Table:
    with open_input(path, "a table") as file:
        limits.check_size(path.stat().st_size, path.stat().st_size)
        return parse_table(file, may_be_torn)


def parse_table(file: IO[bytes], may_be_torn: bool = False) -> Table:
    """Skips blank lines, # comments, titles above the header and units below it.

    With no header, columns are named 0, 1, ...
    """
    lines = _numbered_lines(file)
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    delimiter = _delimiter([line for _, line in head])
    rows = [(number, _split(line, delimiter)) for number, line in head]
    header_line, names, first_line = _header([(number, row) for number, row in rows if _filled(row)], delimiter)
    width = len(names) - next((count for count, name in enumerate(reversed(names)) if name), 0)  # less empty columns

    body = (it for it in itertools.chain(head, lines) if it[0] >= first_line and _has_cells(it[1], delimiter))
    blocks, line_numbers, torn = [], [np.zeros(0, int)], False
    for block in iter(lambda: list(itertools.islice(body, _BLOCK_LINES)), []):
        if may_be_torn and not block[-1][1].endswith("\n"):
            last = _split(block[-1][1], delimiter)
            torn = len(last) < len(names) or not _is_data(last[-1:], delimiter)
            del block[len(block) - torn :]
        if block:
            _check_widths(block, delimiter, width, len(names))
            blocks.append(_parsed([line for _, line in block], delimiter, width))
            line_numbers.append(np.array([number for number, _ in block]))
    comments = [line.rstrip("\n") for number, line in head if number < header_line]
    return Table(comments, names[:width], blocks, np.concatenate(line_numbers), delimiter != ",", torn)


def _header(rows: list[tuple[int, list[str]]], delimiter: str) -> tuple[int, list[str], float]:
    """The header's line and names, and the line of the first row of data."""
    if not rows:
        raise Refused("it has no rows")
    uncommented = [row for _, row in rows if not row[0].startswith("#")]
    least = 1 if all(len(row) == 1 for row in uncommented) else 2  # a title may be a number
    is_data = [len(row) >= least and row[0][:2] != "# " and _is_data(row, delimiter) for _, row in rows]
    start = is_data.index(True) if any(is_data) else len(rows)
    if start == 0 and len(rows) > 1 and _is_numbering(rows[0][1], rows[1][1]):
        start = 1
    # The header is the first of the fullest rows: titles are shorter, and units come after it. NumPy puts # before it.
    above = [(line, row[row[0] == "#" :]) for line, row in rows[:start] if "{" not in "".join(row[:2])]
    commented = {line for line, row in rows[:start] if row[0].startswith("#")}
    above = [(line, row) for line, row in above if line not in commented] or above
    if start < len(rows) and all(line in commented and len(row) != len(rows[start][1]) for line, row in above):
        above = []
    numbers = list(map(str, range(len(rows[min(start, len(rows) - 1)][1]))))
    line, header = max(above, key=lambda it: _filled(it[1]), default=(1, numbers))
    names = [name.lstrip("#").strip() for name in header]
    repeated = [name for name, count in collections.Counter(names).items() if name and count > 1]
    if repeated:
        raise Refused(f"it has two columns named {repeated[0]!r}")
    return line, names, rows[start][0] if start < len(rows) else np.inf


def _is_numbering(row: list[str], below: list[str]) -> bool:
    """Whether the row is the header 0, 1, 2, ... that pandas gives unnamed columns."""
    cells = row[not row[0] :]
    is_told_apart = not row[0] or (len(cells) > 1 and any("." in cell for cell in below))
    return is_told_apart and cells == list(map(str, range(len(cells))))


def _has_cells(line: str, delimiter: str) -> bool:
    is_comment = line.startswith("#") and (delimiter not in line or delimiter == _SPACES or line.startswith("# "))
    return not is_comment and bool(line.strip(f' \t\n"{delimiter}'))


def _check_widths(block: Iterable[tuple[int, str]], delimiter: str, least: int, most: int) -> None:
    """pandas would fill up a short row, and so hide that a file is cut short."""
    for number, line in block:
        if delimiter != _SPACES and '"' not in line and line.count(delimiter) + 1 == least:
            continue
        row = _split(line, delimiter)
        if len(row) < least or "".join(row[most:]).strip():
            raise Refused(f"line {number} has {len(row)} cells, but the header has {least}")


def _parsed(lines: list[str], delimiter: str, width: int) -> list[np.ndarray]:
    has_decimal_commas = delimiter != "," and any("," in line for line in lines[:_SAMPLE_LINES])
    version = tuple(map(int, _pandas().__version__.split(".")[:2]))
    exactly = {"float_precision": "round_trip"} if version < (3, 1) else {}  # later versions need no telling
    frame = _pandas().read_csv(
        io.BytesIO("".join(lines).encode()),
        sep=r"\s+" if delimiter == _SPACES else delimiter,
        decimal="," if has_decimal_commas else ".",
        header=None,
        usecols=range(width),
        skipinitialspace=delimiter != "\t",
        keep_default_na=False,
        na_values=["", "nan", "NaN"],
        low_memory=False,
        **exactly,
    )
    columns = (frame[index].to_numpy() for index in range(width))
    return [column if column.dtype.kind in "biuf" else column.astype(object) for column in columns]
