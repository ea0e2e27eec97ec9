"""Saved policies and their statistics: our own model file, and one reader for each of other projects' formats."""

from baselines_imit.formats.loading import load_policy

__all__ = ["load_policy"]
