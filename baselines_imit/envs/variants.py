"""Tasks that a source ran under a standard id, but had changed."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.envs.mujoco import HalfCheetahEnv

__all__ = ["ForwardHalfCheetah"]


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
