"""Opening users' files with clear errors, and writing files so that none is ever seen half written."""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import os
from pathlib import Path
from typing import IO, Any, Iterable, Iterator, Union

from baselines_imit.runtime.errors import UserError

PathLike = Union[str, "os.PathLike[str]"]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_notebooks: list[list[Path]] = []  # one for each open `noting_inputs` block


def user_path(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))


def open_input(path: Path, what: str) -> IO[bytes]:
    """Opens a file that should hold `what`, such as 'a model'."""
    for opened in _notebooks:
        opened.append(Path(os.path.realpath(path)))
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise UserError(f"{path} should hold {what}, but it is empty. Copy or create it again.")
        return path.open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {what} from {path}: {error.strerror}. Check the path.") from None


@contextlib.contextmanager
def noting_inputs() -> Iterator[list[Path]]:
    """Yields a list that gets the real path of each file that `open_input` opens inside the block."""
    _notebooks.append([])
    try:
        yield _notebooks[-1]
    finally:
        _notebooks.pop()


def sha256_of(paths: Iterable[Path]) -> str:
    """Of the files' contents, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while True:
                block = file.read(2**20)
                if not block:
                    break
                digest.update(block)
    return digest.hexdigest()


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, or else Windows' own encoding."""
    with open_input(path, what) as file:
        if path.stat().st_size > max_bytes:
            raise UserError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MiB for {what}. Check the path.")
        data = file.read()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def check_writable(path: Path) -> None:
    """Refuses, before any work is done, a path at which a file cannot be created."""
    if path.is_dir():
        raise UserError(f"{path} is a folder, but a file is to be written there. Add a file name.")
    parent = next(folder for folder in path.absolute().parents if os.path.exists(folder))
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise UserError(f"Cannot write {path}: {parent} is not a writable folder. Choose another path.")


@contextlib.contextmanager
def atomic_write(path: Path, durable: bool = False) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once the block has finished; if `durable`, once it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            partial.unlink()


def spreadsheet_cell(value: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
