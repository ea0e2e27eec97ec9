"""The scores and curves of a recipe's runs, in one small file from which its report can be rebuilt."""

from __future__ import annotations

import contextlib
import json
import platform
import re
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import atomic_write, read_text
from baselines_imit.studies import figures, scores
from baselines_imit.studies.recipe import Cell, Planned, Recipe
from baselines_imit.studies.runs import find_runs

FORMAT, VERSION = "baselines_imit.results", 1
MAX_BYTES = 2**26
CURVE_POINTS = 40


def gather(recipe: Recipe, planned: Sequence[Planned], folder: Path, budget: str) -> dict[str, Any]:
    """A run with no score has `missing`, the reason, in its place."""
    runs = []
    for cell, seed, trial, _ in planned:
        try:
            measured = _measure(recipe, folder / trial.name)
        except UserError as error:
            measured = {"missing": str(error)}
        runs.append({**cell._asdict(), "seed": seed, **measured})
    differences = list(dict.fromkeys(text for it in planned for text in it.differences))
    about = {"recipe": recipe.name, "budget": budget, "processor": _processor(), "differences": differences}
    return {"format": FORMAT, "version": VERSION, **about, "runs": runs}


def _measure(recipe: Recipe, folder: Path) -> dict[str, Any]:
    if not (folder / "config.json").exists():
        raise UserError("it has not started")
    (run,), protocol = find_runs([folder]), scores.Protocol()
    if not run.is_finished:
        raise UserError("it has not finished")
    protocol.modules = run.settings["env"].rpartition(":")[0] if run.settings["env"] in recipe.tasks else None
    try:
        steps, returns = figures.learning_curve(run)
    except UserError:  # as for cloning
        if recipe.score == "training":
            raise
        steps = returns = np.zeros(0)
    parts = [it for it in np.array_split(np.c_[steps, returns], CURVE_POINTS) if len(it)]
    return {
        "score": float(returns[-1]) if recipe.score == "training" else scores.score_of(run, protocol),
        "random": scores.random_return(run, protocol),
        "expert": run.config.get("demonstrations", {}).get("return_mean"),
        "curve": [[int(it[-1, 0]), float(f"{it[:, 1].mean():.4g}")] for it in parts],
    }


def _processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.processor() or platform.machine()


def cell_of(run: dict[str, Any]) -> Cell:
    return Cell(*(run[name] for name in Cell._fields))


def write(path: Path, results: dict[str, Any]) -> None:
    """A line for each run."""
    head = json.dumps({name: value for name, value in results.items() if name != "runs"}, indent=1)[:-2]
    runs = ",\n".join(json.dumps(it, separators=(",", ":")) for it in results["runs"])
    with atomic_write(path) as file:
        file.write(f'{head},\n "runs": [\n{runs}\n]}}\n'.encode())


def read(path: Path, recipe: Recipe) -> dict[str, Any]:
    text = read_text(path, "results", MAX_BYTES)
    try:
        results = json.loads(text)
        if (results["format"], results["version"]) != (FORMAT, VERSION) or not results["runs"]:
            raise ValueError("another format or version")
        name, _ = results["recipe"], "".join([results["budget"], results["processor"], *results["differences"]])
        for run in results["runs"]:
            _ = str(cell_of(run)), int(run["seed"]), int(run["trajectories"] or 0)
            if "missing" not in run:
                np.array([run["score"], run["random"], run["expert"] or 0, *np.reshape(run["curve"], (-1, 2)).flat]) + 0
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not a results.json of version {VERSION}: {error!r}. Check the path.") from None
    if name != recipe.name:
        raise UserError(f"{path} holds the results of {name}, not of {recipe.name}. Name that recipe.")
    return results
