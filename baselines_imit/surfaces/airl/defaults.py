"""The imitation library's settings for each type of env."""

from baselines_imit.algorithms import airl

__all__ = ["classic_control", "mujoco"]

classic_control = airl.imitation_classic_control
mujoco = airl.imitation_mujoco
