"""`rms-<i>`: the forks' pickle of (ob_rms, ret_rms), each a RunningMeanStd or None."""

from __future__ import annotations

import pickle
from pathlib import Path

import numpy as np

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.core import unpickle
from baselines_imit.core.errors import UserError
from baselines_imit.core.files import atomic_write


def write_statistics(path: Path, ob_rms: RunningMeanStd | None, ret_rms: RunningMeanStd | None) -> None:
    with atomic_write(path) as file:
        pickle.dump((ob_rms, ret_rms), file, protocol=2)


def read_ob_statistics(path: Path) -> RunningMeanStd:
    contents = unpickle.load(path, "statistics")
    ob_rms = RunningMeanStd()
    try:
        saved, _ = contents
        ob_rms.restore(vars(saved))
    except (TypeError, ValueError, KeyError):
        raise UserError(f"{path} holds no observation statistics. Give an rms-<i> file that has them.") from None
    if (
        ob_rms.mean.shape != ob_rms.var.shape
        or not np.isfinite(ob_rms.mean + ob_rms.var).all()
        or np.any(ob_rms.var < 0)
    ):
        raise UserError(f"The statistics in {path} are not a valid mean and variance. Copy or create the file again.")
    return ob_rms
