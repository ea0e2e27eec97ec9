"""`rms-<i>`: the forks' pickle of (ob_rms, ret_rms), each a RunningMeanStd or None."""

from __future__ import annotations

import pickle
from pathlib import Path

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.storage.files import atomic_write


def write_statistics(path: Path, ob_rms: RunningMeanStd | None, ret_rms: RunningMeanStd | None) -> None:
    with atomic_write(path) as file:
        pickle.dump((ob_rms, ret_rms), file, protocol=2)
