from __future__ import annotations

import argparse
import pickle
import sys
import zipfile
from typing import Any, Iterator, Sequence

from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_layers import layers, seed_global_generators
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, gym
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.files import PathLike, atomic_write, user_path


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


EzPickle = gym.utils.EzPickle


def pretty_eta(seconds_left: float) -> str:
    """Such as '2 hours and 37 minutes'."""
    hours, minutes = divmod(int(seconds_left) // 60, 60)
    days, hours = divmod(hours, 24)
    units = [(days, "day"), (hours, "hour")] if days else [(hours, "hour"), (minutes, "minute")]
    words = [f"{count} {unit}{'s' if count > 1 else ''}" for count, unit in units if count > 0]
    return " and ".join(words) or "less than a minute"


class RunningAvg:
    """An exponential moving average, which `float` gives. It starts at `init_value`, or else at the first value."""

    def __init__(self, gamma: float, init_value: Any = None) -> None:
        self._gamma, self._value = gamma, init_value

    def update(self, new_val: float) -> None:
        self._value = new_val if self._value is None else self._gamma * self._value + (1 - self._gamma) * new_val

    def __float__(self) -> float:
        return float(self._value)


def get_wrapper_by_name(env: Env, classname: str) -> Env:
    """The outermost layer of `env` whose class has this name."""
    for layer in layers(env):
        if type(layer).__name__ == classname:
            return layer
    raise UserError(f"The env has no wrapper called {classname}.")


def relatively_safe_pickle_dump(obj: Any, path: PathLike, compression: bool = False) -> None:
    """The file is replaced only once the new one is whole. With `compression` it is a zip with the member 'data'."""
    with atomic_write(user_path(path)) as file:
        if compression:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("data", pickle.dumps(obj))
        else:
            pickle.dump(obj, file)


def pickle_load(path: PathLike, compression: bool = False) -> Any:
    """Python's own unpickling, for a script's own objects. Unlike our readers, it runs what the file says."""
    if not compression:
        return pickle.loads(user_path(path).read_bytes())
    with zipfile.ZipFile(user_path(path)) as archive:
        return pickle.loads(archive.read("data"))
