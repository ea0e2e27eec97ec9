from baselines_imit.algorithms.stable_baselines import acer_atari as atari

__all__ = ["atari"]
