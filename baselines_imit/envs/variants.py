"""Tasks that a source ran under a standard id, but had changed, or that gym has withdrawn since."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.envs.classic_control import AcrobotEnv
from baselines_imit.envs.mujoco import HalfCheetahEnv

__all__ = ["Acrobot", "ForwardHalfCheetah"]


class Acrobot(AcrobotEnv):
    """Acrobot-v0, which observes its angles in place of their cosines and sines. Give it `max_episode_steps=200`."""

    def __init__(self) -> None:
        super().__init__()
        high = np.array([np.pi, np.pi, *self.observation_space.high[4:]], np.float32)
        self.observation_space = seeding.Box(-high, high, dtype=np.float32)

    def observe(self) -> np.ndarray:
        return self.state


class ForwardHalfCheetah(HalfCheetahEnv):
    """HalfCheetah-v2 of williamd4112/gym (commit dabf2bf), which the COPOS/SIL fork of baselines pins.

    The reward is the forward speed, with no control cost. The observation starts with the forward position, so it has
    18 entries. Give it `max_episode_steps=1000`.
    """

    def observe(self) -> np.ndarray:
        return self.state_vector()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, dict[str, Any]]:
        obs, _, done, info = super().step(action)
        return obs, info["reward_run"], done, info
