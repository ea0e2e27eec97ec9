"""Errors that are shown to a person as one message, without a traceback."""

from __future__ import annotations

import difflib
from typing import Iterable


class UserError(ValueError):
    """A mistake in the user's input. The message gives the cause and the remedy."""


class UnknownEnvError(UserError, AssertionError):
    """Also an AssertionError, which is what scripts written for baselines catch."""


class UnknownLearnerError(UserError, ImportError):
    """Also an ImportError, which is what scripts written for baselines catch."""


class TrainingError(RuntimeError):
    """Training cannot continue: a number is not finite, or the ranks disagree."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name. Empty if none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
