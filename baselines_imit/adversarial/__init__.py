"""Adversarial imitation: the trainers, the discriminators, SVGD, the reward forms and saved rewards."""

from baselines_imit.adversarial.buffers import BufferingWrapper, ReplayBuffer
from baselines_imit.adversarial.objects import AIRL, GAIL, AdversarialTrainer, DiscrimNetAIRL, DiscrimNetGAIL
from baselines_imit.adversarial.reward_file import RewardVecEnvWrapper, load_reward

__all__ = [
    "AIRL",
    "GAIL",
    "AdversarialTrainer",
    "BufferingWrapper",
    "DiscrimNetAIRL",
    "DiscrimNetGAIL",
    "ReplayBuffer",
    "RewardVecEnvWrapper",
    "load_reward",
]
