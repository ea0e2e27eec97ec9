"""Gives gym's spaces their old seeding, a `shape` that can be set, and a `contains` that ignores the type of float."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.runtime.gym import IS_OLD_GYM, gym, spaces

__all__ = ["install"]


def install() -> None:
    if not IS_OLD_GYM:
        for kind in (spaces.Box, spaces.Discrete):
            kind._generator, kind.seed, kind.np_random = None, _seed, seeding.Box.np_random
        spaces.Discrete.sample = lambda space: space.start + space.np_random.randint(space.n)
        _allow_empty(spaces.Discrete)
        spaces.Box.contains = _box_contains
        for kind in (gym.Space, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary):
            kind.shape = property(lambda space: vars(space).get("_shape"), _set_shape)
    # Scripts ask `type(space) == Box`, so our tasks now make gym's own classes.
    vars(seeding).update(Box=spaces.Box, Discrete=spaces.Discrete)


def _allow_empty(discrete: Any) -> None:
    """Multi-agent envs give a silent agent `Discrete(0)`."""
    usual = discrete.__init__

    def initialise(space: Any, n: int, *args: Any, **kwargs: Any) -> None:
        usual(space, n or 1, *args, **kwargs)
        space.n = int(n)

    discrete.__init__ = initialise


def _seed(space: Any, seed: Any = None) -> list[int]:
    if isinstance(seed, np.random.RandomState):  # gym hands a space's generator on to a batch of it
        space.np_random = seed
        return []
    space.np_random, seed = seeding.np_random(seed)
    return [seed]


def _box_contains(box: Any, x: Any) -> bool:
    return np.shape(x) == box.shape and bool(np.all(box.low <= x) and np.all(x <= box.high))


def _set_shape(space: Any, shape: Any) -> None:
    space._shape = shape
