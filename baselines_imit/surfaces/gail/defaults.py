"""wsjeon/BGAIL's settings for plain GAIL, with and without their suffix."""

from baselines_imit.algorithms import gail

__all__ = ["classic_control", "classic_control_gail", "mujoco", "mujoco_gail"]

mujoco = mujoco_gail = gail.bgail_mujoco
classic_control = classic_control_gail = gail.bgail_classic_control
