"""Where one call of a model's `learn` writes its rows."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Any, Iterator

from baselines_imit import logger
from baselines_imit.runtime import mpi
from baselines_imit.storage.files import user_path

__all__ = ["own_logger"]


def _board_folder(root: Path, name: str, new_run: bool) -> Path:
    """`<name>_<n>`: the first that is free for a new run, and otherwise the last one."""
    taken = 0
    while (root / f"{name}_{taken + 1}").exists():
        taken += 1
    return root / f"{name}_{max(1, taken + new_run)}"


@contextlib.contextmanager
def own_logger(model: Any, name: str, new_run: bool) -> Iterator[None]:
    """Writes to the logger that the caller configured, if any, and to the model's own outputs."""
    outer, is_root = logger.Logger.CURRENT, mpi.world().rank == 0
    own: list[logger.KVWriter] = []
    if outer is None and model.verbose and is_root:
        own.append(logger.HumanOutputFormat(sys.stdout))
    if model.tensorboard_log is not None and is_root:
        folder = _board_folder(user_path(model.tensorboard_log), name, new_run)
        own.append(logger.TensorBoardOutputFormat(folder, step_of=lambda: model.num_timesteps))
    if outer is None:
        logger.Logger.CURRENT = logger.Logger(None, own)
    else:
        logger.Logger.CURRENT = logger.Logger(outer.dir, [*outer.output_formats, *own])
    try:
        yield
    finally:
        logger.Logger.CURRENT = outer
        for output in own:
            output.close()
