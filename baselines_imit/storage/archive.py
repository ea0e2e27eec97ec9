"""The container of models, demonstrations and learner state: arrays and JSON in a zip, and no pickle.

`contents.json` holds a tree in which each array is replaced by {"$array": name}, and `<name>.npy` holds the array,
so `numpy.load` opens the file too. Equal contents give equal bytes.
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import zipfile
from pathlib import Path
from typing import Any, Iterable, Iterator

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import containers, recognition
from baselines_imit.storage.files import atomic_write

_CONTENTS = "contents.json"


def pack(tree: Any, prefix: str = "") -> tuple[Any, dict[str, np.ndarray]]:
    """The tree as JSON's types, with {"$array": name} for each array; and the arrays by name, none of them copied."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # by identity: an array that is used twice is stored once

    def packed(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            return {"$array": arrays.setdefault(id(node), (name, node))[0]}
        if isinstance(node, dict):
            return {key: packed(value, f"{name}/{key}" if name else key) for key, value in node.items()}
        if isinstance(node, (list, tuple)):
            return [packed(value, f"{name}/{index}") for index, value in enumerate(node)]
        return node.item() if isinstance(node, np.generic) else node

    outline = packed(tree, prefix)
    return outline, dict(arrays.values())


def write(
    path: Path, kind: str, version: int, tree: dict[str, Any], compress: bool = False, durable: bool = False
) -> None:
    outline, arrays = pack(tree)
    contents = {"format": f"baselines_imit.{kind}", "version": version, **outline}
    with atomic_write(path, durable) as file:
        # A zip seeks back after each member, which for a model costs more than its bytes.
        target: Any = io.BytesIO() if sum(array.nbytes for array in arrays.values()) < 2**20 else file
        _write_zip(target, contents, arrays.items(), compress)
        if target is not file:
            file.write(target.getvalue())


def _write_zip(file: Any, contents: dict[str, Any], arrays: Iterable[tuple[str, np.ndarray]], compress: bool) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_CONTENTS), json.dumps(contents))
        for name, array in arrays:
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=array.nbytes > 2**30) as member:
                np.save(member, array, allow_pickle=False)


@contextlib.contextmanager
def reading(path: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yields the file's tree. A missing key or wrong shape met inside the block is reported as damage to the file."""
    kind = "policy" if kind == "model" else kind
    with containers.opened(path, recognition.NAMES[kind]) as contents:
        recognition.expect(contents, kind)
        yield unpack(contents, version)


def unpack(contents: containers.Contents, version: int) -> dict[str, Any]:
    header, arrays = contents.tree
    if header["version"] > version:
        raise UserError(
            f"{contents.path} has format version {header['version']}; this release reads up to {version}. "
            "Upgrade baselines_imit."
        )
    read = functools.lru_cache(maxsize=None)(arrays.__getitem__)
    return json.loads(json.dumps(header), object_hook=lambda node: read(node["$array"]) if "$array" in node else node)
