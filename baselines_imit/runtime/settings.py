"""Settings are declared once, as dataclass fields. Flags, checks, `--help` and config.json all come from there."""

from __future__ import annotations

import dataclasses
import math
import numbers
import os
import textwrap
from typing import Any, Callable, Container, Mapping, Sequence, Union

import numpy as np

from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError

# A constant, or a function of f, the fraction of the run that is left (1 at the start).
Schedule = Union[float, Callable[[float], float]]

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def setting(
    default: Any,
    help: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    choices: Sequence[str] = (),
    aliases: Sequence[str] = (),
    words: Sequence[str] = (),
) -> Any:
    """A field of a `Settings` class. Its annotation converts values: bool, int, float, Schedule, str or dict.

    `words` are texts that it takes besides the values of that type.
    """
    rules = dict(help=help, at_least=at_least, above=above, at_most=at_most, choices=choices, aliases=aliases)
    return dataclasses.field(default=default, metadata={**rules, "words": words})


def with_default(parent: type, name: str, default: Any) -> Any:
    """Redeclares an inherited setting with another default."""
    field = next(field for field in dataclasses.fields(parent) if field.name == name)
    return dataclasses.field(default=default, metadata=field.metadata)


def value_at(schedule: Schedule, fraction_left: float) -> float:
    return schedule(fraction_left) if callable(schedule) else schedule


@dataclasses.dataclass
class Settings:
    """Converts and checks every field on construction. Text is accepted for all of them."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            setattr(self, field.name, convert(field, getattr(self, field.name)))

    @classmethod
    def spellings(cls) -> dict[str, str]:
        """From each accepted name, old ones included, to the field's name."""
        fields = [field for field in dataclasses.fields(cls) if field.metadata]
        return {name: field.name for field in fields for name in (*field.metadata["aliases"], field.name)}

    @classmethod
    def canonical(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` with hyphens and old spellings replaced. Unknown names are kept."""
        spellings = cls.spellings()
        plain = {str(name).replace("-", "_"): value for name, value in values.items()}
        return {spellings.get(name, name): value for name, value in plain.items()}

    def as_dict(self) -> dict[str, Any]:
        """Every setting as JSON, in a form that the constructor reads back."""
        fields = [field for field in dataclasses.fields(self) if field.metadata]
        return {field.name: to_json(getattr(self, field.name)) for field in fields}

    @classmethod
    def help(cls, values: Mapping[str, Any], leave_out: Container[str] = ()) -> str:
        """An entry for each setting, showing its value in `values` or else its default."""
        entries = []
        for field in dataclasses.fields(cls):
            if field.metadata and field.name not in leave_out:
                rules = field.metadata
                aliases = "".join(f" Also --{alias}." for alias in rules["aliases"])
                valid = f" Takes {_wanted(field)}." if _bounds(rules) or rules["choices"] else ""
                text = textwrap.fill(
                    rules["help"] + valid + aliases, 100, initial_indent=" " * 6, subsequent_indent=" " * 6
                )
                entries.append(f"  --{field.name}={to_json(values.get(field.name, field.default))}\n{text}")
        return "\n".join(entries)


def to_json(value: Any) -> Any:
    return value if value is None or isinstance(value, (bool, int, float, str)) else str(value)


def convert(field: dataclasses.Field[Any], given: Any) -> Any:
    """`given` as the field's type, within its range."""
    kinds = str(field.type).split(" | ")
    if "None" in kinds and (given is None or (isinstance(given, str) and given in ("None", "null", ""))):
        return None
    if not field.metadata or kinds[0] not in _CONVERTERS:
        return given
    if given in field.metadata["words"] if isinstance(given, str) else type(given).__name__ in kinds[1:]:
        return given
    try:
        return _CONVERTERS[kinds[0]](given, field.metadata)
    except (ValueError, TypeError, ArithmeticError):
        raise UserError(f"{field.name} must be {_wanted(field)}, not {given!r}.") from None


def _to_bool(given: Any, rules: Mapping[str, Any]) -> bool:
    if str(given).lower() not in _TRUTH:
        raise ValueError
    return _TRUTH[str(given).lower()]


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


def _to_schedule(given: Any, rules: Mapping[str, Any]) -> Schedule:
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


_CONVERTERS: dict[str, Callable[[Any, Mapping[str, Any]], Any]] = {
    "bool": _to_bool,
    "int": _to_int,
    "float": _to_float,
    "Schedule": _to_schedule,
    "str": _to_text,
    "dict": _to_dict,
}


def _bounds(rules: Mapping[str, Any]) -> str:
    words = {"at_least": "of at least", "above": "above", "at_most": "up to"}
    return " and".join(f" {word} {rules[rule]}" for rule, word in words.items() if rules[rule] is not None)


def _wanted(field: dataclasses.Field[Any]) -> str:
    bounds, choices = _bounds(field.metadata), field.metadata["choices"]
    return {
        "bool": "True or False",
        "int": f"a whole number{bounds}",
        "float": f"a number{bounds}",
        "Schedule": f"a number{bounds}, or a schedule such as 'lambda f: 0.01 * f'",
        "str": f"one of {', '.join(choices)}" if choices else "text",
        "dict": """a mapping such as '{"g": 9.8}'""",
    }[str(field.type).split(" | ")[0]] + "".join(f", or {word}" for word in field.metadata["words"])


def split_flags(argv: Sequence[str], switches: Container[str] = ()) -> tuple[list[tuple[str, str | None]], list[str]]:
    """The (key, value) of each `--key=value` and `--key value`, and the other words. A bare `--key` has None.

    A key in `switches` takes the next word only if that is a truth value.
    """
    flags: list[tuple[str, str | None]] = []
    words = []
    for index, word in enumerate(argv):
        previous = argv[index - 1] if index else ""
        if word.startswith("--"):
            key, equals, value = word[2:].partition("=")
            flags.append((key, value if equals else None))
        elif (
            previous.startswith("--")
            and "=" not in previous
            and (previous[2:] not in switches or word.lower() in _TRUTH)
        ):
            flags[-1] = (previous[2:], word)
        else:
            words.append(word)
    return flags, words
