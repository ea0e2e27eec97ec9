"""Generative Adversarial Imitation from Observation (Torabi, Warnell and Stone 2018, arXiv:1807.06158).

This is GAIL with a discriminator D(s, s') on state transitions, so the demonstrations need no actions. It maximises

    E_policy[log(1 - D(s, s'))] + E_expert[log D(s, s')]

and the policy's reward is -log(1 - D(s, s')). Transitions are formed before any subsampling, and at the end of an
episode s' is its true last observation.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from baselines_imit.algorithms import gail
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import with_default

__all__ = ["PRESETS", "Gaifo", "GaifoSettings"]


@dataclass
class GaifoSettings(gail.GailSettings):
    use_action: bool = with_default(gail.GailSettings, "use_action", False)
    use_next_state: bool = with_default(gail.GailSettings, "use_next_state", True)


class Gaifo(gail.Gail):
    Settings: ClassVar[Any] = GaifoSettings


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: GAIL's, and for SAC on Hopper a shorter horizon."""
    is_off_policy_hopper = situation.generator == "sac" and situation.task == "Hopper"
    return {**gail.tuned(situation), **({"gamma": 0.98} if is_off_policy_hopper else {})}


PRESETS: dict[str, Preset] = {"tuned": tuned, "ho-ermon-2016": gail.ho_ermon_2016}
Gaifo.presets = PRESETS
