from __future__ import annotations

import random
import sys

import numpy as np

from baselines_imit.core import mpi
from baselines_imit.core.tf import tf


def set_global_seeds(i: int | None) -> None:
    """Seeds Python, NumPy and, if it is loaded, TensorFlow's default graph with i + 1000 * rank."""
    seed = None if i is None else (i + 1000 * mpi.launcher_rank()) % 2**32
    random.seed(seed)
    np.random.seed(seed)
    if "tensorflow" in sys.modules:
        tf.set_random_seed(seed)
