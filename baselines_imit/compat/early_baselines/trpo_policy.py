"""`trpo_mpi.nosharing_cnn_policy`, TRPO's policy for Atari until August 2018."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["CnnPolicy"]

# By name, since the old import paths are a higher layer.
_ppo1: Any = importlib.import_module("baselines_imit.ppo1.cnn_policy")


class CnnPolicy(_ppo1.CnnPolicy):
    """One small network for the distribution, and another for the value."""

    def __init__(self, name: str, ob_space: Space, ac_space: Space) -> None:
        super().__init__(name, ob_space, ac_space)
        self.vpredz = self.vpred

    def outputs(self, pixels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
        def network(scope: str, head: str, size: int, gain: float) -> Tensor:
            with tf.variable_scope(scope):
                return _ppo1.dense(_ppo1.features(pixels, [(8, 8, 4), (16, 4, 2)], 128), size, head, gain)

        return network("pol", "logits", self.pdtype.param_shape()[0], 0.01), network("vf", "value", 1, 1.0)
