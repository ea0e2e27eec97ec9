"""PPO, at baselines' path. The code is in algorithms/ppo.py."""

from baselines_imit.algorithms.ppo import PpoLearner, PpoSettings

__all__ = ["PpoLearner", "PpoSettings", "Settings", "learn", "make_learner"]

Settings = PpoSettings
learn = PpoLearner.learn
make_learner = PpoLearner
