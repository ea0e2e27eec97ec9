"""Converts what was typed for a setting to the type of its field, and checks its range."""

from __future__ import annotations

import ast
import dataclasses
import functools
import math
import numbers
import os
from typing import Any, Callable, Mapping

import numpy as np

from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError

__all__ = ["TRUTH", "accepted_values", "convert", "is_restricted", "kinds_of"]

TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}

_SAME_KINDS = {
    "NoneType": "None",
    "Dict": "dict",
    "Mapping": "dict",
    "List": "list",
    "Sequence": "list",
    "Tuple": "tuple",
}


def kinds_of(field: dataclasses.Field[Any]) -> tuple[str, ...]:
    """The names of the types in the field's annotation, the converting one first: ('float', 'None') for an optional.

    The annotation may be a type or a string. `typing.get_type_hints` would fail on `float | None` in Python 3.7.
    """
    annotation: Any = field.type
    is_class = isinstance(annotation, type) and not hasattr(annotation, "__origin__")
    return _kinds_in(annotation.__name__ if is_class else str(annotation))


@functools.lru_cache(maxsize=None)
def _kinds_in(annotation: str) -> tuple[str, ...]:
    try:
        kinds = _alternatives(ast.parse(annotation, mode="eval").body)
    except SyntaxError:  # a class that was defined in a function
        return ("Any",)
    if "float" in kinds:
        kinds.insert(0, "Schedule" if "Callable" in kinds or "Schedule" in kinds else "float")
    return tuple(sorted(dict.fromkeys(kinds), key=lambda kind: kind == "None"))


def _alternatives(node: Any) -> list[str]:
    if isinstance(node, ast.BinOp):
        return _alternatives(node.left) + _alternatives(node.right)
    if isinstance(node, ast.Tuple):
        return [kind for item in node.elts for kind in _alternatives(item)]
    if isinstance(node, ast.Subscript):
        (outer,) = _alternatives(node.value)
        inner: Any = node.slice
        inner = inner.value if type(inner).__name__ == "Index" else inner  # before Python 3.9
        if outer == "Optional":
            return [*_alternatives(inner), "None"]
        return _alternatives(inner) if outer == "Union" else [outer]
    if isinstance(node, (ast.Name, ast.Attribute)):
        name = node.id if isinstance(node, ast.Name) else node.attr
        return [_SAME_KINDS.get(name, name)]
    constant = ast.literal_eval(node) if not isinstance(node, ast.Call) else "Any"
    return ["None"] if constant is None else list(_kinds_in(str(constant)))


def convert(field: dataclasses.Field[Any], given: Any) -> Any:
    """`given` as the field's type, within its range. A type that has no converter takes anything."""
    kind, *other_kinds = kinds_of(field)
    is_text = isinstance(given, str)
    if "None" in other_kinds and (given is None or (is_text and given in ("None", "null", ""))):
        return None
    if not field.metadata or kind not in _CONVERTERS:
        return given
    if is_text and given in field.metadata["words"]:
        return given
    if not is_text and type(given).__name__ in set(other_kinds) - set(_CONVERTERS):
        return given
    try:
        return _CONVERTERS[kind](given, field.metadata)
    except (ValueError, TypeError, ArithmeticError):
        raise UserError(f"{field.name} must be {accepted_values(field)}, not {given!r}.") from None


def _to_bool(given: Any, rules: Mapping[str, Any]) -> bool:
    if str(given).lower() not in TRUTH:
        raise ValueError
    return TRUTH[str(given).lower()]


def _to_float(given: Any, rules: Mapping[str, Any]) -> Any:
    value = given
    if isinstance(given, str):
        value = int(given) if given.isdigit() else expressions.parse(given)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError
    at_least, above, at_most = rules["at_least"], rules["above"], rules["at_most"]
    if (at_least is not None and value < at_least) or (above is not None and value <= above):
        raise ValueError
    if at_most is not None and value > at_most:
        raise ValueError
    return float(value)


def _to_int(given: Any, rules: Mapping[str, Any]) -> int:
    value = _to_float(given, rules)
    if not value.is_integer() or abs(value) >= 2**53:
        raise ValueError
    return int(value)


def _to_schedule(given: Any, rules: Mapping[str, Any]) -> Any:
    value = expressions.parse(given) if isinstance(given, str) else given
    if not callable(value):
        return _to_float(given, rules)
    for fraction_left in np.linspace(1, 0.01, 100).tolist():
        _to_float(value(fraction_left), rules)
    return value


def _to_text(given: Any, rules: Mapping[str, Any]) -> str:
    text = os.fspath(given)
    if not text or (rules["choices"] and text not in rules["choices"]):
        raise ValueError
    return text


def _to_dict(given: Any, rules: Mapping[str, Any]) -> dict[str, Any]:
    value = expressions.parse(given) if isinstance(given, str) else given
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise ValueError
    return value


def _to_list(given: Any, rules: Mapping[str, Any]) -> list[Any]:
    value = expressions.parse_within(given)
    if not isinstance(value, (list, tuple)):
        raise ValueError
    return list(value)


_CONVERTERS: dict[str, Callable[[Any, Mapping[str, Any]], Any]] = {
    "bool": _to_bool,
    "int": _to_int,
    "float": _to_float,
    "Schedule": _to_schedule,
    "str": _to_text,
    "dict": _to_dict,
    "list": _to_list,
    "tuple": lambda given, rules: tuple(_to_list(given, rules)),
}


def _bounds(rules: Mapping[str, Any]) -> str:
    words = {"at_least": "of at least", "above": "above", "at_most": "up to"}
    return " and".join(f" {word} {rules[rule]}" for rule, word in words.items() if rules[rule] is not None)


def is_restricted(field: dataclasses.Field[Any]) -> bool:
    return bool(_bounds(field.metadata) or field.metadata["choices"])


def accepted_values(field: dataclasses.Field[Any]) -> str:
    """In words, such as 'a number above 0'."""
    bounds, choices = _bounds(field.metadata), field.metadata["choices"]
    descriptions = {
        "bool": "True or False",
        "int": f"a whole number{bounds}",
        "float": f"a number{bounds}",
        "Schedule": f"a number{bounds}, or a schedule such as 'lambda f: 0.01 * f'",
        "str": f"one of {', '.join(choices)}" if choices else "text",
        "dict": """a mapping such as '{"g": 9.8}'""",
        "list": "a list such as [1, 2]",
        "tuple": "a list such as [1, 2]",
    }
    words = "".join(f", or {word}" for word in field.metadata["words"])
    return descriptions.get(kinds_of(field)[0], f"a value{bounds}") + words
