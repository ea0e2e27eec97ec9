from __future__ import annotations

from typing import Any, Callable, Iterable, Sequence

import numpy as np

from baselines_imit.common.vec_env.vec_env import Indices, VecEnv, VecStep
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import with_old_api
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space


class FinalInfo(dict):
    """The info of an episode's last step. Scripts compare infos with ==, which a dict that holds an array refuses."""

    def __eq__(self, other: object) -> bool:
        return _same(self, other)

    def __ne__(self, other: object) -> bool:
        return not _same(self, other)


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict):
        return isinstance(theirs, dict) and set(ours) == set(theirs) and all(_same(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, tuple):
        return isinstance(theirs, tuple) and len(ours) == len(theirs) and all(map(_same, ours, theirs))
    return np.array_equal(ours, theirs)


def checked_factories(env_fns: Iterable[Callable[[], Env]]) -> list[Callable[[], Env]]:
    factories = list(env_fns) if isinstance(env_fns, Iterable) else []
    if not factories or not all(map(callable, factories)):
        raise UserError("A VecEnv takes a list of functions that each make an env, such as [lambda: envs.make(id)].")
    return factories


def check_same_spaces(pairs: Sequence[tuple[Space, Space]]) -> None:
    """`pairs` holds each env's observation and action space. Their bounds may differ."""
    found = {" and ".join(map(spaces.summary, pair)) for pair in pairs if all(map(spaces.has_known_kinds, pair))}
    if len(found) > 1:
        raise UserError(f"The envs of a VecEnv must have the same spaces, but these have {'; '.join(sorted(found))}.")


class DummyVecEnv(VecEnv):
    """Steps its envs one after another in this process. Rewards are float32; observations take the space's dtype."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        self.envs = [make() for make in checked_factories(env_fns)]
        self._adapted = [with_old_api(env) for env in self.envs]
        stepped = [layers(env)[-1] for env in self.envs if not hasattr(type(env), "can_be_shared")]
        if len(set(map(id, stepped))) < len(stepped):
            raise UserError(
                "One env object was given for several envs of a VecEnv, which would step each other's episodes. "
                "Give functions that each make a new env, such as [lambda: envs.make(id) for _ in range(n)]."
            )
        check_same_spaces([(env.observation_space, env.action_space) for env in self._adapted])
        first = self._adapted[0]
        super().__init__(len(self.envs), first.observation_space, first.action_space)
        self.spec, self.metadata = first.spec, first.metadata
        self._dtype = None if spaces.parts(self.observation_space) else self.observation_space.dtype
        self._action_rank = None if spaces.parts(self.action_space) else len(self.action_space.shape)

    def _stack(self, observations: list[Any]) -> Any:
        if self._dtype is None:
            return spaces.stack(self.observation_space, observations)
        return np.array(observations, self._dtype)

    def reset(self) -> Any:
        return self._stack([env.reset() for env in self._adapted])

    def step_async(self, actions: Any) -> None:
        if self.num_envs == 1 and self._action_rank is not None and np.asarray(actions).ndim == self._action_rank:
            actions = [actions]
        if len(actions) != self.num_envs:
            raise ValueError(f"{len(actions)} actions were given to {self.num_envs} envs")
        self._actions = actions

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = [], [], [], []
        for index, env in enumerate(self._adapted):
            obs, reward, done, info = env.step(self._actions[index])
            if done:
                last = spaces.over_parts(lambda part, value: np.array(value, part.dtype), self.observation_space, obs)
                obs, info = env.reset(), FinalInfo(info, terminal_observation=last)
            observations.append(obs)
            rewards.append(reward)
            dones.append(done)
            infos.append(info)
        return self._stack(observations), np.array(rewards, np.float32), np.array(dones, bool), infos

    def apply(self, function: Callable[[Env], Any], indices: Indices = None) -> list[Any]:
        return [function(self._adapted[index]) for index in self._indices(indices)]

    def close_extras(self) -> None:
        self.env_method("close")
