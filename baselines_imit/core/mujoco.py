"""The one place that imports `mujoco`, loaded at first use."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.core.imports import LazyModule

mujoco: Any = LazyModule(lambda: importlib.import_module("mujoco"))


def adds_margins() -> bool:
    """Whether a contact's margin is the sum of its two geoms' margins. MuJoCo 2 took the larger."""
    return int(mujoco.__version__.split(".")[0]) > 2
