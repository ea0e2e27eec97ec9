"""`gym.spaces.prng`: until gym 0.10, all spaces drew from one generator, whose seed was 0.

Here, from its import on, each space that is not given a seed takes one from that generator.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from baselines_imit.runtime.gym import gym, spaces

__all__ = ["np_random", "seed"]

np_random = np.random.RandomState(0)
_followers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def seed(seed: int | None = None) -> None:
    np_random.seed(seed)
    for space in list(_followers.values()):
        space.seed()


def _follow(kind: Any) -> None:
    own_seed = kind.seed

    def seed_space(space: Any, seed: int | None = None) -> Any:
        _followers.pop(id(space), None)
        if seed is None:
            _followers[id(space)] = space
            seed = int(np_random.randint(2**31))
        return own_seed(space, seed)

    kind.seed = seed_space


for _kind in (gym.Space, spaces.Box, spaces.Discrete):
    if "seed" in vars(_kind):
        _follow(_kind)
