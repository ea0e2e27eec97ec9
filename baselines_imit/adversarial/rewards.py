"""Rewards from a discriminator's logit. D = sigmoid(logit) is the probability that a pair is the expert's."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from baselines_imit.runtime.tasks import task_name

LARGEST = -math.log(1e-8)  # the originals clip probabilities at 1e-8


def positive(logits: np.ndarray) -> np.ndarray:
    """-log(1 - D). Every step pays, which favours long episodes."""
    return np.minimum(np.logaddexp(0, logits), LARGEST)


def negative(logits: np.ndarray) -> np.ndarray:
    """log D. Every step costs, which favours short episodes."""
    return -positive(-logits)


def logit(logits: np.ndarray) -> np.ndarray:
    """log D - log(1 - D), of either sign."""
    return positive(logits) + negative(logits)


def constant(logits: np.ndarray) -> np.ndarray:
    """-log(1 - D) at D = 1/2, whatever the pair: the control that shows what survival alone earns."""
    return np.full_like(logits, math.log(2))


FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    form.__name__: form for form in (positive, negative, logit, constant)
}


def default_form(env_id: str | None) -> str:
    return "negative" if env_id is not None and task_name(env_id) == "MountainCar" else "positive"


def ensemble_reward(logits: np.ndarray, form: str, logsumexp: bool) -> np.ndarray:
    """[particles, N] to [N]: the mean of the particles' rewards r, or log mean exp(r)."""
    rewards = FORMS[form](logits.astype(np.float64))
    return np.log(np.exp(rewards).mean(0)) if logsumexp else rewards.mean(0)


def absorbing_value(expert_share: float, policy_share: float, least_share: float, form: str, gamma: float) -> float:
    """What an episode earns after the task has ended it (Kostrikov et al. 2019, arXiv:1809.02925).

    It then stays in one state for ever. The best discriminator's logit there is the log ratio of the shares of each
    side's steps that end an episode, so none has to be trained. `least_share` keeps that finite.
    """
    ratio = (expert_share + least_share) / (policy_share + least_share)
    return float(FORMS[form](np.log(ratio))) * gamma / (1 - gamma)
