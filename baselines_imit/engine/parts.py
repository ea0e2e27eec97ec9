"""The things of a learner that a checkpoint holds, each under its own name."""

from __future__ import annotations

import copy
from typing import Any, Mapping

import numpy as np

__all__ = ["Attribute", "Parts"]


class Parts(dict):
    """A part has `state()` and `restore(state)`, or is a NumPy generator. They are restored in the order of adding."""

    def add(self, **parts: Any) -> None:
        """Refuses a name that is taken, since one state would overwrite the other."""
        for name, part in parts.items():
            if self.setdefault(name, part) is not part:
                raise ValueError(f"Two parts of a learner are called '{name}'. Rename one.")

    def state(self, beside: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Each part's state, together with the values `beside` them."""
        tree = Parts(beside or {})
        for name, part in self.items():
            tree.add(**{name: part.bit_generator.state if isinstance(part, np.random.Generator) else part.state()})
        return dict(tree)

    def restore(self, state: Mapping[str, Any]) -> None:
        """A part that the state lacks, as one from an earlier release may, stays as it is."""
        for name, part in self.items():
            if name not in state:
                continue
            if isinstance(part, np.random.Generator):
                part.bit_generator.state = state[name]
            else:
                part.restore(state[name])


class Attribute:
    """Makes a part of an attribute that holds numbers, arrays, lists or dicts, or a NumPy generator."""

    def __init__(self, owner: Any, name: str) -> None:
        self._owner, self._name = owner, name

    def state(self) -> Any:
        value = getattr(self._owner, self._name)
        return value.bit_generator.state if isinstance(value, np.random.Generator) else copy.copy(value)

    def restore(self, state: Any) -> None:
        value = getattr(self._owner, self._name)
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = state
        else:
            setattr(self._owner, self._name, copy.copy(state))
