"""Several envs stepped together."""

from __future__ import annotations

import contextlib
import copy
import os
import pickle
import warnings
from abc import ABC, abstractmethod
from typing import Any, Callable, Dict, Iterator, List, Sequence, Tuple, Union

import cloudpickle
import numpy as np

from baselines_imit.runtime.env_api import is_vector_env, snapshot_of
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.gym import Env, Space, to_gym_space
from baselines_imit.runtime.spaces import over_parts, stack
from baselines_imit.storage.video import tile_images

VecStep = Tuple[Any, np.ndarray, np.ndarray, List[Dict[str, Any]]]
Indices = Union[None, int, Sequence[int]]


class AlreadySteppingError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("A step is under way. Call step_wait() first.")


class NotSteppingError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("No step is under way. Call step_async() first.")


class CloudpickleWrapper:
    """Lets `x` be pickled even if it is a lambda or a closure."""

    def __init__(self, x: Any) -> None:
        self.x = x

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(self.x)

    def __setstate__(self, data: bytes) -> None:
        self.x = pickle.loads(data)


@contextlib.contextmanager
def clear_mpi_env_vars() -> Iterator[None]:
    """A child that inherited the launcher's variables would take itself for a rank, and hang or abort."""
    held = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(("OMPI_", "PMI_", "PMIX_"))}
    try:
        yield
    finally:
        os.environ.update(held)


class VecEnv(ABC):
    """`step` gives (obs, rewards, dones, infos), each with one entry for each env.

    An env whose episode ends resets itself and returns the new episode's first observation. The last one of the old
    episode is `info['terminal_observation']`, and `info['TimeLimit.truncated']` is true if only time ran out.
    """

    closed = False
    spec: Any = None
    metadata: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs = num_envs
        self.observation_space = to_gym_space(observation_space)
        self.action_space = to_gym_space(action_space)

    @abstractmethod
    def reset(self) -> Any: ...

    @abstractmethod
    def step_async(self, actions: Any) -> None: ...

    @abstractmethod
    def step_wait(self) -> VecStep: ...

    def step(self, actions: Any) -> VecStep:
        self.step_async(actions)
        return self.step_wait()

    def apply(self, function: Callable[[Env], Any], indices: Indices = None) -> list[Any]:
        """`function(env)` for the envs at `indices`, or for all, wherever they run."""
        raise NotImplementedError(f"{type(self).__name__} gives no access to its envs")

    def _indices(self, indices: Indices) -> list[int]:
        return np.atleast_1d(np.arange(self.num_envs)[slice(None) if indices is None else np.array(indices)]).tolist()

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        return self.apply(lambda env: getattr(env, method_name)(*args, **kwargs), indices)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return self.apply(lambda env: getattr(env, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        """Sets it on the innermost layer of each env that has it, so that wrappers do not hide it from the env."""
        self.apply(lambda env: setattr(_owner(env, attr_name), attr_name, value), indices)

    def seed(self, seed: int | None = None) -> list[Any]:
        """Env i gets `seed + i`."""
        seeds = [None if seed is None else seed + index for index in range(self.num_envs)]
        try:
            return [self.env_method("seed", own, indices=index)[0] for index, own in enumerate(seeds)]
        except NotImplementedError:
            warnings.warn(f"{type(self).__name__} has no seed method, so the seed does not reach it.", stacklevel=2)
            return []

    def get_images(self) -> list[np.ndarray]:
        return self.env_method("render", "rgb_array")

    def render(self, mode: str = "human") -> Any:
        """'human' shows the first env; 'rgb_array' tiles the images of all."""
        return tile_images(self.get_images()) if mode == "rgb_array" else self.env_method("render", mode, indices=0)[0]

    def close(self) -> None:
        if not self.closed:
            self.close_extras()
            self.closed = True

    def close_extras(self) -> None:  # noqa: B027
        """Frees what a subclass holds."""

    def snapshot(self) -> Any:
        """What `restore` needs to resume from this very step. None if the envs cannot tell."""
        try:
            snapshots = self.apply(snapshot_of)
        except NotImplementedError:
            return None
        return None if any(snapshot is None for snapshot in snapshots) else snapshots

    def restore(self, snapshot: Any) -> None:
        for index, part in enumerate(snapshot):
            self.env_method("restore", part, indices=index)

    @property
    def unwrapped(self) -> VecEnv:
        return self


def _owner(env: Env, name: str) -> Env:
    return next((layer for layer in reversed(layers(env)) if hasattr(layer, name)), env)


def as_vec_env(env: Env) -> VecEnv:
    """A VecEnv of this package, baselines or stable-baselines as it is; any other env or vector env adapted."""
    from baselines_imit.common.vec_env import dummy_vec_env, gym_vec_env  # which import this module

    if isinstance(env, VecEnv):
        return env
    if not is_vector_env(env):
        return dummy_vec_env.DummyVecEnv([lambda: env])
    return gym_vec_env.adapt(env) if hasattr(env, "single_action_space") else env


class VecEnvWrapper(VecEnv):
    """Passes on to `venv` whatever it does not define, public attributes included.

    `stateful` names the attributes that a snapshot keeps. None means that they are not known, so none is taken.
    """

    stateful: tuple[str, ...] | None = None

    def __init__(self, venv: VecEnv, observation_space: Space = None, action_space: Space = None) -> None:
        self.venv = venv = as_vec_env(venv)
        self.spec, self.metadata = getattr(venv, "spec", None), getattr(venv, "metadata", {})
        super().__init__(
            venv.num_envs,
            venv.observation_space if observation_space is None else observation_space,
            venv.action_space if action_space is None else action_space,
        )

    def step_async(self, actions: Any) -> None:
        self.venv.step_async(actions)

    def apply(self, function: Callable[[Env], Any], indices: Indices = None) -> list[Any]:
        return self.venv.apply(function, indices)

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return self.venv.get_attr(attr_name, indices)

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        self.venv.set_attr(attr_name, value, indices)

    def seed(self, seed: int | None = None) -> list[Any]:
        return self.venv.seed(seed)

    def get_images(self) -> list[np.ndarray]:
        return self.venv.get_images()

    def render(self, mode: str = "human") -> Any:
        return self.venv.render(mode)

    def snapshot(self) -> Any:
        inner = None if self.stateful is None else snapshot_of(self.venv)
        if inner is None:
            return None
        return {"venv": inner, **{name: _copied(getattr(self, name)) for name in self.stateful or ()}}

    def restore(self, snapshot: Any) -> None:
        self.venv.restore(snapshot["venv"])
        for name in self.stateful or ():
            setattr(self, name, _copied(snapshot[name]))

    def close_extras(self) -> None:
        self.venv.close()

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "venv":
            raise AttributeError(name)
        return getattr(self.venv, name)


def _copied(value: Any) -> Any:
    """An array, or the dict or sequence of arrays that a Dict or Tuple space gives."""
    return copy.deepcopy(value) if isinstance(value, (dict, tuple, list)) else np.array(value)


class VecEnvObservationWrapper(VecEnvWrapper):
    """Applies `process` to every batch of observations."""

    @abstractmethod
    def process(self, obs: Any) -> Any: ...

    def reset(self) -> Any:
        return self.process(self.venv.reset())

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        for info in infos:
            if "terminal_observation" in info:
                last = self.process(stack(self.venv.observation_space, [info["terminal_observation"]]))
                info["terminal_observation"] = over_parts(lambda _, batch: batch[0], self.observation_space, last)
        return self.process(obs), rewards, dones, infos
