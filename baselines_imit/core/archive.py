"""The container of models, demonstrations and learner state: arrays and JSON in a zip, and no pickle.

`contents.json` holds a tree in which each array is replaced by {"$array": name}, and `<name>.npy` holds the array,
so `numpy.load` opens the file too. Equal contents give equal bytes.
"""

from __future__ import annotations

import contextlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from baselines_imit.core.errors import UserError
from baselines_imit.core.files import atomic_write, open_input

MAX_BYTES = 16 * 2**30  # unpacked
_CONTENTS = "contents.json"
_KINDS = {
    "model": "a model",
    "demonstrations": "demonstrations",
    "state": "a learner's state",
    "statistics": "a VecNormalize's statistics",
}
_REMEDIES = {
    ("model", "demonstrations"): "Make demonstrations from it with `record {path} --out FILE`.",
    ("demonstrations", "model"): "Give a model-<i> or model-final file, or a run folder.",
    ("state", "model"): "Give a model-<i> or model-final file, or a run folder.",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError)
_MISFIT = (ValueError, LookupError, TypeError, AttributeError, AssertionError)


def write(path: Path, kind: str, version: int, tree: dict[str, Any], compress: bool = False) -> None:
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # by identity: an array that is used twice is stored once

    def pack(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            return {"$array": arrays.setdefault(id(node), (name, node))[0]}
        if isinstance(node, dict):
            return {key: pack(value, f"{name}/{key}" if name else key) for key, value in node.items()}
        if isinstance(node, (list, tuple)):
            return [pack(value, f"{name}/{index}") for index, value in enumerate(node)]
        return node.item() if isinstance(node, np.generic) else node

    contents = {"format": f"baselines_imit.{kind}", "version": version, **pack(tree, "")}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_CONTENTS), json.dumps(contents))
        for name, array in arrays.values():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=array.nbytes > 2**30) as member:
                np.save(member, array, allow_pickle=False)


@contextlib.contextmanager
def reading(path: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yields the file's tree. A missing key or wrong shape met inside the block is reported as damage to the file."""
    with open_input(path, _KINDS[kind]) as file:
        if file.read(2) != b"PK":
            raise _foreign(path, kind)
        try:
            with zipfile.ZipFile(file) as archive:
                tree = _read_tree(archive, path, kind, version)
            yield tree
        except UserError:
            raise
        except _DAMAGE + _MISFIT as error:
            raise UserError(f"{path} is cut short or damaged ({error!r}). Copy or create it again.") from None


def _foreign(path: Path, kind: str) -> UserError:
    return UserError(f"{path} does not hold {_KINDS[kind]} in a format that this version reads. See docs/files.md.")


def _read_tree(archive: zipfile.ZipFile, path: Path, kind: str, version: int) -> dict[str, Any]:
    if _CONTENTS not in archive.namelist():
        raise _foreign(path, kind)
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB. Use a smaller file.")
    text = archive.read(_CONTENTS)
    header = json.loads(text)
    found = header["format"].rpartition(".")[2]
    if found != kind:
        remedy = _REMEDIES.get((found, kind), "Check the path.").format(path=path)
        raise UserError(f"{path} holds {_KINDS[found]}, not {_KINDS[kind]}. {remedy}")
    if header["version"] > version:
        raise UserError(
            f"{path} has format version {header['version']}; this release reads up to {version}. "
            "Upgrade baselines_imit."
        )
    arrays: dict[str, np.ndarray] = {}

    def unpack(node: dict[str, Any]) -> Any:
        if "$array" not in node:
            return node
        name = node["$array"]
        if name not in arrays:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end of the member
        return arrays[name]

    return json.loads(text, object_hook=unpack)
