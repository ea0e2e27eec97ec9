"""Late and quiet imports of heavy libraries."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
import warnings
from typing import Any, Callable, ContextManager, Iterator

from baselines_imit.runtime.errors import UserError


def missing_extra(what: str, extra: str, error: BaseException) -> UserError:
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return UserError(f"{what} needs the '{extra}' extra ({reason}). In the checkout, run `pip install '.[{extra}]'`.")


def import_extra(module: str, extra: str, what: str) -> Any:
    """Imports a module of an optional extra, or says how to install it."""
    try:
        with quietly():
            return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(what, extra, error) from None


class LazyModule:
    """Stands for the module that `load` returns, and calls it at the first use of an attribute."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = load

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        value = getattr(self._load(), name)
        setattr(self, name, value)
        return value


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Hides warnings and all that is written to standard error, by C++ too, unless the block fails."""
    sys.stderr.flush()
    real_stderr = os.dup(2)
    with tempfile.TemporaryFile() as held, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.dup2(held.fileno(), 2)
        try:
            with open(2, "w", closefd=False) as stream, contextlib.redirect_stderr(stream):
                yield
        except BaseException:
            held.seek(0)
            os.write(real_stderr, held.read())
            raise
        finally:
            os.dup2(real_stderr, 2)
            os.close(real_stderr)


@contextlib.contextmanager
def environment_kept() -> Iterator[None]:
    """Undoes the block's changes to the environment variables."""
    before = dict(os.environ)
    yield
    for name in set(os.environ) - set(before):
        del os.environ[name]
    os.environ.update(before)


def one_thread() -> ContextManager[Any]:
    """Limits NumPy's libraries to one thread. threadpoolctl is imported late, since that sets a variable."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
