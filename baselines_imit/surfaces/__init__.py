"""Old import paths: those of baselines' learners, and those of this project's earlier releases.

No learner's code is here: only names, and the parts of baselines that forks build their own loops from.
This folder is on the package's `__path__`, so `surfaces/ppo2/ppo2.py` is imported as `baselines_imit.ppo2.ppo2`.
"""
