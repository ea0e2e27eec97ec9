"""The small helpers of `gym.utils` and `gym.configuration`."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import itertools
import os
import secrets
import sys
import weakref
from pathlib import Path
from typing import IO, Any, Iterator, NoReturn

import numpy as np

from baselines_imit.envs.seeding import np_random
from baselines_imit.runtime.gym import gym

SEEDING = ("RandomNumberGenerator", "_int_list_from_bigint", "create_seed", "hash_seed", "np_random")
__all__ = [
    "Closer",
    "ReraisedException",
    "atomic_write",
    "create_seed",
    "deprecated_warn_once",
    "full_class_name",
    "hash_seed",
    "json_encode_np",
    "logger_setup",
    "np_random",
    "reraise",
    "reraise_impl",
    "undo_logger_setup",
]

RandomNumberGenerator = np.random.RandomState


def create_seed(a: int | str | None = None, max_bytes: int = 8) -> int:
    """A seed of at most `max_bytes` bytes from a number or a text, or else a fresh one."""
    if a is None:
        return secrets.randbits(8 * max_bytes)
    if isinstance(a, str):
        text = a.encode()
        return int.from_bytes((text + hashlib.sha512(text).digest())[:max_bytes], "little")
    return int(a) % 2 ** (8 * max_bytes)


def hash_seed(seed: int | None = None, max_bytes: int = 8) -> int:
    """The first `max_bytes` bytes of the SHA-512 of the seed's digits."""
    digits = str(create_seed(max_bytes=max_bytes) if seed is None else seed)
    return int.from_bytes(hashlib.sha512(digits.encode()).digest()[:max_bytes], "little")


def _int_list_from_bigint(bigint: int) -> list[int]:
    """Its 32-bit words, the lowest first."""
    return [bigint >> shift & 0xFFFFFFFF for shift in range(0, max(bigint.bit_length(), 1), 32)]


def logger_setup(_: Any = None) -> None:
    """Shows gym's own notes."""
    gym.logger.set_level(gym.logger.INFO)


def undo_logger_setup() -> None:
    """Shows only gym's warnings and errors."""
    gym.logger.set_level(gym.logger.WARN)


@functools.lru_cache(maxsize=None)
def deprecated_warn_once(text: str) -> None:
    gym.logger.warn(text)


def json_encode_np(obj: Any) -> Any:
    """For the `default` of `json.dump`."""
    return obj.tolist() if isinstance(obj, (np.ndarray, np.generic)) else obj


@contextlib.contextmanager
def atomic_write(filepath: str, binary: bool = False, fsync: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `filepath` only once it is whole."""
    partial = Path(f"{filepath}~{secrets.token_hex(4)}")
    try:
        with open(partial, "wb" if binary else "w") as file:
            yield file
            if fsync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(filepath)
    finally:
        if partial.exists():
            partial.unlink()


class Closer:
    """Closes the objects that are still registered with it, by default when Python exits."""

    def __init__(self, atexit_register: bool = True) -> None:
        self.closeables: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._numbers = itertools.count()
        if atexit_register:
            atexit.register(self.close)

    def generate_next_id(self) -> int:
        return next(self._numbers)

    def register(self, closeable: Any) -> int:
        number = self.generate_next_id()
        self.closeables[number] = closeable
        return number

    def unregister(self, id: int) -> None:
        self.closeables.pop(id, None)

    def close(self) -> None:
        for closeable in list(self.closeables.values()):
            closeable.close()


def full_class_name(o: Any) -> str:
    kind = type(o)
    return kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"


class ReraisedException(Exception):
    """Another exception, with advice before and after its message."""

    def __init__(self, old_exc: BaseException, prefix: str | None, suffix: str | None) -> None:
        super().__init__("\n\n".join(filter(None, [prefix, f"{full_class_name(old_exc)}: {old_exc}", suffix])))
        self.old_exc, self.prefix, self.suffix = old_exc, prefix, suffix


def reraise_impl(e: BaseException, traceback: Any) -> NoReturn:
    raise e.with_traceback(traceback) from None


def reraise(prefix: str | None = None, suffix: str | None = None) -> NoReturn:
    """Call it while an exception is being handled."""
    _, error, traceback = sys.exc_info()
    if error is None:
        raise RuntimeError("reraise() is for an except block.")
    reraise_impl(ReraisedException(error, prefix, suffix), traceback)
