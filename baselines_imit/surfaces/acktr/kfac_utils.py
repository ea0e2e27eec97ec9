"""The helpers of K-FAC, as stable-baselines keeps them, under baselines' names."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.engine import sb_bridge
from baselines_imit.runtime.tf import Tensor

__all__ = ["clipoutNeg", "detectMinVal", "factorReshape", "gmatmul"]

sb_bridge.library()
_theirs: Any = importlib.import_module("stable_baselines.acktr.kfac_utils")

clipoutNeg, detectMinVal = _theirs.clipout_neg, _theirs.detect_min_val


def gmatmul(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False, reduce_dim: Any = None) -> Any:
    return _theirs.gmatmul(a, b, transpose_a, transpose_b, reduce_dim)


def factorReshape(Q: Tensor, e: Tensor, grad: Tensor, facIndx: int = 0, ftype: str = "act") -> Any:
    return _theirs.factor_reshape(Q, e, grad, facIndx, ftype)
