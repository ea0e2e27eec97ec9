"""Notices when the envs that a learner is in the middle of are used for something else, such as an evaluation."""

from __future__ import annotations

import weakref
import zlib
from typing import Any

import numpy as np

from baselines_imit.runtime.gym import Env

__all__ = ["add_user", "are_shared", "attributes_of", "interrupt_users_of"]

MAX_ARRAY_BYTES = 100_000  # a larger array is an env's data, and too slow to compare

_users: weakref.WeakSet[Any] = weakref.WeakSet()


def _innermost(env: Env) -> set[int]:
    """The identities of the envs beneath all wrappers, or that of the VecEnv if they run in other processes."""
    env = getattr(env, "unwrapped", env)
    members = getattr(env, "envs", [env]) if hasattr(env, "step_async") else [env]
    return {id(getattr(member, "unwrapped", member)) for member in members}


def are_shared(first: Env, second: Env) -> bool:
    """Whether stepping one env or VecEnv moves the other."""
    return bool(_innermost(first) & _innermost(second))


def add_user(user: Any) -> None:
    """For as long as `user` lives, its `interrupt()` is called whenever something else is to step its `venv`."""
    _users.add(user)


def interrupt_users_of(env: Env, other_than: Any = None) -> None:
    for user in list(_users):
        if user is not other_than and are_shared(user.venv, env):
            user.interrupt()


def attributes_of(venv: Env) -> dict[tuple[int, int, str], Any]:
    """A digest of each number and array in the envs and their wrappers, by (env, depth, name).

    A script's own loop over an env announces itself to nobody, and shows only in these.
    """
    try:
        by_env = venv.apply(_attributes)
    except (AttributeError, NotImplementedError):  # a VecEnv that gives no access to its envs
        return {}
    return {(index, depth, name): it for index, found in enumerate(by_env) for (depth, name), it in found.items()}


def _attributes(env: Env, depth: int = 0) -> dict[tuple[int, str], Any]:
    found: dict[tuple[int, str], Any] = {}
    for name, value in getattr(env, "__dict__", {}).items():
        if isinstance(value, (int, float, np.number)):
            found[depth, name] = repr(value)
        elif isinstance(value, np.ndarray) and value.nbytes <= MAX_ARRAY_BYTES:
            found[depth, name] = zlib.crc32(value.tobytes())
        elif name == "env":
            found.update(_attributes(value, depth + 1))
    return found
