"""The places where stable-baselines had things until 2.9. Papers that build on it import them from there."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.compat.stand_ins import add, after_import, extend, offer

__all__ = ["install"]

_OURS, _FILTERS = "baselines_imit.common", ".early_baselines.filters"
_MISCELLANY = f"{_OURS}.misc_util:EzPickle RunningAvg get_wrapper_by_name pickle_load pretty_eta"

# A module that is gone, and what it is made of. What it had inherited from baselines is ours.
_MODULES = {
    "a2c.utils": [
        *[f"stable_baselines.common.{name}" for name in ("tf_layers", "tf_util", "schedules", "math_util")],
        "stable_baselines.a2c.a2c:discount_with_dones",
        "stable_baselines.acer.acer_simple:EpisodeStats get_by_index",
        f"{_OURS}.a2c_util:find_trainable_variables make_path",
    ],
    "acktr.acktr_disc": ["stable_baselines.acktr.acktr"],
    "common.filters": [_FILTERS],
    "common.mpi_fork": [f"{_OURS}.mpi_fork:mpi_fork"],
    "common.running_stat": [f"{_FILTERS}:RunningStat"],
    "ddpg.memory": ["baselines_imit.ddpg.memory"],
    "deepq.replay_buffer": ["stable_baselines.common.buffers"],
}
# A module that is still there, and where the names that it has lost are.
_NAMES = {
    "common": _MISCELLANY,
    "common.misc_util": _MISCELLANY,
    "common.tf_util": f"{_OURS}.tf_util:conv2d display_var_info flattenallbut0 normc_initializer switch",
    "ddpg.noise": "stable_baselines.common.noise:ActionNoise",
    "ppo2.ppo2": "stable_baselines.common.schedules:constfn",
}


def install() -> None:
    for name, sources in _MODULES.items():
        offer(f"stable_baselines.{name}", *sources)
    for name, source in _NAMES.items():
        extend(f"stable_baselines.{name}", source)
    after_import("stable_baselines.sac.sac", _sac)
    after_import("stable_baselines.trpo_mpi.utils", _trpo_utils)


def _common(name: str) -> Any:
    return importlib.import_module(f"stable_baselines.common.{name}")


def _sac(module: Any) -> None:
    if not hasattr(module, "get_vars"):
        add(module, get_vars=_common("tf_util").get_trainable_vars)


def _trpo_utils(module: Any) -> None:
    def traj_segment_generator(*args: Any, **kwargs: Any) -> Any:
        """It took no callback, and today's needs one."""
        kwargs.setdefault("callback", _NoCallback())
        return _common("runners").traj_segment_generator(*args, **kwargs)

    add(module, traj_segment_generator=traj_segment_generator)
    add(module, flatten_lists=lambda lists: _common("misc_util").flatten_lists(lists))


class _NoCallback:
    def __getattr__(self, event: str) -> Any:
        return lambda *args: None
