"""The presets of `--alg=copos`. The first is the default."""

from __future__ import annotations

from typing import Any

from baselines_imit.training.presets import Preset, Situation, original


def copos_2019(situation: Situation) -> dict[str, Any]:
    """The fork's launchers, which leave the scaling to the policy's own filter."""
    return {**original(situation), "normalize_env_obs": False, "normalize_env_ret": False}


PRESETS: dict[str, Preset] = {"copos-2019": copos_2019}
