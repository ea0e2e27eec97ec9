"""The env API used throughout, which is gym's old one, and the adapter from the newer ones.

`seed(s)`; `reset()` gives an observation; `step(action)` gives (obs, reward, done, info), with
`info['TimeLimit.truncated']` true when only time ran out. Envs that can be resumed add `snapshot` and `restore`.
"""

from __future__ import annotations

import inspect
import os
from typing import Any, Dict, Tuple

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_layers import Seeder, layers
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env, Space, gym, switch_off_checker, to_gym_space
from baselines_imit.runtime.imports import missing_extra, quietly
from baselines_imit.runtime.mujoco import offscreen_backend, offscreen_context
from baselines_imit.runtime.tasks import TaskSpec

Step = Tuple[np.ndarray, float, bool, Dict[str, Any]]


def snapshot_of(env: Env) -> Any:
    """None unless the env itself takes snapshots: a foreign wrapper only forwards the name, and may have state."""
    return env.snapshot() if hasattr(type(env), "snapshot") else None


def env_id_of(env: Env) -> str | None:
    return getattr(getattr(env, "spec", None), "id", None)


def env_kwargs_of(env: Env) -> dict[str, Any]:
    """The keywords that `envs.make` was given."""
    spec = getattr(env, "spec", None)
    return spec.kwargs if isinstance(spec, TaskSpec) else {}


def is_vector_env(env: Env) -> bool:
    """Whether it steps several envs at once: a VecEnv, or a vector env of gym or gymnasium."""
    return hasattr(env, "step_async") or (hasattr(env, "num_envs") and hasattr(env, "single_action_space"))


class NativeEnv(gym.Env):
    """An env that is known to have the old API, and so needs no adapter."""


class Wrapper(gym.Wrapper):
    """A wrapper with the old API on every version of gym. `stateful` names the attributes that a snapshot keeps."""

    stateful: tuple[str, ...] = ()

    def __init__(self, env: Env) -> None:
        super().__init__(with_old_api(env))

    def seed(self, seed: int | None = None) -> Any:
        return self.env.seed(seed)

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        return self.env.step(action)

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
    """The one adapter: gives an env of any generation the old API and gym's spaces, and checks what it returns.

    A reward of None counts as 0, and is marked by `info['no_reward']`.
    """

    checks_shapes = True

    def __init__(self, env: Env) -> None:
        if is_vector_env(env):
            raise UserError(
                f"A single env is needed here, but a {type(env).__name__} holds several. Give it to the learner or to "
                "a VecEnv wrapper such as VecMonitor as it is, or wrap each of its envs."
            )
        if isinstance(env, type) or not hasattr(env, "reset"):
            raise UserError(f"An env is needed here, not {env!r}. Make one with baselines_imit.envs.make.")
        missing = [name for name in ("observation_space", "action_space") if getattr(env, name, None) is None]
        if missing:
            raise UserError(f"The env {type(env).__name__} has no {missing[0]}. Set it in the env's constructor.")
        self.env = env
        self.observation_space = to_gym_space(env.observation_space)
        self.action_space = to_gym_space(env.action_space)
        self.spec = getattr(env, "spec", None)
        self.metadata = getattr(env, "metadata", None) or {}
        for layer in layers(env):
            switch_off_checker(layer)
        self._seeder = Seeder(env, left_alone=self.action_space)
        self._reset_kwargs: dict[str, Any] = {}
        self._steps = 0

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._reset_kwargs = self._seeder.seed(None if seed is None else int(seed))
        return [seed]

    def reset(self, **kwargs: Any) -> np.ndarray:
        result = self.env.reset(**{**self._reset_kwargs, **kwargs})
        self._reset_kwargs = {}
        obs = result[0] if self._comes_with_info(result) else result
        if self.checks_shapes:
            self._checked(obs)
        spaces.over_parts(self._check_not_scaled, self.observation_space, obs)
        return obs

    def _comes_with_info(self, result: Any) -> bool:
        """Whether `reset` gave (observation, info). An observation of a Tuple space may look like that too."""
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            return False
        if result[1] is not None and not isinstance(result[1], dict):
            return False
        if spaces.kind(self.observation_space) != "Tuple":
            return True
        try:
            self._checked(result)
        except TrainingError:
            return True
        return not result[1]

    def step(self, action: Any) -> Step:
        self._steps += 1
        result = self.env.step(action)
        if not isinstance(result, (tuple, list)) or len(result) not in (4, 5):
            raise self._fault("neither four nor five values")
        obs, reward, terminated = result[:3]
        truncated, info = len(result) == 5 and result[3], result[-1] or {}
        if truncated:
            info = {**info, "TimeLimit.truncated": not terminated}
        if reward is None:
            reward, info = 0.0, {**info, "no_reward": True}
        if not isinstance(reward, float):
            if np.size(reward) != 1:
                raise self._fault(f"a reward of shape {np.shape(reward)}, not one number")
            reward = float(np.asarray(reward).item())
        return self._checked(obs) if self.checks_shapes else obs, reward, bool(terminated or truncated), info

    def _checked(self, obs: Any) -> Any:
        try:
            spaces.over_parts(_check_shape, self.observation_space, obs)
        except (ValueError, LookupError, TypeError) as error:
            declared = spaces.summary(self.observation_space)
            raise self._fault(f"an observation that does not fit its space {declared} ({error!r})") from None
        return obs

    def _check_not_scaled(self, space: Space, value: Any) -> None:
        """A VecEnv stores observations in their space's dtype, which would make these all zero."""
        if not spaces.is_box(space) or space.dtype != np.uint8:
            return
        values = np.asarray(value)
        if values.dtype.kind == "f" and np.all(np.abs(values) <= 1) and np.any(values % 1):
            raise self._fault("an observation of fractions below 1, although its space has the dtype uint8")

    def _fault(self, what: str) -> TrainingError:
        name = env_id_of(self) or type(self.unwrapped).__name__
        return TrainingError(f"The env {name} returned {what}, at step {self._steps}. Mend the env.")

    def render(self, mode: str = "human", **kwargs: Any) -> Any:
        return render_any(self.env, mode, **kwargs)

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def snapshot(self) -> Any:
        return snapshot_of(self.env)

    @property
    def unwrapped(self) -> Env:
        return getattr(self.env, "unwrapped", self.env)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        owner = next((layer for layer in layers(self.env) if hasattr(layer, name)), self.unwrapped)
        return getattr(owner, name)


def _check_shape(space: Space, value: Any) -> None:
    if space.shape is not None and np.shape(value) != space.shape:
        raise ValueError(f"its shape is {np.shape(value)}")


def with_old_api(env: Env) -> Env:
    """`env` itself if it is one of this package's; otherwise adapted."""
    return env if isinstance(env, (NativeEnv, Wrapper, OldApi)) else OldApi(env)


def render_any(env: Env, mode: str, **kwargs: Any) -> Any:
    """Renders an env that takes the mode as an argument, as gym's did, or as its attribute `render_mode`."""
    inner: Any = getattr(env, "unwrapped", env)
    if hasattr(inner, "mujoco_renderer") and mode != "human":
        offscreen_context()
        os.environ.setdefault("MUJOCO_GL", offscreen_backend())  # gymnasium reads it
    before = getattr(inner, "render_mode", None)
    try:
        with quietly():
            if inspect.signature(inner.render).parameters:
                return env.render(mode, **kwargs)
            inner.render_mode = mode
            return env.render()
    except UserError:
        raise
    except Exception as error:  # pygame and pyglet fail in many ways
        if "pygame" in str(error) and "install" in str(error):
            raise missing_extra("Drawing this env", "video", error) from None
        raise UserError(
            f"Cannot render {env_id_of(env) or type(inner).__name__} as '{mode}' ({error!r}). The env must support "
            "that mode. A window needs a display, and so do all of gym 0.15's drawings: xvfb-run gives one."
        ) from None
    finally:
        if hasattr(inner, "render_mode"):
            inner.render_mode = before  # or it draws at every step
