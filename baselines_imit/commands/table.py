"""Score runs, and print the mean and spread over seeds."""

from __future__ import annotations

import contextlib
import sys
from dataclasses import dataclass
from typing import Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.runs.config_file import check_keys, read_config
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import user_path
from baselines_imit.studies import table

USAGE = "run.py table DIR... [flags], or run.py table FILE [flags] for a YAML file of sections"


@dataclass
class Options(table.TableOptions):
    json: bool = setting(False, "The same as --format=json.")


def main(argv: Sequence[str]) -> None:
    words, options, flags = parse_command(argv, Options, USAGE, "folders or a file", count=None)
    source = user_path(words[0])
    if len(words) == 1 and source.is_file():
        config = Options.canonical(read_config(source))
        sections = config.pop("sections", None)
        check_keys(config, ["sections", *Options.spellings()], str(source))
        options, entries = Options(**{**config, **flags}), table.entries_of_sections(sections, source)
    else:
        entries = table.entries_of_folders(words)
    options.format = "json" if options.json else options.format
    with contextlib.redirect_stdout(sys.stderr):  # an env may print
        built = table.build(entries, options)
    say(table.write(built, options))
