"""Chooses and claims a run's folder. No earlier run is ever overwritten."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import itertools
import os
import re
from pathlib import Path
from typing import Iterator

from baselines_imit.runs.plan import Plan
from baselines_imit.runtime.errors import UserError

SAVED_FILES = ("model", "rms", "reward", "inverse-model", "sb-model")  # each as <name>-<i> and <name>-final
_RUN_FILES = re.compile(
    r"config\.json|(evaluation|scores)\.json|learning_curve\.png|state(-previous|-torn)?"
    rf"|({'|'.join(SAVED_FILES)})-(\d+|final)"
    r"|model-pretrained|pretrained\.json|inverse_model_loss\.png|.*monitor\.csv"
    r"|log(-rank\d+)?\.txt|progress(-rank\d+)?\.(csv|json)|tb(-rank\d+)?|videos|wandb|(wandb|mlflow)-id"
)


def default_folder(plan: Plan) -> Path:
    alg, settings = plan.options.alg.rpartition(":")[2], plan.settings
    env = re.sub(r"[^\w.-]", "_", plan.options.env)
    if not (settings.imitates and settings.uses_demonstrations):
        return Path("log", alg, env, f"seed_{settings.seed}")
    data = f"subsample_{settings.data_subsample_freq}/traj_{settings.num_expert_trajs}"
    batch = settings.batch_size(plan.options.num_env or 1) or settings.bc_batch_size
    return Path("log", alg.upper(), env, data, f"batch_size_{batch}", f"seed_{settings.seed}")


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot use {folder} as a run folder: {error.strerror}. Give another with --log_path."
        ) from None


def create_new(folder: Path) -> Path:
    """Creates `folder`, or if that is taken the first free one of folder-2, folder-3, ..."""
    with _explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        candidate, numbers = folder, itertools.count(2)
        while True:
            with contextlib.suppress(FileExistsError):
                candidate.mkdir()
                return candidate
            candidate = folder.with_name(f"{folder.name}-{next(numbers)}")


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Creates and locks the folder."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another run is writing to {folder}. Wait for it, or give another --log_path.") from None
        except OSError:
            pass  # some network file systems have no locks
        else:
            for left_by_a_kill in folder.glob(".*.partial"):
                left_by_a_kill.unlink()
        yield
    finally:
        os.close(descriptor)


def set_aside(folder: Path, names: re.Pattern[str] = _RUN_FILES) -> Path | None:
    """Moves an earlier run's files, if there are any, to a new subfolder. Other files stay."""
    earlier = [path for path in folder.iterdir() if names.fullmatch(path.name)]
    if not earlier:
        return None
    aside = create_new(folder / "earlier")
    with _explained(folder):
        for path in earlier:
            path.rename(aside / path.name)
    return aside
