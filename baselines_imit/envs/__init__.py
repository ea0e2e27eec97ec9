"""The old tasks, and making any env."""

from baselines_imit.envs.catalog import make

__all__ = ["make"]
