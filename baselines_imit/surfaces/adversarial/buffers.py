"""The released path of the discriminator's replay buffer and of the wrappers that keep steps."""

from baselines_imit.engine.discriminator.buffers import ReplayBuffer
from baselines_imit.engine.discriminator.wrappers import BufferingWrapper, SeesTransitions

__all__ = ["BufferingWrapper", "ReplayBuffer", "SeesTransitions"]
