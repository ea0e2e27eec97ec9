"""Reads a command's words."""

from __future__ import annotations

import dataclasses
from typing import Any, Sequence, TypeVar

from baselines_imit.core import mpi
from baselines_imit.core.errors import UserError, did_you_mean
from baselines_imit.core.settings import Settings, split_flags

S = TypeVar("S", bound=Settings)


def say(text: str) -> None:
    """Prints once, however many ranks there are."""
    if mpi.launcher_rank() == 0:
        print(text, flush=True)


def wants_help(argv: Sequence[str]) -> bool:
    return "--help" in argv or "-h" in argv


def read_flags(argv: Sequence[str], *declared: type[Settings]) -> tuple[dict[str, Any], list[str]]:
    """The flags under their canonical names, the last repeat winning, and the other words. A bare switch is true."""
    spellings = {spelling: name for settings in declared for spelling, name in settings.spellings().items()}
    types = {field.name: str(field.type) for settings in declared for field in dataclasses.fields(settings)}
    switches = {spelling for spelling, name in spellings.items() if types[name].startswith("bool")}
    pairs, words = split_flags(argv, switches | {switch.replace("_", "-") for switch in switches})
    flags = {}
    for key, value in pairs:
        key = key.replace("-", "_")
        if value is None and key in spellings and key not in switches:
            raise UserError(f"--{key} needs a value, as in --{key}=VALUE.")
        flags[spellings.get(key, key)] = "True" if value is None else value
    return flags, words


def parse_model_command(argv: Sequence[str], options: type[S], usage: str) -> tuple[str, S, dict[str, Any]]:
    """For the commands of the form `NAME MODEL [flags]`: the model, the options, and those that were typed."""
    flags, words = read_flags(argv, options)
    for name in flags:
        if name not in options.spellings():
            raise UserError(f"Unknown flag --{name}.{did_you_mean(name, options.spellings())} Usage: {usage}")
    if len(words) != 1:
        raise UserError(f"Give one model, not {len(words)}. Usage: {usage}")
    return words[0], options(**flags), flags
