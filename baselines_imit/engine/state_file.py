"""The file that training resumes from: an archive of `shared`, each rank's `own` in `ranks`, and `logs`.

A rank's own state may hold a replay buffer. So arrays go between their rank and rank 0's disk in blocks, one rank at a
time: no array is copied whole, and no rank holds another's. On the way, an array is a `_Header` and then its bytes.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import zipfile
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Union

import numpy as np

from baselines_imit.runtime import mpi, pipe
from baselines_imit.storage import archive, containers, recognition
from baselines_imit.storage.files import atomic_write, open_input

__all__ = ["VERSION", "read", "read_outline", "read_whole", "write"]

VERSION = 1
_FORMAT = "baselines_imit.state"


class _Header(NamedTuple):
    name: str
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype


_Piece = Union[_Header, bytes]


def write(path: Path, shared: Any, own: Any, logs: Any) -> None:
    """All ranks must call it. Rank 0's `path`, `shared` and `logs` count."""
    world = mpi.world()
    own_outline, own_arrays = archive.pack(own, f"ranks/{world.rank}")
    if world.rank > 0:
        pipe.send(world, 0, itertools.chain([own_outline], _pieces_of(own_arrays)))
        return

    shared_outline, shared_arrays = archive.pack(shared, "shared")
    outlines = [own_outline]
    with atomic_write(path, durable=True) as file, zipfile.ZipFile(file, "w") as members:
        _store(_pieces_of({**shared_arrays, **own_arrays}), members)
        for rank in range(1, world.size):
            stream = pipe.receive(world, rank)
            outlines.append(next(stream))
            _store(stream, members)
        contents = {"format": _FORMAT, "version": VERSION, "shared": shared_outline, "ranks": outlines, "logs": logs}
        members.writestr(zipfile.ZipInfo("contents.json"), json.dumps(contents))


def read_outline(path: Path) -> dict[str, Any]:
    """The file's tree with {"$array": name} for each array, once every array has been found whole."""
    with _opened(path) as (outline, members):
        for _ in _pieces_in(members, _array_names(outline)):  # a checksum is tested at the end of each
            pass
        return {name: outline[name] for name in ("shared", "ranks", "logs")}


def read_whole(path: Path) -> dict[str, Any]:
    """The states of all ranks, in this process alone."""
    outline = read_outline(path)
    with _opened(path) as (_, members):
        return _filled(outline, _pieces_in(members, _array_names(outline)))


def read(path: Path) -> dict[str, Any]:
    """All ranks must call it. Each gets the file's tree with None for the other ranks' entries in `ranks`."""
    world, outline = mpi.world(), {}
    world.from_root(lambda: outline.update(read_outline(path)))  # so that a damaged file is an error on all ranks
    if world.rank > 0:
        stream = pipe.receive(world, 0)
        return _filled(next(stream), stream)

    def share_of(rank: int) -> dict[str, Any]:
        return {**outline, "ranks": [own if index == rank else None for index, own in enumerate(outline["ranks"])]}

    with _opened(path) as (_, members):
        for rank in range(1, world.size):
            pieces = _pieces_in(members, _array_names(share_of(rank)))
            pipe.send(world, rank, itertools.chain([share_of(rank)], pieces))
        return _filled(share_of(0), _pieces_in(members, _array_names(share_of(0))))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], zipfile.ZipFile]]:
    """Not by `containers.opened`, whose limit on a file's size the replay buffers of many ranks may pass."""
    what = recognition.NAMES["state"]
    with open_input(path, what) as file, containers.explained(path, what), zipfile.ZipFile(file) as members:
        outline = json.loads(members.read("contents.json"))
        contents = containers.Contents(path, "own", ({name: outline[name] for name in ("format", "version")}, {}))
        recognition.expect(contents, "state")
        archive.unpack(contents, VERSION)  # refuses a later version
        yield outline, members


def _array_names(outline: Any) -> list[str]:
    names = []
    json.loads(json.dumps(outline), object_hook=lambda node: names.append(node.get("$array")))
    return [name for name in dict.fromkeys(names) if name is not None]


def _pieces_of(arrays: Mapping[str, np.ndarray]) -> Iterator[_Piece]:
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"The checkpoint's array {name} holds Python objects. Give it numbers.")
        header = _Header(name, array.shape, np.isfortran(array), array.dtype)
        yield header
        in_order = array.T if header.fortran_order else array
        entries = in_order.reshape(-1) if in_order.flags.c_contiguous else in_order.flat  # neither makes a copy
        step = max(1, pipe.BLOCK_BYTES // max(1, array.itemsize))
        for start in range(0, array.size, step):
            yield entries[start : start + step].tobytes()


def _store(pieces: Iterable[_Piece], members: zipfile.ZipFile) -> None:
    """As .npy files."""
    with contextlib.ExitStack() as last_member:
        for piece in pieces:
            if isinstance(piece, _Header):
                last_member.close()
                entry = zipfile.ZipInfo(f"{piece.name}.npy")
                member = last_member.enter_context(members.open(entry, "w", force_zip64=True))
                descr = np.lib.format.dtype_to_descr(piece.dtype)
                header = {"descr": descr, "fortran_order": piece.fortran_order, "shape": piece.shape}
                np.lib.format.write_array_header_1_0(member, header)
            else:
                member.write(piece)


def _pieces_in(members: zipfile.ZipFile, names: Iterable[str]) -> Iterator[_Piece]:
    for name in names:
        with members.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            header = _Header(name, *np.lib.format.read_array_header_1_0(member))
            size = members.getinfo(f"{name}.npy").file_size - member.tell()
            if header.dtype.hasobject or size != np.prod(header.shape, dtype=float) * header.dtype.itemsize:
                raise ValueError(f"{name} does not hold the numbers that its header announces")
            yield header
            for _ in range(0, size, pipe.BLOCK_BYTES):
                yield member.read(pipe.BLOCK_BYTES)


def _filled(outline: Any, pieces: Iterable[_Piece]) -> Any:
    """The outline with its arrays."""
    arrays = {}
    for piece in pieces:
        if isinstance(piece, _Header):
            array = arrays[piece.name] = np.empty(piece.shape, piece.dtype, "F" if piece.fortran_order else "C")
            unfilled = array.ravel(order="K").view(np.uint8)
        else:
            unfilled[: len(piece)] = np.frombuffer(piece, np.uint8)
            unfilled = unfilled[len(piece) :]
    return json.loads(
        json.dumps(outline), object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node
    )
