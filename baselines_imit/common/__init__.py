"""What users of baselines import, at its old paths."""

from baselines_imit.common.console_util import colorize, fmt_item, fmt_row, timed
from baselines_imit.common.dataset import Dataset
from baselines_imit.common.math_util import discount, explained_variance, explained_variance_2d
from baselines_imit.common.misc_util import boolean_flag, set_global_seeds, zipsame

__all__ = [
    "Dataset",
    "boolean_flag",
    "colorize",
    "discount",
    "explained_variance",
    "explained_variance_2d",
    "fmt_item",
    "fmt_row",
    "set_global_seeds",
    "timed",
    "zipsame",
]
