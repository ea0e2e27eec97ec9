"""Generative Adversarial Imitation Learning (Ho and Ermon 2016, arXiv:1606.03476): `bgail` with one particle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from baselines_imit.bgail import bgail
from baselines_imit.bgail.settings import BgailSettings
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import with_default


@dataclass
class Settings(BgailSettings):
    num_particles: int = with_default(BgailSettings, "num_particles", 1)
    use_svgd: bool = with_default(BgailSettings, "use_svgd", False)


def learn(*, env: Env, **kwargs: Any) -> Any:
    """`bgail.learn`, with one particle unless more are asked for."""
    return bgail.learn(env=env, **Settings.from_kwargs(kwargs).as_kwargs())
