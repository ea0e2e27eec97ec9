"""Plot learning curves, or scores against the number of demonstrations, over seeds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import check_writable, user_path
from baselines_imit.studies import figures
from baselines_imit.studies.runs import find_runs
from baselines_imit.studies.scores import Protocol

USAGE = "run.py plot DIR... [--out FILE] [flags]"


@dataclass
class Options(Protocol):
    out: str = setting("plot.png", "A .png, .svg or .pdf file, which is replaced.")
    x: str = setting("steps", "With trajectories, runs are scored as by `table`.", choices=("steps", "trajectories"))
    smooth: int = setting(1, "Average each curve over this many of its last points.", at_least=1)


def main(argv: Sequence[str]) -> None:
    words, options, flags = parse_command(argv, Options, USAGE, "folders", count=None)
    out = user_path(options.out)
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"A plot is a .png, .svg or .pdf file, not {out.name}.")
    for name in set(flags) & set(Protocol.spellings()) if options.x == "steps" else ():
        raise UserError(f"{name} is for scores, and a learning curve has none. Add --x=trajectories, or leave it out.")
    check_writable(out)
    runs = find_runs(words)
    if options.x == "steps":
        notes = figures.plot_curves(runs, out, options.smooth)
    else:
        notes = figures.plot_against_trajectories(runs, out, options)
    say("\n".join([*notes, f"Wrote {out}."]))
