"""The released names of the settings of adversarial imitation, which have the defaults of BGAIL's `learn`."""

from dataclasses import dataclass

from baselines_imit.algorithms.bc import CloningSettings
from baselines_imit.algorithms.gail import Discriminator
from baselines_imit.engine import adversarial_settings
from baselines_imit.runtime.settings import compose, with_default

__all__ = ["AdversarialSettings", "DiscriminatorSettings"]


@dataclass
class DiscriminatorSettings(Discriminator.Settings):
    num_particles: int = with_default(Discriminator.Settings, "num_particles", 5)
    use_svgd: bool = with_default(Discriminator.Settings, "use_svgd", True)


AdversarialSettings = compose(adversarial_settings.AdversarialSettings, DiscriminatorSettings, CloningSettings)
