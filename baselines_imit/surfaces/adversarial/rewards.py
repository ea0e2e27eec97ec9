"""The released path of GAIL's reward forms, which are in algorithms/gail.py. These functions take a form's name."""

import numpy as np

from baselines_imit.algorithms.gail import FORMS, constant, default_form, logit, negative, positive
from baselines_imit.algorithms.gail import LARGEST_REWARD as LARGEST
from baselines_imit.engine.discriminator import absorbing, base

__all__ = [
    "FORMS",
    "LARGEST",
    "absorbing_value",
    "constant",
    "default_form",
    "ensemble_reward",
    "logit",
    "negative",
    "positive",
]


def ensemble_reward(logits: np.ndarray, form: str, logsumexp: bool) -> np.ndarray:
    return base.combined(FORMS[form](logits.astype(np.float64)), logsumexp)


def absorbing_value(expert_share: float, policy_share: float, least_share: float, form: str, gamma: float) -> float:
    return absorbing.absorbing_value(expert_share, policy_share, least_share, FORMS[form], gamma)
