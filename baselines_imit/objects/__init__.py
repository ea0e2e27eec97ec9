"""The learners as objects, in the style of stable-baselines and of the imitation library."""

from baselines_imit.objects.models import COPOS, POLICIES, PPO2, TRPO, Model, policy_settings
from baselines_imit.objects.pretraining import ExpertDataset

__all__ = ["COPOS", "POLICIES", "PPO2", "TRPO", "ExpertDataset", "Model", "policy_settings"]
