"""BCO, at its released path. The code is in algorithms/bco.py."""

from baselines_imit.algorithms.bco import BcoLearner, BcoSettings

__all__ = ["BcoLearner", "BcoSettings", "Settings", "learn", "make_learner"]

Settings = BcoSettings
learn = BcoLearner.learn
make_learner = BcoLearner
