"""The one place that imports gym and gymnasium, and knows how their versions differ."""

from __future__ import annotations

import importlib
import importlib.util
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.runtime.imports import environment_kept, quietly

with quietly(), environment_kept():  # gym 0.26 sets variables for SDL, and imports OpenCV, which sets more
    import gym
    from gym import spaces

__all__ = ["gym", "spaces"]

Env = Any
Space = Any

IS_OLD_GYM = not hasattr(gym.Env, "render_mode")


def gymnasium() -> Any:
    """The gymnasium module, or None in the TF1 environment."""
    if importlib.util.find_spec("gymnasium") is None:
        return None
    with quietly():
        return importlib.import_module("gymnasium")


def registered() -> dict[str, tuple[Any, Any]]:
    """Every registered id, with its library and its spec. gymnasium's ids win over those that come with gym."""
    specs = gym.envs.registry.env_specs if IS_OLD_GYM else gym.envs.registry
    found = {env_id: (gym, spec) for env_id, spec in specs.items()}
    library = gymnasium()
    if library is not None:
        users = {env_id for env_id, spec in specs.items() if not str(spec.entry_point).startswith(("gym.", "ale_py"))}
        found.update({env_id: (library, spec) for env_id, spec in library.registry.items() if env_id not in users})
    return found


def model_folder() -> Path:
    """The folder of MuJoCo models that this stack's `mujoco` can read."""
    package: Any = importlib.util.find_spec("gym" if IS_OLD_GYM else "gymnasium")
    return Path(package.origin).parent / "envs" / "mujoco" / "assets"


def classic_control() -> Any:
    """The module of the classic-control tasks. gym 0.26's break on NumPy 2."""
    with quietly():
        return importlib.import_module(f"{'gym' if IS_OLD_GYM else 'gymnasium'}.envs.classic_control")


def registered_kwargs(spec: Any) -> dict[str, Any]:
    return dict(getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", {}))


def switch_off_checker(layer: Env) -> None:
    """Switches off the checker that gym 0.26's `make` puts around an env. It needs `np.bool8`, which NumPy 2 lacks."""
    if type(layer).__module__ == "gym.wrappers.env_checker":
        layer.checked_reset = layer.checked_step = True


def to_gym_space(space: Space) -> Space:
    """gym's equivalent of a space of gymnasium's. One that has none is returned as it is."""
    if IS_OLD_GYM:  # there is no gymnasium, and a new Dict would seed its parts afresh
        return space
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Dict" in kinds:
        return spaces.Dict(OrderedDict((key, to_gym_space(part)) for key, part in space.spaces.items()))
    if "Tuple" in kinds:
        return spaces.Tuple([to_gym_space(part) for part in space.spaces])
    if isinstance(space, gym.Space):
        return space
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, dtype=space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(int(space.n), **({"start": int(space.start)} if space.start else {}))
    if "MultiDiscrete" in kinds and not np.any(getattr(space, "start", 0)):
        return spaces.MultiDiscrete(space.nvec)
    return spaces.MultiBinary(space.n) if "MultiBinary" in kinds else space
