"""wsjeon/BGAIL's settings for each type of env. Those ending in _gail are for plain GAIL."""

from baselines_imit.algorithms import bgail, gail

__all__ = ["classic_control", "classic_control_gail", "mujoco", "mujoco_gail"]

mujoco = bgail.bgail_mujoco
classic_control = bgail.bgail_classic_control
mujoco_gail = gail.bgail_mujoco
classic_control_gail = gail.bgail_classic_control
