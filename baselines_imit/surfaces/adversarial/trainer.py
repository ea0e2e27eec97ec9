"""The released path of AdversarialLearner, which is in engine/adversarial.py."""

import warnings
from typing import Any

from baselines_imit.engine.adversarial import AdversarialLearner

__all__ = ["AdversarialLearner"]


def __getattr__(name: str) -> Any:
    if name != "AdversarialTrainer":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    warnings.warn(
        "adversarial.trainer.AdversarialTrainer is AdversarialLearner, and takes other arguments than "
        "baselines_imit.adversarial.AdversarialTrainer. Import the one that you mean by that name.",
        DeprecationWarning,
        stacklevel=2,
    )
    return AdversarialLearner
