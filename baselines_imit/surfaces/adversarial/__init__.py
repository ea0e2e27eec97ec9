"""Adversarial imitation, with the names of the imitation library."""

from baselines_imit.engine.discriminator.buffers import ReplayBuffer
from baselines_imit.engine.discriminator.reward_file import load_reward
from baselines_imit.engine.discriminator.wrappers import BufferingWrapper, RewardVecEnvWrapper
from baselines_imit.objects.adversarial import AIRL, GAIL, AdversarialTrainer, DiscrimNetAIRL, DiscrimNetGAIL
from baselines_imit.runtime.redirects import serve_moved_modules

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
__getattr__ = serve_moved_modules(__name__)
