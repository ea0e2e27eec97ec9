"""Adversarial inverse reinforcement learning."""
