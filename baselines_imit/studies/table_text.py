"""Writes the table that `table.build` gives as Markdown, LaTeX, CSV or JSON. Users' names stay text in each."""

from __future__ import annotations

import collections
import csv
import io
import json
import re
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple, Sequence

from baselines_imit.storage.files import spreadsheet_cell
from baselines_imit.studies.aggregates import NAMES
from baselines_imit.studies.runs import natural_order

if TYPE_CHECKING:
    from baselines_imit.studies.table import TableOptions

__all__ = ["ALL_TASKS", "markdown_grid", "markdown_text", "write"]

ALL_TASKS = "All tasks"
Record = Mapping[str, Any]


class _Number(NamedTuple):
    """A cell that holds a figure, in which '±' is mathematics."""

    text: str


def write(table: Record, options: TableOptions) -> str:
    if options.format == "json":
        return json.dumps(table)
    if options.format == "csv":
        return _csv(table)
    head, *blocks = _ranking(table, options) if "ranking" in table else _by_method(table, options)
    below = [" ".join([table["caption"], *_tasks(table["cells"]), *_seeds(table["cells"])]), *table["notes"]]
    return (_latex if options.format == "latex" else _markdown)(head, blocks, below)


def _by_method(table: Record, options: TableOptions) -> list[Any]:
    """The heading, and blocks of rows: those of the tasks, and those over all tasks."""
    columns = list(dict.fromkeys(cell["column"] for cell in table["cells"]))

    def block(figures: Sequence[tuple[str, str, _Number]]) -> list[list[Any]]:
        rows: dict[str, dict[str, _Number]] = collections.defaultdict(dict)
        for row, column, number in figures:
            rows[row][column] = number
        return [[row, *(numbers.get(column, "--") for column in columns)] for row, numbers in rows.items()]

    digits, plus_minus = _digits(options), options.statistic == "mean"
    cells = table["cells"] if options.rows is None else sorted(table["cells"], key=lambda it: natural_order(it["row"]))
    of_tasks = [(it["row"], it["column"], _number(it, digits, plus_minus)) for it in cells]
    over_tasks = [
        (f"{it['row']}: {NAMES[it['statistic']]}", it["column"], _number(it, digits))
        for it in table.get("aggregates", [])
    ]
    improvements = sorted(table.get("improvements", []), key=lambda it: (it["row"], columns.index(it["over"])))
    pairs = [(f"{it['row']}: P(beats {it['over']})", it["column"], _number(it, 2)) for it in improvements]
    return [["", *columns], *(block(figures) for figures in (of_tasks, over_tasks, pairs) if figures)]


def _ranking(table: Record, options: TableOptions) -> list[Any]:
    plus_minus = options.statistic == "mean" and not options.aggregate
    blocks = collections.defaultdict(list)
    for it in table["ranking"]:
        blocks[it["row"]].append([it["row"], str(it["rank"]), it["column"], _number(it, _digits(options), plus_minus)])
    return [["", "Rank", "Method", "Score"], *blocks.values()]


def _digits(options: TableOptions) -> int:
    if options.digits is not None:
        return options.digits
    return 2 if options.normalize or options.metric == "success_rate" else 1


def _number(record: Record, digits: int, plus_minus: bool = False) -> Any:
    if "value" not in record:
        return "--"
    value, low, high = record["value"], record["low"], record["high"]
    if low is None:
        return _Number(f"{value:.{digits}f}")
    if plus_minus:
        return _Number(f"{value:.{digits}f} ± {high - value:.{digits}f}")
    return _Number(f"{value:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]")


def _tasks(cells: Sequence[Record]) -> list[str]:
    """The task of each row whose name does not begin with it."""
    pairs = dict.fromkeys((cell["row"], cell["task"]) for cell in cells)
    return [f"{row} is {task}." for row, task in pairs if not f"{row} ".startswith(f"{task} ")]


def _seeds(cells: Sequence[Record]) -> list[str]:
    """The usual seeds, and each cell that has others."""
    if not cells:
        return []
    listed = [_list_of(cell["seeds"]) for cell in cells]
    usual = collections.Counter(listed).most_common(1)[0][0]
    others = [f"{cell['row']}, {cell['column']}: {own}." for cell, own in zip(cells, listed) if own != usual]
    alone = ["One seed says nothing about the spread."] if any(len(cell["seeds"]) == 1 for cell in cells) else []
    return [f"Seeds: {usual}.", *others, *alone]


def _list_of(seeds: Sequence[Any]) -> str:
    if None in seeds:
        return f"{len(seeds)} run(s), not all with a known seed"
    return ", ".join(sorted(map(str, seeds), key=natural_order)) or "none"


def _one_line(text: str) -> str:
    return "".join(it if it.isprintable() else " " for it in text)


def markdown_grid(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]$&~]|(?<!\w)_|_(?!\w)", lambda it: "\\" + it[0], _one_line(text))


def _markdown(head: Sequence[str], blocks: Sequence[Any], below: Sequence[str]) -> str:
    def written(row: Sequence[Any]) -> list[str]:
        return [cell.text if isinstance(cell, _Number) else markdown_text(cell) for cell in row]

    grid = markdown_grid(written(head), [written(row) for block in blocks for row in block])
    return "\n\n".join([grid, *map(markdown_text, below)])


_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def _latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _latex_number(number: _Number) -> str:
    return "$" + number.text.replace("±", r"\pm").replace(" [", r"\ [") + "$"


def _latex(head: Sequence[str], blocks: Sequence[Any], below: Sequence[str]) -> str:
    def line(row: Sequence[Any]) -> str:
        cells = [_latex_number(cell) if isinstance(cell, _Number) else _latex_text(cell) for cell in row]
        return "{}" + " & ".join(cells) + r" \\"  # the braces keep a first [ or * from joining the \\ before it

    rows = " \\hline\n".join("\n".join(map(line, block)) for block in ([head], *blocks))
    tabular = [rf"\begin{{tabular}}{{l|{'c' * (len(head) - 1)}}}", rows, r"\end{tabular}"]
    caption = rf"\caption{{{_latex_text(' '.join(below))}}}"
    return "\n".join([r"\begin{table}", r"\centering", *tabular, caption, r"\end{table}"])


def _csv(table: Record) -> str:
    """A line for each cell, for each statistic over tasks, and for each note."""
    shared = {key: table[key] for key in ("statistic", "episodes", "deterministic", "normalized", "metric")}
    ranks = {(it["row"], it["column"]): it["rank"] for it in table.get("ranking", [])}
    records = []
    for cell in table["cells"]:
        scale = table["scales"].get(cell["task"], {})
        records.append({**shared, **scale, **cell, "seeds": " ".join(map(str, cell["seeds"]))})
    records += [{**shared, **it} for it in table.get("aggregates", [])]
    records += [{**shared, **it, "statistic": "probability_of_improvement"} for it in table.get("improvements", [])]
    for record in records:
        if record["statistic"] == table["statistic"]:
            record["rank"] = ranks.get((record["row"], record["column"]))
    records += [{"note": note} for note in table["notes"]]

    names = ["row", "column", "task", "value", "low", "high", "seeds", "statistic", "episodes", "deterministic"]
    names += ["normalized", "note", "metric", "random", "expert", "over", "rank"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([spreadsheet_cell(record.get(name)) for name in names] for record in records)
    return text.getvalue().rstrip("\n")
