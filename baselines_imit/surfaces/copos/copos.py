"""COPOS, at its released path. The code is in algorithms/copos.py."""

from baselines_imit.algorithms.copos import CoposLearner, CoposSettings, CoposStep

__all__ = ["CoposLearner", "CoposSettings", "CoposStep", "Settings", "learn", "make_learner"]

Settings = CoposSettings
learn = CoposLearner.learn
make_learner = CoposLearner
