"""openai/baselines' settings for each type of env."""

from baselines_imit.algorithms.deepq import atari

__all__ = ["atari", "retro"]

retro = atari
