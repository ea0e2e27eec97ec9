"""TRPO, at baselines' path. The code is in algorithms/trpo.py."""

from baselines_imit.algorithms.trpo import TrpoSettings, TrustRegionLearner

__all__ = ["Settings", "TrpoSettings", "TrustRegionLearner", "learn", "make_learner"]

Settings = TrpoSettings
learn = TrustRegionLearner.learn
make_learner = TrustRegionLearner
