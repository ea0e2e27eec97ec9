"""The env API used throughout, which is gym's old one, and the adapter from the newer ones.

`seed(s)`; `reset()` gives an observation; `step(action)` gives (obs, reward, done, info), with
`info['TimeLimit.truncated']` true when only time ran out. Envs that can be resumed add `snapshot` and `restore`.
"""

from __future__ import annotations

import inspect
from typing import Any, Dict, Tuple

import numpy as np

from baselines_imit.core.gym import IS_OLD_GYM, Env, gym, to_gym_space

Step = Tuple[np.ndarray, float, bool, Dict[str, Any]]


def snapshot_of(env: Env) -> Any:
    """None unless the env itself takes snapshots: a foreign wrapper only forwards the name, and may have state."""
    return env.snapshot() if hasattr(type(env), "snapshot") else None


def env_id_of(env: Env) -> str | None:
    return getattr(getattr(env, "spec", None), "id", None)


class Wrapper(gym.Wrapper):
    """A wrapper with the old API on every version of gym. `stateful` names the attributes that a snapshot keeps."""

    stateful: tuple[str, ...] = ()

    def __init__(self, env: Env) -> None:
        super().__init__(with_old_api(env))

    def seed(self, seed: int | None = None) -> Any:
        return self.env.seed(seed)

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return self.env.render(mode, **kwargs)

    def snapshot(self) -> Any:
        inner = snapshot_of(self.env)
        return None if inner is None else {"env": inner, **{name: getattr(self, name) for name in self.stateful}}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.env.restore(snapshot["env"])
        for name in self.stateful:
            setattr(self, name, snapshot[name])


class OldApi(gym.Env):
    """Gives the old API to an env of any generation, and gym's spaces to one of gymnasium's."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.observation_space = to_gym_space(env.observation_space)
        self.action_space = to_gym_space(env.action_space)
        self.spec = getattr(env, "spec", None)
        self._seeds_at_reset = _seeds_at_reset(env)
        self._reset_kwargs: dict[str, Any] = {}

    def seed(self, seed: int | None = None) -> list[int | None]:
        if self._seeds_at_reset:
            self._reset_kwargs = {"seed": seed}
        elif hasattr(self.env, "seed"):
            self.env.seed(seed)
        return [seed]

    def reset(self, **kwargs: Any) -> np.ndarray:
        result = self.env.reset(**{**self._reset_kwargs, **kwargs})
        self._reset_kwargs = {}
        with_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        return result[0] if with_info else result

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        if len(result) == 4:
            return result
        obs, reward, terminated, truncated, info = result
        if truncated:
            info = {**info, "TimeLimit.truncated": not terminated}
        return obs, reward, bool(terminated or truncated), info

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return self.env.render() if self._seeds_at_reset else self.env.render(mode, **kwargs)

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    @property
    def unwrapped(self) -> Env:
        return getattr(self.env, "unwrapped", self.env)


def _seeds_at_reset(env: Env) -> bool:
    if isinstance(env, (Wrapper, OldApi)):
        return False
    innermost: Any = getattr(env, "unwrapped", env)
    return "seed" in inspect.signature(innermost.reset).parameters


def with_old_api(env: Env) -> Env:
    """`env` itself if it is known to have the old API; otherwise adapted."""
    known = isinstance(env, (Wrapper, OldApi)) or (
        isinstance(env, gym.Env) and (IS_OLD_GYM or hasattr(env, "seed")) and not _seeds_at_reset(env)
    )
    return env if known else OldApi(env)
