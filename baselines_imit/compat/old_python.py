"""What Python itself has dropped since 3.6: a few names in its library, and `async` as a name of one's own."""

from __future__ import annotations

import collections.abc
import inspect
import io
import math
import numbers
import pprint
import random
import sys
import threading
import time
import tokenize
from importlib.machinery import SourceFileLoader
from typing import Any, Callable, NamedTuple

from baselines_imit.compat.stand_ins import add, after_import, set_on_builtin

__all__ = ["install", "with_async_renamed"]


def install() -> None:
    abstract = [name for name in collections.abc.__all__ if name != "ByteString"]
    add(collections, **{name: getattr(collections.abc, name) for name in abstract})
    add(time, clock=time.perf_counter)
    add(inspect, getargspec=_getargspec)
    add(threading.Thread, isAlive=threading.Thread.is_alive)
    after_import("base64", lambda it: add(it, encodestring=it.encodebytes, decodestring=it.decodebytes))
    after_import("fractions", lambda it: add(it, gcd=math.gcd))
    add(pprint, _safe_repr=_safe_repr)
    if sys.version_info >= (3, 9):
        after_import("xml.etree.ElementTree", _restore_elements)
        _restore_random()
    _accept_async()


def _safe_repr(value: Any, context: Any, maxlevels: Any, level: int, sort_dicts: bool = True) -> Any:
    """Sacred prints its settings with it, until 0.8.2."""
    return pprint.PrettyPrinter().format(value, context, maxlevels, level)


def _restore_elements(module: Any) -> None:
    set_on_builtin(module.Element, getchildren=lambda element: list(element), getiterator=module.Element.iter)
    add(module.ElementTree, getiterator=module.ElementTree.iter)


def _restore_random() -> None:
    """It took NumPy's integers as seeds, sets as populations, and 1e6 as a bound."""
    usual_seed, usual_sample, usual_range = random.Random.seed, random.Random.sample, random.Random.randrange

    def seed(self: Any, a: Any = None, version: int = 2) -> None:
        usual_seed(self, hash(a) if isinstance(a, (numbers.Number, tuple)) and not isinstance(a, int) else a, version)

    def sample(self: Any, population: Any, *args: Any, **kwargs: Any) -> Any:
        is_set = isinstance(population, collections.abc.Set)
        return usual_sample(self, tuple(population) if is_set else population, *args, **kwargs)

    def randrange(self: Any, *bounds: Any, **kwargs: Any) -> int:
        whole = [int(it) if isinstance(it, float) and it.is_integer() else it for it in bounds]
        return usual_range(self, *whole, **kwargs)

    for method in (seed, sample, randrange):
        setattr(random.Random, method.__name__, method)
        setattr(random, method.__name__, getattr(random._inst, method.__name__))


def _accept_async() -> None:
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
