"""`gym.envs.robotics.rotations`, which gymnasium-robotics keeps."""

from __future__ import annotations

from baselines_imit.runtime.imports import import_extra

_theirs = import_extra("gymnasium_robotics.utils.rotations", "robotics", "gym.envs.robotics.rotations")
__all__ = [name for name in vars(_theirs) if not name.startswith("_")]
globals().update({name: getattr(_theirs, name) for name in __all__})
