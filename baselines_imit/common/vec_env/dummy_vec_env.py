from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.vec_env.vec_env import VecEnv, VecStep
from baselines_imit.core.env_api import snapshot_of, with_old_api
from baselines_imit.core.gym import Env


class DummyVecEnv(VecEnv):
    """Steps its envs one after another in this process. Rewards are float32; observations take the space's dtype."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        self.envs = [with_old_api(make()) for make in env_fns]
        first = self.envs[0]
        super().__init__(len(self.envs), first.observation_space, first.action_space)
        self.spec = getattr(first, "spec", None)
        self._dtype = self.observation_space.dtype
        self._action_rank = len(self.action_space.shape or ())

    def reset(self) -> np.ndarray:
        return np.array([env.reset() for env in self.envs], self._dtype)

    def step_async(self, actions: Any) -> None:
        actions = np.asarray(actions)
        if self.num_envs == 1 and actions.ndim == self._action_rank:
            actions = actions[None]
        if len(actions) != self.num_envs:
            raise ValueError(f"{len(actions)} actions were given to {self.num_envs} envs")
        self._actions = actions

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = [], [], [], []
        for index, env in enumerate(self.envs):
            obs, reward, done, info = env.step(self._actions[index])
            if done:
                info = {**info, "terminal_observation": np.array(obs, self._dtype)}
                obs = env.reset()
            observations.append(obs)
            rewards.append(reward)
            dones.append(done)
            infos.append(info)
        return np.array(observations, self._dtype), np.array(rewards, np.float32), np.array(dones, bool), infos

    def render(self, mode: str = "human") -> Any:
        """Renders the first env."""
        return self.envs[0].render(mode)

    def close_extras(self) -> None:
        for env in self.envs:
            env.close()

    def snapshot(self) -> Any:
        snapshots = [snapshot_of(env) for env in self.envs]
        return None if any(snapshot is None for snapshot in snapshots) else snapshots

    def restore(self, snapshot: Any) -> None:
        for env, part in zip(self.envs, snapshot):
            env.restore(part)
