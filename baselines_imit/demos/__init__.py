"""Demonstrations: their type, their files, and making them with a policy."""

from baselines_imit.demos.files import load_demonstrations, save_demonstrations
from baselines_imit.demos.trajectory import Trajectory

__all__ = ["Trajectory", "load_demonstrations", "save_demonstrations"]
