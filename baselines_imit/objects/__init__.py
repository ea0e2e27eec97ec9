"""The learners as objects, in the style of stable-baselines and of the imitation library."""

from baselines_imit.objects.models import COPOS, POLICIES, PPO2, TRPO, Model, policy_settings

__all__ = ["COPOS", "POLICIES", "PPO2", "TRPO", "Model", "policy_settings"]
