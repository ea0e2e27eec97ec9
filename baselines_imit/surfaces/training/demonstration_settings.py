"""The released name of the settings of demonstrations and of cloning together."""

from baselines_imit.algorithms.bc import CloningSettings as DemonstrationSettings

__all__ = ["DemonstrationSettings"]
