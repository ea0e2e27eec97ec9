"""Demonstrations as baselines' GAIL held them."""
