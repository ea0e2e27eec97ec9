"""Opens saved policies and statistics."""

from baselines_imit.checkpoints.loading import load_policy

__all__ = ["load_policy"]
