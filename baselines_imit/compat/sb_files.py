"""Lets stable-baselines load the models that it saved on Python 3.7 and earlier.

They hold compiled functions, which no later Python can run. So they are read by the unpickler that runs nothing, and
their spaces, classes, noise and constant schedules are built again from what they say.
"""

from __future__ import annotations

import enum
import pickle
import struct
import sys
from collections import OrderedDict
from types import ModuleType
from typing import IO, Any

import cloudpickle

from baselines_imit.compat.stand_ins import view
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.storage import unpickle
from baselines_imit.storage.unpickle import Record

__all__ = ["read_older_files"]

_NEWER_PROTOCOL = b"\x80\x05"  # how cloudpickle starts on Python 3.8 and later
_MOVED = {"tensorflow_core.": "tensorflow.", "stable_baselines.ddpg.noise.": "stable_baselines.common.noise."}


def read_older_files(module: ModuleType) -> None:
    """Gives one of stable-baselines' modules a `cloudpickle` that can."""
    if sys.version_info < (3, 8):
        return
    vars(module)["cloudpickle"] = view(cloudpickle, loads=_loads, load=_load)
    if hasattr(module, "BaseRLModel"):
        module.BaseRLModel.policy = property(_get_policy, _set_policy)


def _get_policy(model: Any) -> Any:
    """Says why a policy was not loaded. stable-baselines would only find that it is not a class."""
    policy = vars(model)["policy"]
    return policy() if isinstance(policy, _NotLoaded) else policy


def _set_policy(model: Any, policy: Any) -> None:
    vars(model)["policy"] = policy


def _load(file: IO[bytes]) -> Any:
    return _loads(file.read())


def _loads(data: bytes) -> Any:
    if data.startswith(_NEWER_PROTOCOL):
        return cloudpickle.loads(data)
    try:
        contents = unpickle.loads(data)
    except (LookupError, EOFError, struct.error) as error:
        # On this error, stable-baselines names the entry and says how to replace it.
        raise pickle.UnpicklingError(f"The pickle is corrupt ({error!r}).") from error
    return _rebuilt(contents)


class _NotLoaded:
    """Stands for what cannot be built again. A model that only acts seldom needs it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<{self._name}, not loaded>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise UserError(
            f"This model was saved on an older Python, with {self._name}, which is code and was not loaded. Import its "
            "module before loading, or give it to load again, as in load(path, policy=MyPolicy, learning_rate=3e-4)."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self()


def _rebuilt(node: Any) -> Any:
    if isinstance(node, dict):
        return OrderedDict((key, _rebuilt(value)) for key, value in node.items())
    if isinstance(node, (list, tuple)):
        return type(node)(_rebuilt(value) for value in node)
    if not isinstance(node, Record):
        return node
    if node.args is None:
        return _already_loaded(node.name)
    if node.name.startswith("gym.spaces."):
        return _space(node)
    if node.name.startswith("cloudpickle."):
        return _saved_as_code(node)
    kind = _already_loaded(node.name)
    if not (node.name.startswith("stable_baselines.") and isinstance(kind, type)):
        return _NotLoaded(node.name)
    if issubclass(kind, enum.Enum):
        return kind(*node.args)
    instance: Any = object.__new__(kind)
    vars(instance).update(_rebuilt(node.fields))
    return instance


def _already_loaded(name: str) -> Any:
    """A function or class of TensorFlow's, or a class of stable-baselines' or a policy of the script's own."""
    todays_name = next((name.replace(old, new) for old, new in _MOVED.items() if name.startswith(old)), name)
    module, _, short_name = todays_name.rpartition(".")
    found = getattr(sys.modules.get(module), short_name, None)
    is_activation = module.startswith("tensorflow.python.ops.") and module.endswith(("nn_ops", "math_ops", "nn_impl"))
    is_theirs = isinstance(found, type) and any(it.__module__.startswith("stable_baselines.") for it in found.__mro__)
    is_extractor = module.startswith("stable_baselines.") and short_name == "nature_cnn"
    return found if found is not None and (is_activation or is_theirs or is_extractor) else _NotLoaded(name)


def _saved_as_code(record: Record) -> Any:
    """The constant of a schedule that `learn` made from a number. Any other function or class is not loaded."""
    state = next((it for it in record.args if isinstance(it, dict)), {})
    name = state.get("qualname") or "a class or function of the script that saved it"
    return state["closure_values"][0] if name == "constfn.<locals>.func" else _NotLoaded(name)


def _space(record: Record) -> Any:
    fields, kind = record.fields, record.short_name
    if kind == "Box":
        return spaces.Box(fields["low"], fields["high"], dtype=fields["low"].dtype)
    if kind in ("Dict", "Tuple"):
        return getattr(spaces, kind)(_rebuilt(fields["spaces"]))
    return getattr(spaces, kind)(fields["nvec"] if kind == "MultiDiscrete" else int(fields["n"]))
