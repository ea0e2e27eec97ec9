"""Helpers for forks that talk between ranks themselves. `comm` is a communicator of mpi4py's, or None for all ranks."""

from __future__ import annotations

import collections
import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Session, Tensor

__all__ = [
    "dict_gather",
    "get_local_rank_size",
    "gpu_count",
    "mpi_weighted_mean",
    "setup_mpi_gpus",
    "share_file",
    "sync_from_root",
]


def world_of(comm: Any) -> mpi.World:
    return mpi.world() if comm is None else mpi.World(comm)


def sync_from_root(sess: Session, variables: Sequence[Tensor], comm: Any = None) -> None:
    """Gives every rank the values of rank 0."""
    world = world_of(comm)
    if world.size > 1:
        values = world.from_root(lambda: sess.run(list(variables)))
        feed = {variable.initializer.inputs[1]: value for variable, value in zip(variables, values)}
        sess.run([variable.initializer for variable in variables], feed)


def gpu_count() -> int:
    if shutil.which("nvidia-smi") is None:
        return 0
    return len(subprocess.check_output(["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]).split())


def get_local_rank_size(comm: Any) -> tuple[int, int]:
    """This rank's place among those on its machine, and their number."""
    world, here = world_of(comm), platform.node()
    machines = world.allgather(here)
    return machines[: world.rank].count(here), machines.count(here)


def setup_mpi_gpus() -> None:
    """Shows each rank one of its machine's GPUs, unless CUDA_VISIBLE_DEVICES is set."""
    count = gpu_count()
    if "CUDA_VISIBLE_DEVICES" not in os.environ and count:
        os.environ["CUDA_VISIBLE_DEVICES"] = str(get_local_rank_size(None)[0] % count)


def share_file(comm: Any, path: str) -> None:
    """Copies rank 0's file to the same path on every other machine."""
    world = world_of(comm)
    is_first_here = get_local_rank_size(comm)[0] == 0
    contents = world.from_root(Path(path).read_bytes)
    if is_first_here and world.rank > 0:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(contents)
    world.allgather(None)  # it is written before anyone reads it


def _by_key(dicts: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    values = collections.defaultdict(list)
    for theirs in dicts:
        for key, value in theirs.items():
            values[key].append(value)
    return values


def dict_gather(comm: Any, d: Mapping[str, Any], op: str = "mean", assert_all_have_data: bool = True) -> Any:
    """Each key's 'mean' or 'sum' over the ranks. Without a `comm`, `d` itself."""
    if comm is None:
        return d
    if op not in ("mean", "sum"):
        raise UserError(f"op must be 'mean' or 'sum', not {op!r}.")
    world = world_of(comm)
    values = _by_key(world.allgather(dict(d)))
    for key, given in values.items():
        if assert_all_have_data and len(given) < world.size:
            raise UserError(f"Only {len(given)} of {world.size} ranks have a value for '{key}'.")
    return {key: getattr(np, op)(given, axis=0) for key, given in values.items()}


def mpi_weighted_mean(comm: Any, local_name2valcount: Mapping[str, tuple[Any, float]]) -> dict[str, float]:
    """From each rank's (value, count) for each name, the means on rank 0, and {} elsewhere. Texts are left out."""
    world = world_of(comm)
    numbers = {name: pair for name, pair in local_name2valcount.items() if hasattr(pair[0], "__float__")}
    pairs = _by_key(world.allgather(numbers))
    columns = {name: np.array(given, float).T for name, given in pairs.items()} if world.rank == 0 else {}
    return {name: float(np.average(values, weights=counts)) for name, (values, counts) in columns.items()}
