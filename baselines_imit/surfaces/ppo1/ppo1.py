"""ppo1 with a network by name, as the other learners take it. The code is in algorithms/ppo1.py."""

from baselines_imit.algorithms.ppo1 import Ppo1, Ppo1Settings

__all__ = ["Settings", "learn", "make_learner"]

Settings = Ppo1Settings
learn = Ppo1.learn
make_learner = Ppo1
