"""Reads a command's words."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, Sequence, TypeVar

from baselines_imit.runtime import mpi
from baselines_imit.runtime.conversion import kinds_of
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import Settings, split_flags
from baselines_imit.storage.files import check_writable, user_path

S = TypeVar("S", bound=Settings)


def say(text: str) -> None:
    """Prints once, however many ranks there are."""
    if mpi.launcher_rank() == 0:
        print(text, flush=True)


def wants_help(argv: Sequence[str]) -> bool:
    return "--help" in argv or "-h" in argv


def read_flags(argv: Sequence[str], *declared: type[Settings]) -> tuple[dict[str, Any], list[str]]:
    """The flags, in the order of their last repeats, and the other words. A bare switch is true.

    Names are left as they were spelt, since a spelling may mean one thing to one learner and another to the next.
    """
    types = {
        spelling: kinds_of(field)[0]
        for settings in declared
        for field in dataclasses.fields(settings)
        for spelling in (field.name, *field.metadata.get("aliases", ()))
    }
    switches = {spelling for spelling, kind in types.items() if kind == "bool"}
    pairs, words = split_flags(argv, switches | {switch.replace("_", "-") for switch in switches})
    flags: dict[str, str] = {}
    for key, value in pairs:
        key = key.replace("-", "_")
        if value is None and key in types and key not in switches:
            raise UserError(f"--{key} needs a value, as in --{key}=VALUE.")
        flags.pop(key, None)
        flags[key] = "True" if value is None else value
    return flags, words


def parse_command(
    argv: Sequence[str], options: type[S], usage: str, wanted: str = "one model", count: int | None = 1
) -> tuple[list[str], S, dict[str, Any]]:
    """For the commands of the form `NAME PATH... [flags]`: the paths, the options, and those that were typed.

    A `count` of None takes one path or more.
    """
    flags, words = read_flags(argv, options)
    flags = options.canonical(flags)
    for name in flags:
        if name not in options.spellings():
            raise UserError(f"Unknown flag --{name}.{did_you_mean(name, options.spellings())} Usage: {usage}")
    if len(words) != (max(1, len(words)) if count is None else count):
        raise UserError(f"Give {wanted}, not {len(words)} word(s). Usage: {usage}")
    return words, options(**flags), flags


def output_path(given: str, overwrite: bool) -> Path:
    path = user_path(given)
    check_writable(path)
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists already. Choose another name, or add --overwrite.")
    return path
