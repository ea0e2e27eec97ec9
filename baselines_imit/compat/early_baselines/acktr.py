"""`acktr.acktr_disc`, which trained a policy class until August 2018."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from baselines_imit.compat.early_baselines.a2c import Runner, stacking_frames

__all__ = ["Model", "Runner", "learn"]

# By name, since the old import paths are a higher layer.
_own: Any = importlib.import_module("baselines_imit.acktr.own_model")

Model = _own.Model
learn = stacking_frames(functools.partial(_own.learn, log_interval=1))
