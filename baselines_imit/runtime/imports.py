"""Late and quiet imports of heavy libraries, and imports of the modules that a user names."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
import warnings
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterator

from baselines_imit.runtime.errors import UserError, did_you_mean

_named_by_user: set[str] = set()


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


def import_user_module(name: str) -> ModuleType:
    """Imports a module that the user named, also from the working folder. Never call it with a name from a model file.

    From then on `find_user_object` finds what the module defines.
    """
    if not all(part.isidentifier() for part in name.split(".")):
        raise UserError(f"'{name}' is not the name of a module. For lab/nets.py write lab.nets.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        remedy = "Install it, put it in the working folder, or set PYTHONPATH."
        raise UserError(f"Cannot import the module {name}: {error}. {remedy}") from None
    _named_by_user.add(name)
    return module


def find_user_object(reference: str) -> Any:
    """The class or function 'module:name'. It imports nothing, so a reference from a file is safe to look up."""
    module_name, _, name = reference.partition(":")
    if module_name not in _named_by_user:
        raise UserError(
            f"{reference} needs the module {module_name}, and a module that only a file names is never imported. "
            f"Give --modules={module_name}, or in Python call baselines_imit.import_user_module('{module_name}')."
        )
    package = module_name.partition(".")[0]
    defined = {
        key: value
        for key, value in vars(sys.modules[module_name]).items()
        if callable(value) and str(getattr(value, "__module__", "")).partition(".")[0] == package
    }
    if name not in defined:
        raise UserError(f"The module {module_name} defines no class or function '{name}'.{did_you_mean(name, defined)}")
    return defined[name]


def import_user_object(reference: str) -> Any:
    """The class or function 'module:name' that the user named."""
    import_user_module(reference.partition(":")[0])
    return find_user_object(reference)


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
