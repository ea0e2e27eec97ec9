"""The goal tasks of gymnasium-robotics."""

from __future__ import annotations

from types import SimpleNamespace

from baselines_imit.runtime.imports import import_extra

__all__ = ["register_robotics"]


def register_robotics(env_id: str) -> None:
    """Release 1.4.2 looks for a NumPy integer among MuJoCo's joint types, which in MuJoCo 4 equal no such number."""
    utils = import_extra("gymnasium_robotics.utils.mujoco_utils", "robotics", env_id)
    if not isinstance(utils.mujoco, SimpleNamespace):
        joints = {name: int(kind) for name, kind in utils.mujoco.mjtJoint.__members__.items()}
        utils.mujoco = SimpleNamespace(**{**vars(utils.mujoco), "mjtJoint": SimpleNamespace(**joints)})
