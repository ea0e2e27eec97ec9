"""Bayesian GAIL, at the path of wsjeon/BGAIL. The code is in algorithms/bgail.py."""

from baselines_imit.algorithms.bgail import Bgail

__all__ = ["Bgail", "Settings", "learn", "make_learner"]

Settings = Bgail.settings_class({})
learn = Bgail.learn
make_learner = Bgail.create
