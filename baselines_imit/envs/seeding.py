"""gym's old seeding, so that `env.seed(s)` and `space.seed(s)` give the numbers that they gave in gym 0.15."""

from __future__ import annotations

import hashlib
import secrets
from typing import Any

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces


def hash_seed(seed: int) -> int:
    """The first 8 bytes of the SHA-512 of the seed's digits."""
    return int.from_bytes(hashlib.sha512(str(seed).encode()).digest()[:8], "little")


def np_random(seed: int | None = None) -> tuple[np.random.RandomState, int]:
    """A Mersenne Twister keyed by the seed's hash, and the seed."""
    if seed is not None and not (isinstance(seed, (int, np.integer)) and seed >= 0):
        raise UserError(f"A seed must be a whole number of at least 0, not {seed!r}.")
    seed = secrets.randbits(64) if seed is None else int(seed) % 2**64
    high, low = divmod(hash_seed(seed), 2**32)
    return np.random.RandomState([low, high] if high else [low]), seed


class _OldSeeding:
    _generator: np.random.RandomState | None = None

    def seed(self, seed: int | None = None) -> list[int]:
        self._generator, seed = np_random(seed)
        return [seed]

    @property
    def np_random(self) -> Any:
        if self._generator is None:
            self.seed()
        return self._generator

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        self._generator = generator


class Box(_OldSeeding, spaces.Box):
    pass


class Discrete(_OldSeeding, spaces.Discrete):
    def sample(self) -> int:
        return self.np_random.randint(self.n)
