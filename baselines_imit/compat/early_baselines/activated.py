"""`fc` and `conv` until November 2017, when they ended with the function `act`, by default a ReLU."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

from baselines_imit.common import layers
from baselines_imit.compat.early_baselines.callers import gives_act
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["conv", "fc", "give_act_to_files_that_use_it"]

_FC, _CONV = layers.fc, layers.conv


def _relu(x: Tensor) -> Tensor:
    """Named apart, so that importing this module does not load TensorFlow."""
    return tf.nn.relu(x)


def fc(x: Tensor, scope: str, nh: int, act: Any = _relu, init_scale: float = 1.0) -> Tensor:
    return act(_FC(x, scope, nh, init_scale=init_scale))


def conv(
    x: Tensor,
    scope: str,
    nf: int,
    rf: int,
    stride: int,
    pad: str = "VALID",
    act: Any = _relu,
    init_scale: float = 1.0,
) -> Tensor:
    return act(_CONV(x, scope, nf=nf, rf=rf, stride=stride, pad=pad, init_scale=init_scale, one_dim_bias=True))


def give_act_to_files_that_use_it() -> None:
    """A call without `act` looks the same in both forms."""

    def either(last: Callable[..., Tensor], early: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @functools.wraps(last)
        def layer(*args: Any, **kwargs: Any) -> Tensor:
            is_early = "act" in kwargs or gives_act(sys._getframe(1).f_code.co_filename)
            return (early if is_early else last)(*args, **kwargs)

        return layer

    layers.fc, layers.conv = either(_FC, fc), either(_CONV, conv)
