"""The scores and curves of a recipe's runs, in one small file from which its report can be rebuilt."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Dict, Mapping, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import atomic_write, read_text
from baselines_imit.studies.recipe import Cell, Planned, Recipe

__all__ = [
    "Record",
    "Results",
    "by_cell",
    "cell_of",
    "changes",
    "check_presets",
    "merged",
    "read",
    "still_to_run",
    "write",
]

FORMAT, VERSION = "baselines_imit.results", 1
MAX_BYTES = 2**26

Results = Dict[str, Any]  # the contents of a results.json
Record = Dict[str, Any]  # one of its runs


def cell_of(run: Record) -> Cell:
    return Cell(*(run[name] for name in Cell._fields))


def by_cell(recipe: Recipe, runs: Sequence[Record]) -> dict[Cell, list[Record]]:
    """In the order of the recipe's tasks and methods. Those that it no longer names come last."""

    def place(name: str, known: Mapping[str, Any]) -> int:
        return [*known, name].index(name)

    def order(cell: Cell) -> tuple[int, int, int]:
        return place(cell.task, recipe.tasks), cell.trajectories or 0, place(cell.method, recipe.methods)

    cells: dict[Cell, list[Record]] = {}
    for run in runs:
        cells.setdefault(cell_of(run), []).append(run)
    return {cell: cells[cell] for cell in sorted(cells, key=order)}


def still_to_run(planned: Sequence[Planned], held: Results | None, path: Path) -> list[Planned]:
    """Those without a score in `held`, the results in `path`."""
    scored = _scored(held)
    _check_protocols(scored, {it.cell: it.protocol for it in planned}, path)
    done = {(cell_of(run), run["seed"]) for run in scored}
    return [it for it in planned if (it.cell, it.seed) not in done]


def merged(recipe: Recipe, held: Results | None, new: Results, path: Path) -> Results:
    """The runs of both that have a score. A score in `held`, the results in `path`, is never replaced."""
    _check_protocols(_scored(held), {cell_of(run): run.get("protocol") for run in _scored(new)}, path)
    for run in _scored(new):
        check_presets(held, cell_of(run), run.get("preset_values"), path)
    runs: dict[tuple[Cell, int], Record] = {}
    contributors = []
    for results in filter(None, [held, new]):
        added = {(cell_of(run), run["seed"]): run for run in _scored(results)}
        contributors += [results] if added.keys() - runs.keys() else []
        runs = {**added, **runs}

    def joined(key: str) -> str:
        return " and ".join(dict.fromkeys(name for it in contributors for name in it[key].split(" and ")))

    by_seed = sorted(runs.values(), key=lambda run: run["seed"])
    return {
        **new,
        "budget": joined("budget"),
        "processor": joined("processor"),
        "differences": list(dict.fromkeys(text for it in contributors for text in it["differences"])),
        "runs": [run for cell in by_cell(recipe, by_seed).values() for run in cell],
    }


def _scored(results: Results | None) -> list[Record]:
    return [] if results is None else [run for run in results["runs"] if "missing" not in run]


def _check_protocols(held: Sequence[Record], protocols: Mapping[Cell, dict[str, str] | None], path: Path) -> None:
    """The seeds of a cell are averaged, so they must be runs of one experiment."""
    for run in held:
        cell = cell_of(run)
        if cell not in protocols:
            continue
        old, new = run.get("protocol"), protocols[cell]
        if old is None or new is None:
            raise UserError(
                f"Some runs of {cell} do not record their settings, so others cannot join them in {path}. "
                "Merge into another file."
            )
        if old != new:
            raise UserError(
                f"{path} holds runs of {cell} by another protocol: {changes(old, new, 'None')}. Use its --budget and "
                "--experts, or merge into another file."
            )


def check_presets(held: Results | None, cell: Cell, new: dict[str, str] | None, path: Path) -> None:
    """A preset keeps its name when a release changes it. Runs that do not record its values cannot be checked."""
    for run in _scored(held):
        old = run.get("preset_values")
        if cell_of(run) == cell and old is not None and new is not None and old != new:
            raise UserError(
                f"{path} holds runs of {cell} whose preset had other values: {changes(old, new)}. Run from "
                f"their commit ({', '.join(run.get('commits', [])) or 'unknown'}), or merge into another file."
            )


def changes(there: Mapping[str, str], here: Mapping[str, str], absent: str = "its default") -> str:
    changed = [name for name in {**there, **here} if there.get(name) != here.get(name)]
    return "; ".join(f"{name} is {there.get(name, absent)} there and {here.get(name, absent)} here" for name in changed)


def write(path: Path, results: Results) -> None:
    """A line for each run."""
    head = json.dumps({name: value for name, value in results.items() if name != "runs"}, indent=1)[:-2]
    runs = ",\n".join(json.dumps(it, separators=(",", ":")) for it in results["runs"])
    with atomic_write(path) as file:
        file.write(f'{head},\n "runs": [\n{runs}\n]}}\n'.encode())


def read(path: Path, recipe: Recipe) -> Results:
    text = read_text(path, "results", MAX_BYTES)
    try:
        results = json.loads(text)
        _check_form(results)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not a results.json of version {VERSION}: {error!r}. Check the path.") from None
    if results["recipe"] != recipe.name:
        raise UserError(f"{path} holds the results of {results['recipe']}, not of {recipe.name}. Name that recipe.")
    return results


def _check_form(results: Any) -> None:
    if (results["format"], results["version"]) != (FORMAT, VERSION) or not results["runs"]:
        raise ValueError("another format or version")
    texts = [results["recipe"], results["budget"], results["processor"], *results["differences"]]
    seen = set()
    for run in results["runs"]:
        texts += [run["task"], run["method"], run.get("settings") or "", *run.get("commits", [])]
        texts += [*run.get("protocol", {}).values(), *run.get("preset_values", {}).values()]
        if not isinstance(run["seed"], int) or not isinstance(run["trajectories"] or 0, int):
            raise TypeError("a seed or a number of trajectories is not a whole number")
        if (cell_of(run), run["seed"]) in seen:
            raise ValueError(f"it has {cell_of(run)}/seed={run['seed']} twice")
        seen.add((cell_of(run), run["seed"]))
        if "missing" not in run:
            numbers = [run["score"], run["random"], run["expert"] or 0, *np.reshape(run["curve"], (-1, 2)).flat]
            if np.array(numbers).dtype.kind not in "if":
                raise TypeError("a score is not a number")
    if not all(isinstance(it, str) for it in texts):
        raise TypeError("a name is not text")
