"""The base of forks' own rollout loops."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from baselines_imit.runtime.gym import Env

__all__ = ["AbstractEnvRunner"]


class AbstractEnvRunner(ABC):
    """Resets `env`, and keeps the latest `obs` [nenv, ...], `dones` and recurrent `states` between calls of `run`."""

    def __init__(self, *, env: Env, model: Any, nsteps: int) -> None:
        self.env, self.model, self.nsteps = env, model, nsteps
        self.nenv = getattr(env, "num_envs", 1)
        space = env.observation_space
        self.batch_ob_shape = (self.nenv * nsteps, *space.shape)
        self.obs = np.zeros((self.nenv, *space.shape), space.dtype)
        self.obs[:] = env.reset()
        self.states = model.initial_state
        self.dones: Any = [False] * self.nenv

    @abstractmethod
    def run(self) -> Any: ...
