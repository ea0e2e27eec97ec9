"""Passes the aliases on to child processes, such as a SubprocVecEnv's, which import the script again."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path


def pass_on(baselines: str, near: Path, overlays: dict[str, str]) -> None:
    """Puts this folder on PYTHONPATH, so that Python runs its sitecustomize.py as it starts."""
    folder, paths = str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, *(path for path in paths if path and path != folder)])
    os.environ["BASELINES_IMIT_ALIASES"] = json.dumps([sys.prefix, baselines, str(near), overlays])
