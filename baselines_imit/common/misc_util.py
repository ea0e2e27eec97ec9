from __future__ import annotations

import argparse
import sys
from typing import Any, Iterator, Sequence

from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_layers import seed_global_generators
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import tf


def set_global_seeds(i: int | None) -> None:
    """Seeds Python, NumPy and, if it is loaded, TensorFlow's default graph with i + 1000 * rank."""
    seed = None if i is None else (i + 1000 * mpi.launcher_rank()) % 2**32
    seed_global_generators(seed)
    if "tensorflow" in sys.modules:
        tf.set_random_seed(seed)


def zipsame(*seqs: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    lengths = [len(seq) for seq in seqs]
    if len(set(lengths)) > 1:
        raise UserError(f"zipsame needs sequences of one length, not of {lengths}.")
    return zip(*seqs)


def boolean_flag(parser: argparse.ArgumentParser, name: str, default: bool = False, help: str | None = None) -> None:
    """Adds the switches --<name> and --no-<name>."""
    dest = name.replace("-", "_")
    parser.add_argument(f"--{name}", dest=dest, action="store_true", default=default, help=help)
    parser.add_argument(f"--no-{name}", dest=dest, action="store_false", default=default)
