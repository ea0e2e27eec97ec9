"""Bayesian GAIL (Jeon, Seo and Kim 2018): GAIL against an ensemble of discriminators, the particles.

The particles theta_1 ... theta_n stand for the posterior over the discriminator's weights, whose log is GAIL's
objective. Stein variational gradient descent (engine/discriminator/svgd.py) moves them up it, and apart:

    theta_i += d_stepsize * Adam(mean over j of [K_ij * gradient_j + d K_ij / d theta_j])

The policy's reward is the mean of the particles' rewards. With one particle this is GAIL.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from baselines_imit.algorithms import gail
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import with_default

__all__ = ["PRESETS", "Bgail", "BgailSettings"]


@dataclass
class BgailSettings(gail.GailSettings):
    num_particles: int = with_default(gail.GailSettings, "num_particles", 5)
    use_svgd: bool = with_default(gail.GailSettings, "use_svgd", True)


class Bgail(gail.Gail):
    Settings: ClassVar[Any] = BgailSettings


# Presets: GAIL's, with five particles. The first is the default.

_PARTICLES = {"num_particles": 5, "use_svgd": True}
_STATE_DEPENDENT_STD = {"observation_dependent_var": True}


def bgail_mujoco() -> dict[str, Any]:
    """wsjeon/BGAIL's settings."""
    return {**gail.bgail_mujoco(), **_PARTICLES}


def bgail_classic_control() -> dict[str, Any]:
    return {**gail.bgail_classic_control(), **_PARTICLES, **_STATE_DEPENDENT_STD}


def bgail_2018(situation: Situation) -> dict[str, Any]:
    return {**gail.bgail_2018(situation), **_PARTICLES, **_STATE_DEPENDENT_STD}


def _with_particles(preset: Preset) -> Preset:
    return lambda situation: {**preset(situation), **_PARTICLES}


PRESETS: dict[str, Preset] = {name: _with_particles(preset) for name, preset in gail.PRESETS.items()}
PRESETS["bgail-2018"] = bgail_2018
Bgail.presets = PRESETS
