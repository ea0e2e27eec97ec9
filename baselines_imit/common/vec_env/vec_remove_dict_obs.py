"""Two ways from structured observations to one array."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvObservationWrapper
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError


class VecExtractDictObs(VecEnvObservationWrapper):
    stateful = ()

    def __init__(self, venv: VecEnv, key: str) -> None:
        super().__init__(venv)
        parts = dict(spaces.parts(self.observation_space) or [])
        if key not in parts:
            raise UserError(f"The observations, {spaces.summary(self.observation_space)}, have no part {key!r}.")
        self.observation_space, self.key = parts[key], key

    def process(self, obs: Any) -> Any:
        return obs[self.key]


class VecFlatten(VecEnvObservationWrapper):
    """The parts side by side, with categories one-hot. Learners add it themselves where it is needed."""

    stateful = ()

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self.observation_space = spaces.as_vector(self.observation_space)

    def process(self, obs: Any) -> np.ndarray:
        return spaces.flatten(self.venv.observation_space, obs)
