"""The places where stable-baselines had things until 2.9. Papers that build on it import them from there."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType
from typing import Any

from baselines_imit.compat.stand_ins import OFFERED, add, after_import, stand_in

__all__ = ["install"]

# The modules of `stable_baselines.common` that have the contents of each today.
_GONE = {
    "a2c.utils": ("tf_layers", "tf_util", "schedules", "math_util"),
    "deepq.replay_buffer": ("buffers",),
}


def install() -> None:
    for name, homes in _GONE.items():
        OFFERED[f"stable_baselines.{name}"] = functools.partial(_gathered, name, homes)
    after_import("stable_baselines.sac.sac", _sac)
    after_import("stable_baselines.trpo_mpi.utils", _trpo_utils)


def _common(name: str) -> Any:
    return importlib.import_module(f"stable_baselines.common.{name}")


def _gathered(name: str, homes: tuple[str, ...]) -> ModuleType:
    contents = {key: it for home in homes for key, it in vars(_common(home)).items() if not key.startswith("__")}
    return stand_in(f"stable_baselines.{name}", **contents)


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
