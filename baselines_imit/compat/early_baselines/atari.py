"""`atari_wrappers_deprecated`, the preprocessing of baselines' first DQN, and `cmd_util.make_atari_env`."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.atari_wrappers import (
    ClipRewardEnv,
    EpisodicLifeEnv,
    FireResetEnv,
    FrameStack,
    LazyFrames,
    MaxAndSkipEnv,
    NoopResetEnv,
    ScaledFloatFrame,
)
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.wrappers import ObservationWrapper
from baselines_imit.runtime.gym import Env, spaces
from baselines_imit.runtime.imports import import_extra

__all__ = [
    "ClippedRewardsWrapper",
    "EpisodicLifeEnv",
    "FireResetEnv",
    "FrameStack",
    "LazyFrames",
    "MaxAndSkipEnv",
    "NoopResetEnv",
    "ProcessFrame84",
    "ScaledFloatFrame",
    "make_atari_env",
    "wrap_dqn",
]

ClippedRewardsWrapper = ClipRewardEnv


class ProcessFrame84(ObservationWrapper):
    """Grey levels, shrunk to 110 x 84 pixels, of which the rows from 18 to 101 are kept."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.Box(0, 255, (84, 84, 1), np.uint8)

    def observation(self, obs: np.ndarray) -> np.ndarray:
        return self.process(obs)

    @staticmethod
    def process(frame: np.ndarray) -> np.ndarray:
        cv2 = import_extra("cv2", "atari", "Resizing frames")
        grey = frame.astype(np.float32) @ np.array([0.299, 0.587, 0.114], np.float32)
        return cv2.resize(grey, (84, 110), interpolation=cv2.INTER_AREA)[18:102, :, None].astype(np.uint8)


def wrap_dqn(env: Env) -> Env:
    """For a NoFrameskip game."""
    env = MaxAndSkipEnv(NoopResetEnv(EpisodicLifeEnv(env)))
    env = FireResetEnv(env) if "FIRE" in env.unwrapped.get_action_meanings() else env
    return ClipRewardEnv(FrameStack(ProcessFrame84(env), 4))


def make_atari_env(env_id: str, num_env: int, seed: int, wrapper_kwargs: Any = None, start_index: int = 0) -> Any:
    return make_vec_env(env_id, "atari", num_env, seed, wrapper_kwargs=wrapper_kwargs, start_index=start_index)
