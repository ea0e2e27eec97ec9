"""Behavioural cloning, at its released path. The code is in algorithms/bc.py."""

from baselines_imit.algorithms.bc import BcSettings, CloningLearner, S

__all__ = ["BcSettings", "CloningLearner", "S", "Settings", "learn", "make_learner"]

Settings = BcSettings
learn = CloningLearner.learn
make_learner = CloningLearner
