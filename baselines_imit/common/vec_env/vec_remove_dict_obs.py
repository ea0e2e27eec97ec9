"""Two ways from structured observations to one array."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvObservationWrapper
from baselines_imit.runtime import spaces


class VecExtractDictObs(VecEnvObservationWrapper):
    stateful = ()

    def __init__(self, venv: VecEnv, key: str) -> None:
        super().__init__(venv, observation_space=venv.observation_space.spaces[key])
        self.key = key

    def process(self, obs: Any) -> Any:
        return obs[self.key]


class VecFlatten(VecEnvObservationWrapper):
    """The parts side by side, with categories one-hot. Learners add it themselves where it is needed."""

    stateful = ()

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv, observation_space=spaces.as_box(venv.observation_space))

    def process(self, obs: Any) -> np.ndarray:
        return spaces.flatten(self.venv.observation_space, obs)
