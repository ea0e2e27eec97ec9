"""What `gym.envs.registration` has lost: a registry of one's own, and serving an env's `_step` as its `step`."""

from __future__ import annotations

import importlib
from typing import Any

from baselines_imit.common.wrappers import TimeLimit
from baselines_imit.runtime.errors import did_you_mean
from baselines_imit.runtime.gym import Env, gym

__all__ = ["EnvRegistry", "patch_deprecated_methods"]


class EnvRegistry:
    """Apart from `gym.envs.registry`, and empty at first."""

    def __init__(self) -> None:
        self.env_specs: dict[str, Any] = {}

    def register(self, id: str, **kwargs: Any) -> None:
        if id in self.env_specs:
            raise gym.error.Error(f"{id} is already in this registry. Give your env another id.")
        kwargs["kwargs"] = kwargs.get("kwargs") or {}
        self.env_specs[id] = gym.envs.registration.EnvSpec(id, **kwargs)

    def all(self) -> list[Any]:
        return list(self.env_specs.values())

    def spec(self, path: str) -> Any:
        if path not in self.env_specs:
            raise gym.error.UnregisteredEnv(f"{path} is not in this registry.{did_you_mean(path, self.env_specs)}")
        return self.env_specs[path]

    def make(self, path: str, **kwargs: Any) -> Env:
        spec = self.spec(path)
        kind = spec.entry_point
        if isinstance(kind, str):
            module, _, name = kind.partition(":")
            kind = getattr(importlib.import_module(module), name)
        env = kind(**{**spec.kwargs, **kwargs})
        env.unwrapped.spec = spec
        return env if spec.max_episode_steps is None else TimeLimit(env, spec.max_episode_steps)


def patch_deprecated_methods(env: Env) -> None:
    for name in ("step", "reset", "seed", "render", "close"):
        if hasattr(env, f"_{name}"):
            setattr(env, name, getattr(env, f"_{name}"))
