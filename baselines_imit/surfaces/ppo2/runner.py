"""baselines' rollout loop, for forks that train a `Model` themselves. `--alg=ppo2` uses engine/collector.py."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.common.runners import AbstractEnvRunner
from baselines_imit.engine.advantages import gae
from baselines_imit.runtime.gym import Env

__all__ = ["Runner", "sf01"]


def sf01(arr: np.ndarray) -> np.ndarray:
    """[T, envs, ...] as [envs * T, ...], env by env."""
    return np.concatenate(np.swapaxes(arr, 0, 1))


def by_position(method: Callable[..., Any]) -> Callable[..., Any]:
    """A runner gives the states and masks as S and M. The policy classes of 2018 had other names for them."""
    return lambda ob, S=None, M=None: method(ob, S, M)


class Runner(AbstractEnvRunner):
    def __init__(self, *, env: Env, model: Any, nsteps: int, gamma: float, lam: float) -> None:
        super().__init__(env=env, model=model, nsteps=nsteps)
        self.gamma, self.lam = gamma, lam

    def run(self) -> tuple[Any, ...]:
        """(obs, returns, masks, actions, values, neglogpacs, the first states, the ended episodes' infos).

        The arrays are [envs * nsteps, ...]. A mask is true where an episode starts.
        """
        first_states, steps, episodes = self.states, [], []
        for _ in range(self.nsteps):
            obs, starts = self.obs.copy(), self.dones
            actions, values, self.states, neglogpacs = self.model.step(obs, S=self.states, M=starts)
            self.obs[:], rewards, self.dones, infos = self.env.step(actions)
            steps.append([obs, *map(np.array, (starts, actions, values, neglogpacs, rewards, self.dones))])
            episodes += [info["episode"] for info in infos if "episode" in info]
        obs, starts, actions, values, neglogpacs, rewards, ends = map(np.array, zip(*steps))
        next_values = np.vstack([values[1:], self.model.value(self.obs, S=self.states, M=self.dones)])
        ends = ends.astype(bool)
        advantages = gae(rewards, values, next_values, ends, np.zeros_like(ends), self.gamma, self.lam)
        returns = (advantages + values).astype(np.float32)
        return (*map(sf01, (obs, returns, starts, actions, values, neglogpacs)), first_states, episodes)
