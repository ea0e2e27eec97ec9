"""BGAIL's `<env_type>_gail` settings, with and without the suffix."""

from baselines_imit.bgail.defaults import classic_control_gail, mujoco_gail

mujoco = mujoco_gail
classic_control = classic_control_gail
