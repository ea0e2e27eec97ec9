"""What Python itself has dropped since 3.6: a few names in its library, and `async` as a name of one's own."""

from __future__ import annotations

import collections.abc
import inspect
import io
import time
import tokenize
from importlib.machinery import SourceFileLoader
from typing import Any, Callable, NamedTuple

from baselines_imit.compat.stand_ins import add

__all__ = ["install", "with_async_renamed"]


def install() -> None:
    abstract = [name for name in collections.abc.__all__ if name != "ByteString"]
    add(collections, **{name: getattr(collections.abc, name) for name in abstract})
    add(time, clock=time.perf_counter)
    add(inspect, getargspec=_getargspec)
    usual = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return usual(loader, data, path, *args, **kwargs)
        except SyntaxError:
            if not isinstance(data, bytes) or b"async" not in data:
                raise
        return usual(loader, with_async_renamed(data), path, *args, **kwargs)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def with_async_renamed(source: bytes) -> bytes:
    """With `async_` for each `async` that is a name, as in K-FAC's `async=1`. Python 3.7 made it a keyword."""
    tokens = list(tokenize.tokenize(io.BytesIO(source).readline))
    for index, (token, following) in enumerate(zip(tokens, tokens[1:])):
        if token.string == "async" and following.string not in ("def", "for", "with"):
            tokens[index] = token._replace(string="async_")
    renamed: Any = tokenize.untokenize(tokens)  # bytes, since the first token names the encoding
    return renamed


class _ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: Any


def _getargspec(function: Callable[..., Any]) -> _ArgSpec:
    return _ArgSpec(*inspect.getfullargspec(function)[:4])
