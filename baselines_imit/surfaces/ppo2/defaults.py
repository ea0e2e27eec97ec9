"""openai/baselines' settings for each type of env."""

from baselines_imit.algorithms.ppo import atari, mujoco

__all__ = ["atari", "mujoco", "retro"]

retro = atari
