"""Plot learning curves, scores against a setting, or statistics over tasks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from baselines_imit.commands.parsing import say
from baselines_imit.commands.table import chosen_runs
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.studies import figures
from baselines_imit.studies.drawing import picture_path

USAGE = "run.py plot SOURCE... [--out FILE] [flags], with the sources that `table` takes"


@dataclass
class Options(figures.PlotOptions):
    out: str = setting("plot.png", "A .png, .svg or .pdf file, which is replaced.")


def main(argv: Sequence[str]) -> None:
    entries, options, flags = chosen_runs(argv, Options, USAGE)
    _refuse_idle_flags(options, flags)
    out = picture_path(options.out)
    notes = figures.plot(entries, options, out)
    say("\n".join([*notes, f"Wrote {out}."]))


def _refuse_idle_flags(options: Options, flags: Mapping[str, Any]) -> None:
    """Those that would change nothing in this kind of plot."""
    idle = [] if options.has_curves else ["y", "smooth"]
    idle += [] if options.kind == "lines" else ["x", "statistic"]
    idle += [] if options.kind in ("lines", "profile") else ["ylabel", "ylim", "log_y"]
    for name in set(idle) & set(flags):
        what = f"--x={options.x}" if options.kind == "lines" else f"--kind={options.kind}"
        raise UserError(f"{name} has no effect on a plot with {what}. Leave it out.")
    if options.has_curves and options.metric != "return":
        raise UserError("metric is for final scores. Add --x=trajectories or --kind, or choose a curve with --y.")
    if options.normalize and options.has_curves and not options.shows_returns:
        raise UserError(f"Only returns are normalised or aggregated, and {options.y} is none. Leave that flag out.")
