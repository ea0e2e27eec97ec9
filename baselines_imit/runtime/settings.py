"""Settings are declared once, as dataclass fields. Flags, checks, `--help` and config.json all come from there.

A learner's settings are small parts side by side: those of the budget, of the policy, of a discriminator and so on.
Their union is one flat class, so that `settings.gamma` and `--gamma` need not say which part they belong to.
"""

from __future__ import annotations

import dataclasses
import functools
import textwrap
from typing import Any, Callable, ClassVar, Container, Mapping, Sequence, Union

from baselines_imit.runtime.conversion import TRUTH, accepted_values, convert, is_restricted
from baselines_imit.runtime.errors import UserError

__all__ = [
    "Schedule",
    "Settings",
    "compose",
    "convert",
    "copy_of",
    "own_fields",
    "setting",
    "split_flags",
    "to_json",
    "value_at",
    "with_default",
]

# A constant, or a function of f, the fraction of the run that is left (1 at the start).
Schedule = Union[float, Callable[[float], float]]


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
    main: bool = False,
) -> Any:
    """A field of a `Settings` class. Its annotation converts values: bool, int, float, Schedule, str, list or dict.

    `words` are texts that it takes besides the values of that type. A `main` setting is in the short `--help`.
    """
    limits = {"at_least": at_least, "above": above, "at_most": at_most, "choices": choices, "words": words}
    metadata = {"help": help, "aliases": aliases, "main": main, **limits}
    if isinstance(default, (list, dict)):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def with_default(parent: type, name: str, default: Any) -> Any:
    """Redeclares an inherited setting with another default."""
    field = next(field for field in dataclasses.fields(parent) if field.name == name)
    return dataclasses.field(default=default, metadata=field.metadata)


def value_at(schedule: Schedule, fraction_left: float) -> float:
    return schedule(fraction_left) if callable(schedule) else schedule


@dataclasses.dataclass
class Settings:
    """Converts and checks every field on construction. Text is accepted for all of them."""

    heading: ClassVar[str] = ""  # in `--help`, above the settings that this class adds

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            setattr(self, field.name, convert(field, getattr(self, field.name)))

    @classmethod
    def declared(cls) -> dict[str, dataclasses.Field[Any]]:
        """The fields that `setting` made, which are flags. The other fields are for calls from Python."""
        _check_decorated(cls)
        return {field.name: field for field in dataclasses.fields(cls) if field.metadata}

    @classmethod
    def default_values(cls) -> dict[str, Any]:
        return {name: _default_of(field) for name, field in cls.declared().items()}

    @classmethod
    def spellings(cls) -> dict[str, str]:
        """From each accepted name, old ones included, to the field's name."""
        fields = cls.declared()
        aliases = {alias: name for name, field in fields.items() for alias in field.metadata["aliases"]}
        return {**aliases, **{name: name for name in fields}}

    @classmethod
    def canonical(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` with hyphens and old spellings replaced. Unknown names are kept."""
        spellings = cls.spellings()
        plain = {str(name).replace("-", "_"): value for name, value in values.items()}
        return {spellings.get(name, name): value for name, value in plain.items()}

    def as_dict(self) -> dict[str, Any]:
        """Every setting as JSON, in a form that the constructor reads back."""
        return {name: to_json(getattr(self, name)) for name in self.declared()}

    @classmethod
    def help_groups(cls, only_main: bool = False) -> dict[str, list[str]]:
        """The names of the settings, under the heading of the class that first declared each.

        Settings that were declared outside this package always count as main ones.
        """
        groups: dict[str, list[str]] = {}
        for name, field in cls.declared().items():
            owner: Any = _declarers(cls, name)[-1]
            is_ours = owner.__module__.startswith("baselines_imit.")
            if field.metadata["main"] or not is_ours or not only_main:
                heading = owner.heading if is_ours else vars(owner).get("heading", owner.__qualname__)
                groups.setdefault(heading, []).append(name)
        return groups

    @classmethod
    def help_entry(cls, name: str, values: Mapping[str, Any]) -> str:
        """Shows the setting's value in `values`, or else its default."""
        field = cls.declared()[name]
        text = field.metadata["help"]
        if is_restricted(field):
            text += f" Takes {accepted_values(field)}."
        text += "".join(f" Also --{alias}." for alias in field.metadata["aliases"])
        value = to_json(values.get(name, _default_of(field)))
        return f"  --{name}={value}\n" + textwrap.fill(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)

    @classmethod
    def help(cls, values: Mapping[str, Any], leave_out: Container[str] = ()) -> str:
        return "\n".join(cls.help_entry(name, values) for name in cls.declared() if name not in leave_out)


def to_json(value: Any) -> Any:
    return value if value is None or isinstance(value, (bool, int, float, str)) else str(value)


def _default_of(field: Any) -> Any:
    return field.default_factory() if field.default is dataclasses.MISSING else field.default


def _check_decorated(cls: type) -> None:
    for owner in cls.__mro__:
        if any(isinstance(value, dataclasses.Field) for value in vars(owner).values()):
            raise UserError(f"{owner.__qualname__} declares settings. Put @dataclass above it.")


def own_fields(cls: type) -> dict[str, dataclasses.Field[Any]]:
    """The fields that the class's own body declares."""
    inherited = [field for base in cls.__mro__[1:] if dataclasses.is_dataclass(base) for field in _fields(base)]
    return {field.name: field for field in _fields(cls) if not any(field is other for other in inherited)}


def _fields(cls: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()


@functools.lru_cache(maxsize=None)
def _declarations(cls: type) -> list[tuple[type, dict[str, dataclasses.Field[Any]]]]:
    return [(owner, own_fields(owner)) for owner in cls.__mro__]


def _declarers(cls: Any, name: str) -> list[type]:
    """The classes that declare or redeclare a field, the one that counts first."""
    return [owner for owner, fields in _declarations(cls) if name in fields]


def copy_of(field: Any) -> tuple[str, Any, Any]:
    """For `dataclasses.make_dataclass`."""
    copy = dataclasses.field(
        default=field.default, default_factory=field.default_factory, repr=field.repr, metadata=field.metadata
    )
    return field.name, field.type, copy


@functools.lru_cache(maxsize=None)
def compose(*parts: Any, **members: Any) -> Any:
    """One flat class with the settings of all parts, and with `members`. Parts may share a name only by inheritance."""
    for part in parts:
        _check_decorated(part)
    bases = tuple(part for part in parts if not any(other is not part and issubclass(other, part) for other in parts))
    union: Any = type("Settings", bases, {})
    fields = []
    for name in dict.fromkeys(field.name for base in reversed(bases) for field in _fields(base)):
        *redeclarers, first = _declarers(union, name)
        for other in redeclarers:
            if not issubclass(other, first):
                raise UserError(f"{first.__qualname__} and {other.__qualname__} both declare '{name}'. Rename one.")
        # A dataclass would take the field from its first base, even where that base only inherited it.
        fields.append(copy_of(own_fields([*redeclarers, first][0])[name]))
    return dataclasses.make_dataclass("Settings", fields, bases=bases, namespace=members)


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
            and (previous[2:] not in switches or word.lower() in TRUTH)
        ):
            flags[-1] = (previous[2:], word)
        else:
            words.append(word)
    return flags, words
