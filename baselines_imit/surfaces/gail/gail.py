"""GAIL, at its released path. The code is in algorithms/gail.py."""

from baselines_imit.algorithms.gail import Gail

__all__ = ["Gail", "Settings", "learn", "make_learner"]

Settings = Gail.settings_class({})
learn = Gail.learn
make_learner = Gail.create
