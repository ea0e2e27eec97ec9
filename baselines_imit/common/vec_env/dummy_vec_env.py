from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.vec_env.vec_env import Indices, VecEnv, VecStep
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import with_old_api
from baselines_imit.runtime.gym import Env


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


class DummyVecEnv(VecEnv):
    """Steps its envs one after another in this process. Rewards are float32; observations take the space's dtype."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        self.envs = [make() for make in env_fns]
        self._adapted = [with_old_api(env) for env in self.envs]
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
