"""K-FAC (Martens and Grosse 2015), as stable-baselines keeps it. It needs the graphs of `exec` or TensorFlow 1."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.engine import sb_bridge

__all__ = ["KfacOptimizer"]

sb_bridge.library()
_theirs: Any = importlib.import_module("stable_baselines.acktr.kfac")


class KfacOptimizer(_theirs.KfacOptimizer):
    """With baselines' spelling of the keywords."""

    def __init__(self, *args: Any, is_async: bool = False, approxT2: bool = False, **kwargs: Any) -> None:
        is_async = kwargs.pop("async_", is_async)  # what `exec` makes of the `async` of 2018
        super().__init__(*args, async_eigen_decomp=is_async, approx_t2=approxT2, **kwargs)
