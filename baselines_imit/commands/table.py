"""Evaluate runs, and print their scores over seeds and tasks."""

from __future__ import annotations

import contextlib
import sys
from dataclasses import dataclass
from typing import Any, Sequence, TypeVar

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.runs.config_file import check_keys, read_config
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import user_path
from baselines_imit.studies import selection, table
from baselines_imit.studies.comparison import ComparisonOptions
from baselines_imit.studies.figures import PlotOptions

USAGE = "run.py table SOURCE... [flags], where a SOURCE is a folder or wandb:ENTITY/PROJECT; or a YAML file of sections"
T = TypeVar("T", bound=ComparisonOptions)


@dataclass
class Options(table.TableOptions):
    json: bool = setting(False, "The same as --format=json.")


def chosen_runs(argv: Sequence[str], declared: type[T], usage: str) -> tuple[list[selection.Entry], T, dict[str, Any]]:
    """The runs that the words of `table` or `plot` choose, the options, and those that were typed.

    One file of sections serves both commands, and each takes the keys that it knows.
    """
    words, options, flags = parse_command(argv, declared, usage, "folders or a file", count=None)
    source = user_path(words[0])
    is_file = len(words) == 1 and source.is_file()
    if is_file:
        config = declared.canonical(read_config(source))
        if "sections" not in config and "settings" in config:
            raise UserError(f"{source} describes runs. Give the folder that holds them, or a file of `sections`.")
        check_keys(config, ["sections", "out", *Options.spellings(), *PlotOptions.spellings()], str(source))
        own = {name: value for name, value in config.items() if name in declared.spellings()}
        options = declared(**{**own, **flags})

    options.import_modules()
    ignored = selection.ignored_with(getattr(options, "x_setting", None))

    def choose() -> list[selection.Entry]:
        if is_file:
            return selection.entries_of_sections(config.get("sections"), source, options, ignored)
        return selection.entries_of_sources(words, options, ignored)

    return mpi.world().from_root(choose), options, flags


def main(argv: Sequence[str]) -> None:
    with contextlib.redirect_stdout(sys.stderr):  # an env may print
        entries, options, _ = chosen_runs(argv, Options, USAGE)
        options.format = "json" if options.json else options.format
        built = table.build(entries, options)
    say(table.write(built, options))
