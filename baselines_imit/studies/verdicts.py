"""A recipe's report: each cell's score beside the published one, with a verdict."""

from __future__ import annotations

import collections
from pathlib import Path
from typing import Any, Dict, Mapping, Sequence

import numpy as np

from baselines_imit.studies import figures
from baselines_imit.studies.recipe import Cell, Recipe
from baselines_imit.studies.results import cell_of
from baselines_imit.studies.scores import Protocol
from baselines_imit.studies.summary import bootstrap_interval
from baselines_imit.studies.table import markdown_grid, markdown_text

Record = Dict[str, Any]  # a run, as in results.json

_RULES = {
    "share": "A cell meets the aim if it gains {:.0%} of what the published score gains over a random policy, or "
    "has the published score inside the 95% bootstrap interval of its mean.",
    "margin": "A normalised score is (return - random) / (expert - random). A cell matches if it is within {:g} of the "
    "published one.",
}


def _normalized(run: Record) -> float:
    span = (np.nan if run["expert"] is None else run["expert"]) - run["random"]
    return (run["score"] - run["random"]) / span if span else np.nan


def _row(recipe: Recipe, cell: Cell, runs: Sequence[Record]) -> dict[str, str]:
    done, published = [it for it in runs if "missing" not in it], recipe.published(cell)
    scores = [it["score"] for it in done]
    digits = 1 if np.abs(scores).max(initial=0) >= 20 else 2
    row = {"Task": cell.task, "Trajectories": str(cell.trajectories or ""), "Method": cell.method}
    if done:
        row["Steps"] = f"{done[0]['curve'][-1][0]:.1e}".replace("e+0", "e") if done[0]["curve"] else ""
        row["Return"] = f"{np.mean(scores):.{digits}f}" + (f" ± {np.std(scores):.{digits}f}" if done[1:] else "")
    row["By seed"] = ", ".join("--" if "missing" in it else f"{it['score']:.{digits}f}" for it in runs)
    normalized = np.mean([_normalized(it) for it in done]) if done else np.nan
    row["Normalised"] = f"{normalized:.2f}" if np.isfinite(normalized) else ""
    if published is None:
        return row
    row["Published"], verdict = f"{published:g}", "no verdict"
    if "share" in recipe.verdict and done and published > done[0]["random"]:
        share = (np.mean(scores) - done[0]["random"]) / (published - done[0]["random"])
        low, high = bootstrap_interval(scores, lambda it: it.mean(-1))
        row["Share"] = f"{share:.2f}"
        inside = "meets, by its interval" if low <= published <= high else "**falls short**"
        verdict = "meets" if share >= recipe.verdict["share"] else inside
    if "margin" in recipe.verdict and np.isfinite(normalized):
        theirs = _normalized({**recipe.tasks[cell.task], "score": published})
        row["Published, normalised"] = f"{theirs:.2f}"
        apart = "above" if normalized > theirs else "**below**"
        verdict = "matches" if abs(normalized - theirs) <= recipe.verdict["margin"] else apart
    return {**row, "Verdict": verdict if len(done) == len(runs) else "incomplete"}


def table(recipe: Recipe, results: Mapping[str, Any]) -> str:
    cells = collections.defaultdict(list)
    for run in results["runs"]:
        cells[cell_of(run)].append(run)
    rows = [_row(recipe, cell, runs) for cell, runs in cells.items()]
    order = ["Task", "Trajectories", "Method", "Steps", "Return", "By seed", "Published", "Share", "Normalised"]
    columns = [it for it in [*order, "Published, normalised", "Verdict"] if any(row.get(it) for row in rows)]
    for row in rows:
        row.update({name: markdown_text(row[name]) for name in ("Task", "Method")})
    return markdown_grid(columns, [[row.get(it, "") for it in columns] for row in rows])


def report(recipe: Recipe, results: Mapping[str, Any], picture: str | None) -> str:
    """Markdown, without a heading."""
    seeds: Any = collections.defaultdict(dict)
    for run in results["runs"]:
        seeds[run["task"]][run["seed"]] = None
    tasks = collections.defaultdict(list)
    for task, own in seeds.items():
        tasks[", ".join(map(str, own))].append(task)
    listed = [it if len(tasks) == 1 else f"{it} on {', '.join(names)}" for it, names in tasks.items()]
    training = "the mean training return at the end of each run, with sampled actions"
    caption = [
        f"{recipe.title}, with the {results['budget']} budget, on {results['processor']}. Source: {recipe.source}.",
        f"Scores are {training if recipe.score == 'training' else Protocol()}; ± is the standard deviation over seeds.",
        f"Seeds: {'; '.join(listed)}.",
        *(_RULES[name].format(value) for name, value in recipe.verdict.items()),
        *([] if recipe.verdict else ["This is a comparison only: it has no published numbers to be judged by."]),
    ]
    missing = [f"{cell_of(it)}/seed={it['seed']}: {it['missing']}" for it in results["runs"] if "missing" in it]
    parts = [markdown_text(" ".join(caption)), table(recipe, results)]
    parts += [f"![{markdown_text(recipe.title)}]({picture})"] if picture else []
    for title, lines in (("Missing runs:", missing), ("How this differs from the source:", results["differences"])):
        parts += [title, "\n".join(f"- {markdown_text(it)}" for it in lines)] if lines else []
    return "\n\n".join(parts)


def plot(recipe: Recipe, results: Mapping[str, Any], path: Path) -> bool:
    """Returns whether there was anything to draw."""
    panels: Any = collections.defaultdict(lambda: collections.defaultdict(list))
    experts: Any = collections.defaultdict(list)
    for run in (it for it in results["runs"] if "missing" not in it):
        if recipe.plot == "steps" and run["curve"]:
            panels[run["task"]][run["method"]].append(np.transpose(run["curve"]))
            experts[run["task"]] += [] if run["expert"] is None else [run["expert"]]
        elif recipe.plot == "trajectories" and run["trajectories"]:
            panels[run["task"]][run["method"]].append((run["trajectories"], _normalized(run)))
    if panels and recipe.plot == "steps":
        figures.draw_curves(path, panels, experts)
    elif panels:
        figures.draw_against_trajectories(path, panels, {}, normalized=True)
    return bool(panels)
