"""The released name of all the settings of `bgail` with TRPO."""

from .bgail import Settings as BgailSettings

__all__ = ["BgailSettings"]
