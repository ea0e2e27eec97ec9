"""`deepq.deepq`, by its name until August 2018, when `learn` had other arguments."""

from __future__ import annotations

from typing import Any

from baselines_imit.algorithms.deepq import DeepqSettings

from ..signatures import with_signature
from . import deepq
from .act import ActWrapper, load_act

__all__ = ["ActWrapper", "learn", "load"]

load = load_act


@with_signature(
    DeepqSettings,
    "env q_func lr max_timesteps buffer_size exploration_fraction exploration_final_eps train_freq batch_size "
    "print_freq checkpoint_freq",
)
def learn(**settings: Any) -> Any:
    """The later arguments changed their order between versions, so give them by name."""
    return deepq.learn(**settings)
