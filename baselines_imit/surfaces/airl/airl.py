"""AIRL, at its released path. The code is in algorithms/airl.py."""

from baselines_imit.algorithms.airl import AirlLearner

__all__ = ["AirlLearner", "AirlSettings", "Settings", "learn", "make_learner"]

Settings = AirlSettings = AirlLearner.settings_class({})
learn = AirlLearner.learn
make_learner = AirlLearner.create
