"""A table of scores, with a row for each task or section and a column for each method."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any, Sequence

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.studies import aggregates
from baselines_imit.studies.comparison import Cell, Comparison, ComparisonOptions
from baselines_imit.studies.scales import Scales
from baselines_imit.studies.scores import Protocol
from baselines_imit.studies.selection import Entry
from baselines_imit.studies.summary import DESCRIPTIONS, Summary, summarize
from baselines_imit.studies.table_text import ALL_TASKS, markdown_grid, markdown_text, write

__all__ = ["TableOptions", "build", "markdown_grid", "markdown_text", "write"]


@dataclass
class TableOptions(ComparisonOptions):
    format: str = setting("markdown", "How it is written.", choices=("markdown", "latex", "csv", "json"))
    rank: bool = setting(False, "List the methods from the best to the worst, as after a search.")
    scale_factor: float = setting(1.0, "Multiplies every score.")
    digits: int | None = setting(
        None, "Decimals. None: 2 for normalised scores and success rates, else 1.", at_least=0, at_most=12
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.expert_return is not None and not self.normalize:
            raise UserError("expert_return is the 1 of normalised scores. Add --normalize, or leave it out.")


def build(entries: Sequence[Entry], options: TableOptions) -> dict[str, Any]:
    """The table as JSON. docs/comparisons.md lists its keys."""
    comparison = Comparison(entries, options)
    cells = comparison.cells(comparison.score)
    if options.statistic == "iqm":
        comparison.note_few_seeds([len(cell.runs) for cell in cells])
    table: dict[str, Any] = {
        "metric": options.metric,
        "episodes": None if options.metric == "training_return" else options.episodes,
        "deterministic": not options.stochastic and options.metric != "training_return",
        "normalized": options.normalize,
        "statistic": options.statistic,
        "scales": {task: scale._asdict() for task, scale in comparison.scales.used.items()},
        "cells": [_described(cell, options) for cell in cells],
    }
    if options.aggregate:
        methods = comparison.over_tasks(cells)
        table["aggregates"] = _aggregates(methods, options)
        table["improvements"] = [] if options.rank else _improvements(methods)
    if options.rank:
        table["ranking"] = _ranking(table, options)
    return {"caption": _caption(comparison.scales, options), **table, "notes": comparison.notes}


def _described(cell: Cell, options: TableOptions) -> dict[str, Any]:
    scores = [options.scale_factor * value for value in cell.values]
    summary = summarize(scores, options.statistic)._asdict() if scores else {}
    runs = [{"folder": str(run), "seed": seed, "score": it} for run, seed, it in zip(cell.runs, cell.seeds, scores)]
    return {"row": cell.row, "column": cell.column, "task": cell.task, **summary, "seeds": cell.seeds, "runs": runs}


def _row_over_tasks(level: str) -> str:
    return f"{ALL_TASKS} {level}".strip()


def _scaled(summary: Summary, factor: float) -> Summary:
    if summary.low is None or summary.high is None:
        return Summary(factor * summary.value, None, None)
    low, high = sorted([factor * summary.low, factor * summary.high])
    return Summary(factor * summary.value, low, high)


def _aggregates(methods: dict[tuple[str, str], list[Cell]], options: TableOptions) -> list[dict[str, Any]]:
    results = []
    for (level, column), cells in methods.items():
        for name, statistic in aggregates.STATISTICS.items():
            summary = _scaled(aggregates.estimate(statistic, [cell.values for cell in cells]), options.scale_factor)
            results.append({"row": _row_over_tasks(level), "column": column, "statistic": name, **summary._asdict()})
    return results


def _improvements(methods: dict[tuple[str, str], list[Cell]]) -> list[dict[str, Any]]:
    """The probability that `column` beats `over`, for every pair in both orders."""
    results = []
    for first, second in itertools.combinations(methods, 2):
        if first[0] != second[0]:
            continue
        scores, others = ([cell.values for cell in methods[key]] for key in (first, second))
        value, low, high = aggregates.estimate(aggregates.probability_of_improvement, scores, others)
        reverse = Summary(1 - value, None if high is None else 1 - high, None if low is None else 1 - low)
        row = _row_over_tasks(first[0])
        results.append({"row": row, "column": first[1], "over": second[1], "value": value, "low": low, "high": high})
        results.append({"row": row, "column": second[1], "over": first[1], **reverse._asdict()})
    return results


def _ranking(table: dict[str, Any], options: TableOptions) -> list[dict[str, Any]]:
    """The methods of each row by their statistic, best first. Equal ones share a rank."""
    if options.aggregate:
        candidates = [it for it in table["aggregates"] if it["statistic"] == options.statistic]
    else:
        candidates = [it for it in table["cells"] if it["runs"]]

    def merit(candidate: dict[str, Any]) -> float:
        scale = table["scales"].get(candidate.get("task"))
        is_reversed = scale is not None and scale["expert"] < scale["random"]
        return candidate["value"] * options.scale_factor * (-1 if is_reversed else 1)

    ranking = []
    for row in dict.fromkeys(it["row"] for it in candidates):
        in_row = sorted((it for it in candidates if it["row"] == row), key=merit, reverse=True)
        merits = [merit(it) for it in in_row]
        for candidate, own in zip(in_row, merits):
            kept = {key: candidate[key] for key in ("row", "column", "value", "low", "high")}
            ranking.append({"rank": merits.index(own) + 1, **kept})
    return ranking


def _caption(scales: Scales, options: TableOptions) -> str:
    scaled = "" if options.scale_factor == 1 else f", times {options.scale_factor:g}"
    sentences = [f"Scores are {Protocol.__str__(options)}{scaled}."]
    if options.rank and options.aggregate:
        name = aggregates.NAMES[options.statistic]
        sentences.append(f"A cell is the {name} over all tasks, with its 95% stratified bootstrap interval.")
    else:
        sentences.append(f"A cell is {DESCRIPTIONS[options.statistic]} over seeds.")
    if options.aggregate and not options.rank:
        sentences.append(
            "Rows over all tasks have 95% stratified bootstrap intervals, and P(beats X) is the probability that a "
            "run of the column's method beats a run of X."
        )
    if options.rank:
        sentences.append("The best of many has also been lucky, so run it on new seeds before you report it.")
    return " ".join([*sentences, *scales.described()])
