"""Demonstrations: their types, their files, and making them with a policy."""

from baselines_imit.demos.dataset import Dataset
from baselines_imit.demos.files import load_demonstrations, save_demonstrations
from baselines_imit.demos.generation import (
    generate_trajectories,
    make_sample_until,
    min_episodes,
    min_timesteps,
    rollout_and_save,
    rollout_stats,
)
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.demos.transitions import Transitions, flatten_trajectories

__all__ = [
    "Dataset",
    "Trajectory",
    "Transitions",
    "flatten_trajectories",
    "generate_trajectories",
    "load_demonstrations",
    "make_sample_until",
    "min_episodes",
    "min_timesteps",
    "rollout_and_save",
    "rollout_stats",
    "save_demonstrations",
]
