"""What users of baselines import, at its old paths."""

from baselines_imit.common.math_util import explained_variance
from baselines_imit.common.misc_util import set_global_seeds

__all__ = ["explained_variance", "set_global_seeds"]
