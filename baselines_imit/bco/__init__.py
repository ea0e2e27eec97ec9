"""Behavioural cloning from observation."""
