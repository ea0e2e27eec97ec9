"""Gives a learner's `learn` the positional arguments that baselines' function had."""

from __future__ import annotations

import inspect
from typing import Any, Callable

from baselines_imit.engine.settings import LIMITS

__all__ = ["with_signature"]

Learn = Callable[..., Any]


def with_signature(settings: Any, names: str, **defaults: Any) -> Callable[[Learn], Learn]:
    """Decorates a function of keywords. `names` are its arguments in order.

    Their defaults are `defaults`, or else those of the class `settings`. A limit that is given replaces a default one.
    """
    spellings, declared = settings.spellings(), settings.default_values()
    shown = {name: defaults.get(name, declared.get(spellings.get(name))) for name in names.split()}
    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=it) for name, it in shown.items()
    ]
    signature = inspect.Signature([*parameters, inspect.Parameter("others", inspect.Parameter.VAR_KEYWORD)])

    def decorate(call: Learn) -> Learn:
        def learn(*args: Any, **kwargs: Any) -> Any:
            given = dict(signature.bind(*args, **kwargs).arguments)
            given.update(given.pop("others", {}))
            has_limit = any(name in LIMITS for name in settings.canonical(given))
            kept = {name: value for name, value in defaults.items() if not (has_limit and name in LIMITS)}
            return call(**{**kept, **given})

        learn.__signature__ = signature  # type: ignore[attr-defined]
        learn.__doc__, learn.__module__, learn.__qualname__ = call.__doc__, call.__module__, call.__qualname__
        return learn

    return decorate
