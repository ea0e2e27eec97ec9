"""The policy that baselines' ppo1 scripts build themselves, with its variables' names."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.tf_util import normc_initializer
from baselines_imit.runtime.tf import Tensor

from .. import layers
from ..gail import mlp_policy

__all__ = ["MlpPolicy", "dense"]


def dense(x: Tensor, size: int, name: str, gain: float) -> Tensor:
    return layers.dense(x, size, name, normc_initializer(gain))


class MlpPolicy(mlp_policy.MlpPolicy):
    """Its arguments after the name are ob_space, ac_space, hid_size, num_hid_layers and gaussian_fixed_var."""

    logstd_name = "pol/logstd"

    def __init__(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(name, False, *args, **kwargs)

    def layer(self, x: Tensor, size: int, part: str, name: str, gain: float) -> Tensor:
        return dense(x, size, f"{part}/{name}", gain)
