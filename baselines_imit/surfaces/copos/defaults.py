"""The settings of the COPOS/SIL fork of baselines, for each type of env."""

from baselines_imit.algorithms.copos import classic_control, mujoco, sparse_mujoco
from baselines_imit.algorithms.trpo import atari

__all__ = ["atari", "classic_control", "gym_locomotion_envs", "mujoco", "robotics", "sparse_mujoco"]

robotics = gym_locomotion_envs = classic_control
