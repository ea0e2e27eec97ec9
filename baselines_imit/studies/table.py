"""A table of scores, with a row for each task or section and a column for each method."""

from __future__ import annotations

import collections
import csv
import glob
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from baselines_imit.runs.config_file import check_keys
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import spreadsheet_cell
from baselines_imit.studies.runs import Run, check_names, find_runs, name_methods
from baselines_imit.studies.scores import Protocol, score_of
from baselines_imit.studies.summary import DESCRIPTIONS, summarize

_SECTION_KEYS = ("name", "runs", "where", "methods")


@dataclass
class TableOptions(Protocol):
    format: str = setting("markdown", "How it is written.", choices=("markdown", "latex", "csv", "json"))
    statistic: str = setting("mean", "What a cell makes of its seeds.", choices=tuple(DESCRIPTIONS))
    scale_factor: float = setting(1.0, "Multiplies every score.")
    digits: int | None = setting(None, "Decimals. None: 2 for normalised scores, else 1.", at_least=0, at_most=12)
    rename: dict | None = setting(
        None, "New names for rows and columns, by their old ones.", aliases=["rename_sections"]
    )


class Entry(NamedTuple):
    row: str
    column: str
    run: Run


def entries_of_folders(folders: Sequence[str]) -> list[Entry]:
    runs = find_runs(folders)
    return [Entry(run.task, method, run) for run, method in zip(runs, name_methods(runs))]


def entries_of_sections(sections: Any, source: Path) -> list[Entry]:
    """Each section is a row. Its patterns are relative to the file."""
    if not isinstance(sections, list) or not sections or not all(isinstance(it, dict) for it in sections):
        raise UserError(f"{source} needs a list of `sections`, each with a name and runs.")
    entries = []
    for section in sections:
        check_keys(section, _SECTION_KEYS, f"a section of {source}")
        name, patterns = str(section.get("name")), section.get("runs")
        where, methods = section.get("where") or {}, section.get("methods") or {}
        filters = [where, *methods.values()] if isinstance(methods, dict) else [None]
        if "name" not in section or not patterns or not all(isinstance(it, dict) for it in filters):
            raise UserError(
                f"A section of {source} needs name and runs; `where`, and each of `methods`, maps settings to values."
            )
        folders: list[str] = []
        for pattern in patterns if isinstance(patterns, list) else [patterns]:
            full = Path(glob.escape(str(source.parent)), Path(str(pattern)).expanduser())
            found = sorted(it for it in glob.glob(str(full)) if Path(it).is_dir())
            if not found:
                raise UserError(
                    f"No folder matches '{pattern}', in the section '{name}' of {source}. Check the pattern."
                )
            folders += found
        runs = find_runs(folders)
        check_names(runs, [key for wanted in filters for key in wanted or ()])
        runs = [run for run in runs if run.matches(where)]
        named = [(method, run) for method, wanted in methods.items() for run in runs if run.matches(wanted)]
        named = named if methods else list(zip(name_methods(runs), runs))
        for missing in sorted(set(methods) - {method for method, _ in named}) if named else ["anything"]:
            raise UserError(f"No run of the section '{name}' of {source} matches {missing}. Check its settings.")
        entries += [Entry(name, method, run) for method, run in named]
    return entries


def build(entries: Sequence[Entry], options: TableOptions) -> dict[str, Any]:
    """The table as JSON: `cells`, `notes`, and how it was scored."""
    names, groups = options.rename or {}, collections.defaultdict(list)
    for row, column, run in entries:
        groups[str(names.get(row, row)), str(names.get(column, column))].append(run)
    for (row, column), runs in groups.items():
        tasks = sorted({run.task for run in runs})
        if len(tasks) > 1:
            raise UserError(
                f"The cell '{row}', '{column}' mixes the tasks {' and '.join(tasks)}. Select one with `where`."
            )
    cells, notes = [], []
    for (row, column), runs in groups.items():
        scored: list[dict[str, Any]] = []
        for run in runs:
            try:
                score = options.scale_factor * score_of(run, options)
                scored.append({"folder": str(run.folder), "seed": run.settings.get("seed"), "score": score})
                notes += [] if run.is_finished else [f"Unfinished, and scored by its latest model: {run.folder}"]
            except UserError as error:
                notes.append(f"Left out: {run.folder}: {error}")
        seeds = [it["seed"] for it in scored]
        notes += [f"A seed counts twice in '{row}', '{column}'."] if len(set(seeds)) < len(seeds) else []
        if len(set(name_methods(runs))) > 1:
            notes.append(f"The runs in '{row}', '{column}' differ in more than their seed.")
        summary = summarize([it["score"] for it in scored], options.statistic)._asdict() if scored else {}
        cells.append({"row": row, "column": column, "task": runs[0].task, **summary, "seeds": seeds, "runs": scored})
    scaled = "" if options.scale_factor == 1 else f", times {options.scale_factor:g}"
    caption = f"Scores are {Protocol.__str__(options)}{scaled}. A cell is {DESCRIPTIONS[options.statistic]} over seeds."
    how = {"episodes": options.episodes, "deterministic": not options.stochastic, "normalized": options.normalize}
    return {"caption": caption, **how, "statistic": options.statistic, "cells": cells, "notes": notes}


def write(table: Mapping[str, Any], options: TableOptions) -> str:
    if options.format == "json":
        return json.dumps(table)
    if options.format == "csv":
        return _csv(table)
    cells, latex = {(it["row"], it["column"]): it for it in table["cells"]}, options.format == "latex"
    rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    text = _latex if latex else markdown_text
    body = [[text(row), *(_cell(cells.get((row, it)), options, latex) for it in columns)] for row in rows]
    tasks = [
        f"{row} is {task}."
        for row, task in dict.fromkeys((it["row"], it["task"]) for it in cells.values())
        if row != task
    ]
    lines = [" ".join([table["caption"], *tasks, *_seeds(list(cells.values()))]), *table["notes"]]
    head, below = ["", *map(text, columns)], [text(line) for line in lines]
    if not latex:
        return "\n\n".join([markdown_grid(head, body), *below])
    grid = [" & ".join(["{}" + row[0], *row[1:]]) + r" \\" for row in (head, *body)]
    tabular = [rf"\begin{{tabular}}{{l|{'c' * len(columns)}}}", grid[0] + r" \hline", *grid[1:], r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", *tabular, rf"\caption{{{' '.join(below)}}}", r"\end{table}"])


def _cell(cell: Mapping[str, Any] | None, options: TableOptions, latex: bool) -> str:
    if cell is None or not cell["runs"]:
        return "--"
    digits = (2 if options.normalize else 1) if options.digits is None else options.digits
    value, low, high, spread = (
        f"{it:.{digits}f}" for it in (cell["value"], cell["low"], cell["high"], cell["high"] - cell["value"])
    )
    sign = r"\pm" if latex else "±"
    text = f"{value} {sign} {spread}" if options.statistic == "mean" else f"{value} [{low}, {high}]"
    return f"${text}$" if latex else text


def _seeds(cells: Sequence[Mapping[str, Any]]) -> list[str]:
    """The usual seeds, and each cell that has others."""
    listed = [", ".join(map(str, sorted(it["seeds"], key=lambda seed: seed or 0))) or "none" for it in cells]
    usual = collections.Counter(listed).most_common(1)[0][0]
    others = [f"{it['row']}, {it['column']}: {own}." for it, own in zip(cells, listed) if own != usual]
    return [f"Seeds: {usual}.", *others]


def _one_line(text: str) -> str:
    return "".join(it if it.isprintable() else " " for it in text)


def markdown_grid(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]$&~]|(?<!\w)_|_(?!\w)", lambda it: "\\" + it[0], _one_line(text))


def _latex(text: str) -> str:
    words = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater"}
    commands = {**{it: rf"\{word}{{}}" for it, word in {**words, "|": "textbar"}.items()}, "±": r"$\pm$"}
    return _one_line(text).translate(str.maketrans({**commands, **{it: "\\" + it for it in "&%$#_{}"}}))


def _csv(table: Mapping[str, Any]) -> str:
    """A line for each cell, and then for each note."""
    shared, own = (
        ("statistic", "episodes", "deterministic", "normalized"),
        ("row", "column", "task", "value", "low", "high"),
    )
    rows = [[*map(it.get, own), " ".join(map(str, it["seeds"])), *map(table.get, shared), ""] for it in table["cells"]]
    rows += [[*[""] * (len(own) + 1 + len(shared)), note] for note in table["notes"]]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [[*own, "seeds", *shared, "note"], *([*map(spreadsheet_cell, it)] for it in rows)]
    )
    return text.getvalue().rstrip("\n")
