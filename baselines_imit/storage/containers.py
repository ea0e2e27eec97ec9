"""Opens a file of any container format, told by its first bytes, as a tree of dicts, lists, arrays and records."""

from __future__ import annotations

import base64
import bz2
import contextlib
import functools
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Callable, Iterator, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra, quietly
from baselines_imit.runtime.tf import tf
from baselines_imit.storage import limits, unpickle
from baselines_imit.storage.files import open_input
from baselines_imit.storage.limits import Refused

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_CHECKPOINT_MAGIC = bytes.fromhex("57fb808b247547db")  # the end of a TensorFlow checkpoint's index
# Protocols 0 and 1 have no mark. They start with a list, a dict, a tuple or the name of a class.
_PICKLE_START = re.compile(rb"\x80|\(+[ld]p\d|\(*[\]}][q(]|\(*[ci][\w.]+\n\w+\n[pq(]")
_NOT_READ = {
    rb"MATLAB \d": "a MATLAB file; load it with scipy.io.loadmat and save the arrays with numpy.savez",
    rb"SQLite format": "an SQLite database; export its table as CSV",
    rb"\xd0\xcf\x11\xe0": "an old Excel or Office file; save it as CSV",
    rb"7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": "a 7-Zip, RAR, Zstandard or LZ4 file: unpack it first",
    rb"(?s).{257}ustar": "a tar archive: unpack it first",
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8|RIFF|....ftyp": "a picture or a video",
    rb"#ROSBAG|\x89MCAP": "a ROS recording; export its topics as CSV",
}


class Damaged(Exception):
    """A part of a file cannot be decoded. Its cause is the decoder's error."""


@dataclass
class Contents:
    path: Path
    container: str  # own, npz, pickle, torch, sb-zip, hdf5, arrow, checkpoint or text
    tree: Any  # for `own`, its contents.json and its arrays; for text, its first bytes
    file: Any = None  # decompressed, and at the end of `tree` for a pickle or an npy file

    def later_values(self) -> list[Any]:
        """What further calls of pickle.dump or numpy.save appended to the same file."""
        if self.container not in ("pickle", "npz") or isinstance(self.tree, Lazy):
            return []
        read = unpickle.load if self.container == "pickle" else _npy
        values, stored = [], self.path.stat().st_size
        with _decoding():
            while self._another_follows():
                values.append(read(self.file, stored))
        return values

    def _another_follows(self) -> bool:
        """Other bytes after the last value, such as padding, are ignored, as pickle and NumPy ignore them."""
        start = self.file.read(64)
        self.file.seek(-len(start), io.SEEK_CUR)
        return start.startswith(b"\x93NUMPY") or _PICKLE_START.match(start) is not None


class Lazy(Mapping[str, Any]):
    """A mapping that reads a value only when it is asked for. An HDF5 group also has `attributes`."""

    def __init__(self, names: Any, read: Callable[[str], Any], attributes: Mapping[str, Any] | None = None) -> None:
        self._names, self._read, self.attributes = dict.fromkeys(names), read, attributes or {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        with _decoding():
            return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (UserError, Refused, Damaged):
        raise
    except Exception as error:
        raise Damaged from error


@contextlib.contextmanager
def explained(path: Path, what: str, is_sound: bool = False) -> Iterator[None]:
    """Turns whatever goes wrong while reading into one message. `is_sound` says that the file has been decoded."""
    try:
        yield
    except UserError:
        raise
    except Refused as reason:
        raise UserError(f"Cannot read {what} from {path}: {reason}. docs/other-files.md lists what is read.") from None
    except Exception as error:  # a damaged file can make a reader raise nearly anything
        cause = error.__cause__ if isinstance(error, Damaged) else error
        detail = " ".join(f"{type(cause).__name__} {cause}".split())[:200]
        if is_sound and not isinstance(error, Damaged):
            raise UserError(
                f"Cannot read {what} from {path}: it opens, but its layout is not a known one ({detail}). "
                "docs/other-files.md lists what is read."
            ) from None
        raise UserError(f"{path} is cut short, damaged or not {what} ({detail}). Copy or create it again.") from None


@contextlib.contextmanager
def opened(path: Path, what: str) -> Iterator[Contents]:
    """`what` is what the caller hopes for, such as 'a model'. Errors inside the block are blamed on the file too."""
    with open_input(path, what) as file, explained(path, what), contextlib.ExitStack() as stack:
        stored = path.stat().st_size
        limits.check_size(stored, stored)
        unpacked = file if _is_checkpoint(file, stored) else _decompressed(file, stored)
        container, tree = _read(path, unpacked, stored, stack)
        with explained(path, what, is_sound=container != "own"):
            yield Contents(path, container, tree, unpacked)


def _is_checkpoint(file: IO[bytes], stored: int) -> bool:
    file.seek(max(0, stored - 8))
    end = file.read(8)
    file.seek(0)
    return end == _CHECKPOINT_MAGIC


def _read(path: Path, file: IO[bytes], stored: int, stack: contextlib.ExitStack) -> tuple[str, Any]:
    if _is_checkpoint(file, stored):
        return "checkpoint", _checkpoint(path)
    start = file.read(4096)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip(stack.enter_context(zipfile.ZipFile(file)), stored)
    if start.startswith(b"\x89HDF"):
        with quietly():
            import h5py
        return "hdf5", _hdf5(stack.enter_context(h5py.File(file, "r")), stored, [0])
    if start.startswith((b"ARROW1", b"PAR1\x15", b"\xff\xff\xff\xff")):
        return "arrow", _arrow(file, start)
    if start.startswith(b"\x93NUMPY"):
        return "npz", _npy(file, stored)
    if _PICKLE_START.match(start):
        contents = unpickle.load(file, stored)
        return "torch" if b"\x8a\x0al\xfc\x9cF" in start[:24] else "pickle", contents
    for mark, description in _NOT_READ.items():
        if re.match(mark, start):
            raise Refused(f"it is {description}")
    text = start.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if text.startswith(b"version https://git-lfs"):
        raise UserError(f"{path} is a Git LFS pointer, not the file that it stands for. Run `git lfs pull`.")
    if text.startswith((b"<!doctype", b"<html", b"<?xml", b"<head")):
        raise UserError(f"{path} is a web page, as a dead link or a login gives. Download the file itself.")
    return "text", start


def _decompressed(file: IO[bytes], stored: int) -> IO[bytes]:
    start, most = file.read(6), limits.allowance(stored) + 1
    file.seek(0)
    opener = next((opener for magic, opener in _COMPRESSED.items() if start.startswith(magic)), None)
    if opener is not None:
        with opener(file) as unpacked:
            blocks = iter(lambda: unpacked.read(2**24), b"")
            data = b"".join(block for block, _ in zip(blocks, range(0, most, 2**24)))
    elif start[:2] in (b"x\x01", b"x^", b"x\x9c", b"x\xda"):  # joblib's compress=True
        data = zlib.decompressobj().decompress(file.read(), most)
    else:
        return file
    limits.check_size(len(data), stored)
    return io.BytesIO(data)


def _zip(archive: zipfile.ZipFile, stored: int, nested: bool = False) -> tuple[str, Any]:
    limits.check_size(sum(member.file_size for member in archive.infolist()), stored)
    names = archive.namelist()
    if not nested and "data" in names and ("parameters" in names or "policy.pth" in names):
        return "sb-zip", _stable_baselines(archive, stored)
    folder = next((name.rpartition("/")[0] for name in names if name.endswith("/data.pkl")), None)
    if folder is not None:
        pickled = io.BytesIO(archive.read(f"{folder}/data.pkl"))
        storage = functools.lru_cache(maxsize=8)(lambda key: archive.read(f"{folder}/data/{key}"))
        return "torch", unpickle.load(pickled, stored, storage)

    def read(name: str) -> Any:
        with archive.open(f"{name}.npy") as member:
            array = _npy(member, stored)
            member.read()  # the checksum is tested at the end of the member
        return array

    arrays = [name[:-4] for name in names if name.endswith(".npy")]
    if "contents.json" in names:
        return "own", (json.loads(archive.read("contents.json")), Lazy(arrays, read))
    if "xl/workbook.xml" in names:
        raise Refused("it is an Excel workbook; save it as CSV")
    if not arrays:
        raise Refused(f"it is a zip of other files ({', '.join(names[:3])}): unpack it first")
    return "npz", Lazy(arrays, read)


def _npy(file: IO[bytes], stored: int) -> Any:
    formats = np.lib.format
    start = file.tell()
    old = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(file)
    if dtype.hasobject:
        is_member = isinstance(file, zipfile.ZipExtFile)  # whose small reads are slow
        return unpickle.load(io.BytesIO(file.read()) if is_member else file, stored)
    limits.check_size(np.prod(shape, dtype=float) * dtype.itemsize, stored)
    file.seek(start)
    return formats.read_array(file, allow_pickle=False)


def _stable_baselines(archive: zipfile.ZipFile, stored: int) -> tuple[Mapping[str, Any], dict[str, Any]]:
    """(settings, weights by name), as their older pickles are."""
    data = json.loads(archive.read("data"))

    def read(name: str) -> Any:
        is_pickled = isinstance(data[name], dict) and ":serialized:" in data[name]
        return unpickle.loads(base64.b64decode(data[name][":serialized:"])) if is_pickled else data[name]

    is_third = "policy.pth" in archive.namelist()
    inner = archive.read("policy.pth" if is_third else "parameters")
    if not inner.startswith(b"PK"):
        return Lazy(data, read), unpickle.loads(inner)
    with zipfile.ZipFile(io.BytesIO(inner)) as weights:
        _, tree = _zip(weights, stored, nested=True)
        return Lazy(data, read), {
            name: tree[name] for name in (tree if is_third else json.loads(archive.read("parameter_list")))
        }


def _hdf5(group: Any, stored: int, total: list[int]) -> Lazy:
    """Links and storage that lead to other files are not followed."""

    def read(name: str) -> Any:
        if type(group.get(name, getlink=True)).__name__ != "HardLink":
            raise Refused(f"its entry {name} is a link")
        node = group[name]
        if node.name.count("/") > limits.MAX_DEPTH:
            raise Refused(f"it is nested past the limit of {limits.MAX_DEPTH} levels")
        if hasattr(node, "keys"):
            return _hdf5(node, stored, total)
        if node.external or node.is_virtual:
            raise Refused(f"its entry {name} lies in another file")
        total[0] += int(np.prod(node.shape, dtype=float)) * node.dtype.itemsize
        limits.check_size(total[0], stored)
        return node[()]

    return Lazy(group, read, Lazy(group.attrs, group.attrs.__getitem__))


def _arrow(file: IO[bytes], start: bytes) -> Lazy:
    """Each column as an array, or as a list of arrays if its rows are lists of unequal length."""
    if start.startswith(b"PAR1"):
        table = import_extra("pyarrow.parquet", "arrow", "Reading Parquet files").ParquetFile(file).read()
    else:
        ipc = import_extra("pyarrow.ipc", "arrow", "Reading Arrow files")
        table = (ipc.open_file if start.startswith(b"ARROW1") else ipc.open_stream)(file).read_all()

    def convert(column: Any) -> Any:
        kind = str(column.type)
        if kind.startswith("extension"):
            return convert(column.storage)
        if kind.startswith("struct"):
            return {it.name: convert(part) for it, part in zip(column.type, column.flatten())}
        if "list<" not in kind:
            return column.to_numpy(zero_copy_only=False)
        values = convert(column.flatten())
        fixed = getattr(column.type, "list_size", None)
        lengths = np.full(len(column), fixed) if fixed else np.diff(column.offsets.to_numpy())
        if isinstance(values, np.ndarray) and len(set(lengths.tolist())) == 1:
            return values.reshape(len(column), lengths[0], *values.shape[1:])
        return [values[end - length : end] for length, end in zip(lengths, np.cumsum(lengths))]

    def read(name: str) -> Any:
        column = table[name].combine_chunks()
        column.validate(full=True)
        return convert(column)

    return Lazy(table.column_names, read)


def _checkpoint(index: Path) -> Lazy:
    prefix = index.absolute().with_suffix("")
    if index.suffix != ".index" or not any(
        it.name.startswith(f"{prefix.name}.data-") for it in prefix.parent.iterdir()
    ):
        raise UserError(
            f"{index} is the index of a checkpoint, which must lie as NAME.index beside NAME.data-*. Copy both."
        )
    with quietly():
        reader = tf.train.NewCheckpointReader(str(prefix))
    return Lazy(sorted(reader.get_variable_to_shape_map()), reader.get_tensor)


def checkpoint_index(path: Path) -> Path | None:
    """The index of the TensorFlow checkpoint that `path` names: its prefix, or any of its files."""
    prefix = re.sub(r"\.(meta|data-\d+-of-\d+)$", "", path.name)
    if path.name == "checkpoint" and path.is_file() and path.stat().st_size < 2**20:
        named = re.match(r'model_checkpoint_path: "(.*)"', path.read_text(errors="replace"))
        prefix = re.split(r"[/\\]", named[1])[-1] if named else prefix  # its folder may have moved
    index = path.parent / f"{prefix}.index"
    return index if index.is_file() and (prefix != path.name or not path.is_file()) else None
