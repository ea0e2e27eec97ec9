"""ACER's rollouts, which keep the probabilities of all actions."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.runners import AbstractEnvRunner
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

__all__ = ["Runner"]


class Runner(AbstractEnvRunner):
    def __init__(self, env: Env, model: Any, nsteps: int) -> None:
        if not spaces.is_discrete(env.action_space) or not hasattr(env, "nstack"):
            raise UserError("ACER's Runner needs Discrete actions and a VecFrameStack, which may stack one frame.")
        super().__init__(env=env, model=model, nsteps=nsteps)
        self.nact, self.nbatch, self.nstack = env.action_space.n, self.nenv * nsteps, env.nstack
        self.batch_ob_shape = (self.nenv * (nsteps + 1), *env.observation_space.shape)
        self.nc = self.batch_ob_shape[-1] // self.nstack

    def run(self) -> tuple[np.ndarray, ...]:
        """(frames, obs, actions, rewards, probabilities, dones, masks), each [envs, steps, ...].

        `obs` and `masks`, which are true where an episode starts, have a step more. There are nsteps + nstack frames.
        """
        frames, observations, starts, steps = np.split(self.obs, self.nstack, -1), [self.obs], [self.dones], []
        for _ in range(self.nsteps):
            actions, probabilities, self.states = self.model._step(self.obs, S=self.states, M=self.dones)
            self.obs, rewards, self.dones, _ = self.env.step(actions)
            frames.append(self.obs[..., -self.nc :])
            observations.append(self.obs)
            starts.append(self.dones)
            steps.append((actions, np.float32(rewards), probabilities))
        masks = np.stack(starts, 1).astype(bool)
        columns = (np.stack(column, 1) for column in (frames, observations, *zip(*steps)))
        return (*columns, masks[:, 1:], masks)
