"""Modules that take the place of ones that are gone, and say so when asked for something that they lack."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from baselines_imit.runtime.errors import did_you_mean


def not_supplied(name: str) -> str:
    return f"{name} is not supplied for old scripts. docs/porting.md lists what is, and what to use instead."


class StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        known = [key for key in vars(self) if not key.startswith("_")]
        raise AttributeError(not_supplied(f"{self.__name__}.{name}") + did_you_mean(name, known))


def supply(name: str, **contents: Any) -> StandIn:
    """Makes the module `name`, in place of any that there is. Its parent must have been imported."""
    module = sys.modules[name] = StandIn(name)
    vars(module).update(contents, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)
    return module


def add(owner: Any, **attributes: Any) -> None:
    """Gives a class or a module those of the attributes that it lacks."""
    for name, value in attributes.items():
        if name not in vars(owner):
            setattr(owner, name, value)
