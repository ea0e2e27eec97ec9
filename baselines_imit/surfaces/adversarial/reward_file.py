"""The released path of saved rewards and of the wrapper that applies one."""

from baselines_imit.engine.discriminator.reward_file import (
    REWARD_TYPES,
    VERSION,
    LearnedReward,
    RewardFn,
    load_reward,
    read_reward,
    save_reward,
)
from baselines_imit.engine.discriminator.wrappers import RewardVecEnvWrapper

__all__ = [
    "REWARD_TYPES",
    "VERSION",
    "LearnedReward",
    "RewardFn",
    "RewardVecEnvWrapper",
    "load_reward",
    "read_reward",
    "save_reward",
]
