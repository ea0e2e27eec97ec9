"""`gym.vector` with the old API, on this project's VecEnvs."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, Callable, Sequence

import numpy as np
from gym.vector import utils

from baselines_imit.common.vec_env import DummyVecEnv, SubprocVecEnv
from baselines_imit.runtime.gym import Env, Space, gym, spaces

# Until gym 0.21 each of these functions had a name for each kind of space. Now each takes every kind.
_BY_KIND: dict[str, Callable[..., Any]] = {
    "batch_space_{}": utils.batch_space,
    "concatenate_{}": lambda items, out, space: utils.concatenate(space, items, out),
    "create_empty_array_{}": utils.create_empty_array,
    "create_{}_shared_memory": utils.create_shared_memory,
    "read_{}_from_shared_memory": lambda shared_memory, space, n=1: utils.read_from_shared_memory(
        space, shared_memory, n
    ),
    "write_{}_to_shared_memory": lambda index, value, shared_memory, space: utils.write_to_shared_memory(
        space, index, value, shared_memory
    ),
}
_HELPERS: dict[str, Callable[..., Any]] = {
    pattern.format(kind): function
    for pattern, function in _BY_KIND.items()
    for kind in ("base", "tuple", "dict", "custom")
}
for _kind in ("tuple", "dict"):  # which called the value `values`
    _HELPERS[f"write_{_kind}_to_shared_memory"] = lambda index, values, shared_memory, space: (
        utils.write_to_shared_memory(space, index, values, shared_memory)
    )
globals().update(_HELPERS)
__all__ = list(_HELPERS)


class VectorEnv(gym.Env):
    """`observation_space` is that of a batch. An env whose episode ends resets itself."""

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs, self.closed, self.viewer = num_envs, False, None
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = utils.batch_space(observation_space, n=num_envs)
        self.action_space = spaces.Tuple((action_space,) * num_envs)

    def reset_async(self) -> None:
        """For subclasses that can start a reset and come back for it."""

    def reset_wait(self, **kwargs: Any) -> Any:
        raise NotImplementedError

    def reset(self) -> Any:
        self.reset_async()
        return self.reset_wait()

    def step_async(self, actions: Any) -> None:
        raise NotImplementedError

    def step_wait(self, **kwargs: Any) -> Any:
        raise NotImplementedError

    def step(self, actions: Any) -> Any:
        self.step_async(actions)
        return self.step_wait()

    def close_extras(self, **kwargs: Any) -> None:
        """Frees what a subclass holds."""

    def close(self, **kwargs: Any) -> None:
        if not self.closed:
            self.close_extras(**kwargs)
            self.closed = True


class VectorEnvWrapper(VectorEnv):
    def __init__(self, env: VectorEnv) -> None:
        self.env = env

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset_async(self) -> None:
        self.env.reset_async()

    def reset_wait(self, **kwargs: Any) -> Any:
        return self.env.reset_wait(**kwargs)

    def step_async(self, actions: Any) -> None:
        self.env.step_async(actions)

    def step_wait(self, **kwargs: Any) -> Any:
        return self.env.step_wait(**kwargs)

    def seed(self, seeds: Any = None) -> None:
        self.env.seed(seeds)

    def close(self, **kwargs: Any) -> None:
        self.env.close(**kwargs)


class _OnVecEnv(VectorEnv):
    def __init__(self, venv: Any, observation_space: Space, action_space: Space) -> None:
        self._venv = venv
        super().__init__(
            venv.num_envs,
            venv.observation_space if observation_space is None else observation_space,
            venv.action_space if action_space is None else action_space,
        )

    def seed(self, seeds: int | Sequence[int] | None = None) -> None:
        """One for each env, or the first of consecutive ones."""
        if seeds is None or isinstance(seeds, int):
            self._venv.seed(seeds)
            return
        for index, seed in enumerate(seeds):
            self._venv.env_method("seed", seed, indices=index)

    def reset_wait(self, **kwargs: Any) -> Any:
        return self._venv.reset()

    def step_async(self, actions: Any) -> None:
        self._venv.step_async(actions)

    def step_wait(self, **kwargs: Any) -> Any:
        obs, rewards, dones, infos = self._venv.step_wait()
        return obs, np.asarray(rewards, np.float64), dones, infos

    def close_extras(self, **kwargs: Any) -> None:
        self._venv.close()


class SyncVectorEnv(_OnVecEnv):
    """Observations are always copies. It keeps the last step in the attributes that subclasses with a loop use."""

    def __init__(
        self, env_fns: Sequence[Any], observation_space: Space = None, action_space: Space = None, copy: bool = True
    ) -> None:
        super().__init__(DummyVecEnv(env_fns), observation_space, action_space)
        self.env_fns, self.envs, self.copy = env_fns, self._venv.envs, copy
        self.observations = utils.create_empty_array(self.single_observation_space, self.num_envs)
        self._actions, self._rewards, self._dones = None, np.zeros(self.num_envs), np.zeros(self.num_envs, bool)

    def reset_wait(self, **kwargs: Any) -> Any:
        self._dones[:] = False
        observations = super().reset_wait()
        self.observations = deepcopy(observations)
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self, **kwargs: Any) -> Any:
        super().step_async(self._actions)
        observations, rewards, dones, infos = super().step_wait()
        self.observations, self._rewards[:], self._dones[:] = deepcopy(observations), rewards, dones
        return observations, rewards, dones, infos


class AsyncVectorEnv(_OnVecEnv):
    """Each env has a process. `shared_memory`, `copy` and `daemon` change no result, and are not used."""

    def __init__(
        self,
        env_fns: Sequence[Any],
        observation_space: Space = None,
        action_space: Space = None,
        shared_memory: bool = True,
        copy: bool = True,
        context: str | None = None,
        daemon: bool = True,
    ) -> None:
        super().__init__(SubprocVecEnv(env_fns, context=context or "fork"), observation_space, action_space)


def make(id: str, num_envs: int = 1, asynchronous: bool = True, wrappers: Any = None, **kwargs: Any) -> VectorEnv:
    def make_one() -> Env:
        env = gym.make(id, **kwargs)
        for wrapper in [wrappers] if callable(wrappers) else wrappers or []:
            env = wrapper(env)
        return env

    return (AsyncVectorEnv if asynchronous else SyncVectorEnv)([make_one] * num_envs)


def replace_those_of_gym() -> None:
    package = gym.vector
    package.VectorEnv = package.vector_env.VectorEnv = VectorEnv
    package.VectorEnvWrapper = package.vector_env.VectorEnvWrapper = VectorEnvWrapper
    package.SyncVectorEnv = package.sync_vector_env.SyncVectorEnv = SyncVectorEnv
    package.AsyncVectorEnv = package.async_vector_env.AsyncVectorEnv = AsyncVectorEnv
    package.make = make
    for module, name, old in [
        (utils.numpy_utils, "concatenate", "concatenate_{}"),
        (utils.shared_memory, "read_from_shared_memory", "read_{}_from_shared_memory"),
        (utils.shared_memory, "write_to_shared_memory", "write_{}_to_shared_memory"),
    ]:
        setattr(utils, name, _in_either_order(getattr(module, name), _BY_KIND[old]))


def _in_either_order(new: Callable[..., Any], old: Callable[..., Any]) -> Callable[..., Any]:
    """gym 0.22 moved the space to the front of these functions' arguments."""
    return lambda *args, **kwargs: (new if args and isinstance(args[0], gym.Space) else old)(*args, **kwargs)
