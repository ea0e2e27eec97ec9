"""openai/baselines' settings for each type of env."""

from baselines_imit.algorithms.trpo import atari, mujoco

__all__ = ["atari", "mujoco"]
