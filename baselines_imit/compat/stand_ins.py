"""Modules that take the place of ones that are gone, and old names for modules that have lost them.

Most are only noted here, and made when a script first asks for them: `finder.py` consults OFFERED and WAITING.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Callable

from baselines_imit.runtime.errors import did_you_mean

__all__ = [
    "OFFERED",
    "WAITING",
    "StandIn",
    "add",
    "after_import",
    "borrow",
    "extend",
    "forget",
    "is_called_by_new_library",
    "is_installed",
    "not_supplied",
    "offer",
    "rename_keywords",
    "set_on_builtin",
    "stand_in",
    "supply",
    "view",
]

OFFERED: dict[str, Callable[[], ModuleType]] = {}  # what makes each module, if no real one is installed
WAITING: dict[str, list[Callable[[Any], Any]]] = {}  # what is done to each real module once it is imported
# These count on today's behaviour of the libraries that they call.
_NEW_LIBRARIES = {
    *("baselines_imit", "gym", "gymnasium", "matplotlib", "numpy", "pandas", "scipy", "sklearn", "torch", "wandb"),
    *("keras", "tensorboard", "tensorflow", "tensorflow_probability", "tf2onnx", "tf_keras", "tf_slim"),
}
_WORDS_OF_A_CLASS = 32  # its C structure has its flags among these
_IMMUTABLE, _MADE_AT_RUN_TIME = 1 << 8, 1 << 9  # the flags that `setattr` looks at, from Python 3.10 and before it
_WRITABILITY = _IMMUTABLE | _MADE_AT_RUN_TIME


def not_supplied(name: str) -> str:
    return f"{name} is not supplied for old scripts. docs/porting.md lists what is, and what to use instead."


def is_installed(package: str) -> bool:
    return PathFinder.find_spec(package) is not None


class StandIn(ModuleType):
    """A package that says so when it is asked for something that it lacks, followed by its `_remedy` if any."""

    def __getattr__(self, name: str) -> Any:
        if f"{self.__name__}.{name}" in OFFERED:
            return importlib.import_module(f"{self.__name__}.{name}")
        known = [key for key in vars(self) if not key.startswith("_")]
        hint = vars(self).get("_remedy") or did_you_mean(name, known)
        raise AttributeError(not_supplied(f"{self.__name__}.{name}") + hint)


def stand_in(name: str, **contents: Any) -> StandIn:
    module = StandIn(name)
    vars(module).update(contents, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
    return module


def supply(name: str, **contents: Any) -> StandIn:
    """Makes the module `name` now, in place of any that there is. Its parent must have been imported."""
    module = sys.modules[name] = stand_in(name, **contents)
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)
    return module


def _contents(source: str) -> dict[str, Any]:
    """`source` is a module, which may be relative to this package, and perhaps ':' and some of its names."""
    path, _, names = source.partition(":")
    module = importlib.import_module(path, __package__)
    public = vars(module).get("__all__") or [name for name in vars(module) if not name.startswith("__")]
    return {name: getattr(module, name) for name in names.split() or public}


def offer(name: str, *sources: str) -> None:
    """Notes that the module `name`, if it is not installed, is made of the names in `sources`."""
    OFFERED[name] = lambda: stand_in(name, **{key: it for source in sources for key, it in _contents(source).items()})


def extend(name: str, *sources: str) -> None:
    """Notes that the real module `name` finds what it lacks in `sources`, or among the modules offered under it."""

    def give_fallback(module: ModuleType) -> None:
        earlier = vars(module).get("__getattr__")

        def find(key: str) -> Any:
            for source in () if key.startswith("__") else sources:
                chosen = source.partition(":")[2].split()
                if (not chosen or key in chosen) and key in _contents(source):
                    return _contents(source)[key]
            if f"{name}.{key}" in OFFERED:
                return importlib.import_module(f"{name}.{key}")
            if earlier is None:
                raise AttributeError(not_supplied(f"{name}.{key}".replace("baselines_imit", "baselines")))
            return earlier(key)

        vars(module)["__getattr__"] = find

    after_import(name, give_fallback)


def after_import(name: str, action: Callable[[Any], Any]) -> None:
    """Calls `action` with the module `name`: now if it is loaded, and else when it is."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        WAITING.setdefault(name, []).append(action)


def forget(package: str) -> None:
    """Makes way for a repository's own package of that name, which gets none of what is noted for the usual one."""
    for modules in (sys.modules, OFFERED, WAITING):
        for name in [name for name in modules if name.partition(".")[0] == package]:
            del modules[name]


def add(owner: Any, **attributes: Any) -> None:
    """Gives a class or a module those of the attributes that it lacks."""
    for name, value in attributes.items():
        if name not in vars(owner):
            setattr(owner, name, value)


def set_on_builtin(kind: type, **methods: Any) -> None:
    """`setattr` for a class that is written in C, such as ndarray, which refuses it. Operators can be set too."""
    words = (ctypes.c_ulong * _WORDS_OF_A_CLASS).from_address(id(kind))
    flags = kind.__flags__
    place = list(words).index(flags)
    locked = flags & _WRITABILITY
    words[place] = flags & ~_WRITABILITY | _MADE_AT_RUN_TIME
    for name, method in methods.items():
        setattr(kind, name, method)
    words[place] = words[place] & ~_WRITABILITY | locked


def borrow(module: Any, *lenders: Any) -> None:
    """Lets a module find the public names that it lacks in other modules, where they have moved."""
    earlier = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        try:
            if earlier is not None:
                return earlier(name)
            raise AttributeError(not_supplied(f"{module.__name__}.{name}"))
        except AttributeError:
            for lender in () if name.startswith("_") else lenders:
                if hasattr(lender, name):
                    return getattr(lender, name)
            raise

    module.__getattr__ = find


def rename_keywords(owner: Any, name: str, **new_by_old: str) -> None:
    """Lets a function of a module or a class take keywords by their old names too."""
    function = getattr(owner, name)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{new_by_old.get(key, key): value for key, value in kwargs.items()})

    setattr(owner, name, call)


def is_called_by_new_library() -> bool:
    """Whether the function that asks was called by one of today's libraries, and not by an old script."""
    return sys._getframe(2).f_globals.get("__name__", "").partition(".")[0] in _NEW_LIBRARIES


def view(real: Any, **replaced: Any) -> ModuleType:
    """A module that shows `real` with some names replaced, and leaves `real` as it is."""
    module = ModuleType(real.__name__)
    vars(module).update(replaced, __getattr__=lambda name: getattr(real, name))
    return module
