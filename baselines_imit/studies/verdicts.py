"""A recipe's report: each cell's score beside the published one, with a verdict."""

from __future__ import annotations

import collections
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.studies import agreement, figures
from baselines_imit.studies.recipe import Cell, Published, Recipe
from baselines_imit.studies.results import Record, Results, by_cell, cell_of
from baselines_imit.studies.scores import Protocol
from baselines_imit.studies.summary import bootstrap_interval
from baselines_imit.studies.table import markdown_grid, markdown_text

__all__ = ["plot", "report", "rows", "table"]

WHOSE_SETTINGS = {"source": "the source's", "own": "ours"}
_COLUMNS = (
    *("Task", "Trajectories", "Method", "Settings", "Steps", "Seeds", "Return", "By seed", "Published", "Share"),
    *("Normalised", "Published, normalised", "Difference", "Verdict"),
)
_RULES = {
    "tolerance": "The difference is our mean less the published one, normalised where the table has such scores, with "
    "its 95% confidence interval. The tolerance is {:.0%} of the gain over a random policy.",
    "share": "A cell meets the aim if it gains {:.0%} of what the published score gains over a random policy, or "
    "has the published score inside the 95% bootstrap interval of its mean.",
    "margin": "A normalised score is (return - random) / (expert - random). A cell matches if it is within {:g} of the "
    "published one.",
}


def _normalized(run: Record) -> float:
    span = (np.nan if run["expert"] is None else run["expert"]) - run["random"]
    return (run["score"] - run["random"]) / span if span else np.nan


def _on_one_scale(runs: Sequence[Record]) -> list[Record]:
    """Each run records the return of the trajectories that it used. A task's expert is the mean of its largest sets."""
    recordings: Any = collections.defaultdict(lambda: collections.defaultdict(set))  # returns, by task and size
    for run in runs:
        if run.get("expert") is not None:
            recordings[run["task"]][run["trajectories"] or 0].add(run["expert"])
    experts = {task: float(np.mean(sorted(by_size[max(by_size)]))) for task, by_size in recordings.items()}
    return [run if run.get("expert") is None else {**run, "expert": experts[run["task"]]} for run in runs]


def _decimals(scores: Sequence[float]) -> int:
    return 1 if np.abs(scores).max(initial=0) >= 20 else 2


def _by_tolerance(runs: Sequence[Record], published: Published, task: Record, tolerance: float) -> dict[str, str]:
    """If the source gives an expert's return, each side is normalised by its own expert and random policy."""
    row = {}
    if "expert" in task:
        scores, gain, decimals = [_normalized(it) for it in runs], 1.0, 2
        std = published.std and published.std / abs(task["expert"] - task["random"])
        published = Published(_normalized({**task, "score": published.mean}), std, published.seeds)
        row["Published, normalised"] = f"{published.mean:.2f}"
    else:
        scores = [it["score"] for it in runs]
        gain, decimals = abs(published.mean - runs[0]["random"]), _decimals(scores)
    if not np.isfinite(scores).all():
        return row
    value, low, high = (f"{it:+.{decimals}f}" for it in agreement.difference(scores, published))
    row["Difference"] = value if len(scores) < agreement.MIN_SEEDS else f"{value} ({low} to {high})"
    return {**row, "Verdict": agreement.verdict(scores, published, tolerance * gain)}


def _by_share(runs: Sequence[Record], published: Published, task: Record, aim: float) -> dict[str, str]:
    scores, random = [it["score"] for it in runs], runs[0]["random"]
    if published.mean <= random:
        return {}
    share = (np.mean(scores) - random) / (published.mean - random)
    low, high = bootstrap_interval(scores, lambda it: it.mean(-1))
    otherwise = "meets, by its interval" if low <= published.mean <= high else "**falls short**"
    return {"Share": f"{share:.2f}", "Verdict": "meets" if share >= aim else otherwise}


def _by_margin(runs: Sequence[Record], published: Published, task: Record, margin: float) -> dict[str, str]:
    ours, theirs = np.mean([_normalized(it) for it in runs]), _normalized({**task, "score": published.mean})
    if not np.isfinite(ours):
        return {}
    otherwise = agreement.ABOVE if ours > theirs else agreement.BELOW
    return {
        "Published, normalised": f"{theirs:.2f}",
        "Verdict": "matches" if abs(ours - theirs) <= margin else otherwise,
    }


_JUDGES = {"tolerance": _by_tolerance, "share": _by_share, "margin": _by_margin}


def _seed_list(seeds: Sequence[int], planned: Sequence[int]) -> str:
    """Such as '0 to 2, of 5'."""
    in_a_row = len(seeds) > 2 and list(seeds) == list(range(seeds[0], seeds[-1] + 1))
    listed = f"{seeds[0]} to {seeds[-1]}" if in_a_row else ", ".join(map(str, seeds))
    return listed if set(planned) <= set(seeds) else f"{listed} (of {len({*planned, *seeds})})"


def _row(recipe: Recipe, cell: Cell, runs: Sequence[Record], planned_seeds: Sequence[int]) -> dict[str, str]:
    done = [it for it in runs if "missing" not in it]
    scores = [it["score"] for it in done]
    decimals = _decimals(scores)
    row = {
        "Task": markdown_text(cell.task),
        "Trajectories": str(cell.trajectories or ""),
        "Method": markdown_text(cell.method),
        "Settings": WHOSE_SETTINGS.get(runs[0].get("settings") or "", ""),
        "Seeds": _seed_list([it["seed"] for it in runs], planned_seeds),
        "By seed": ", ".join("--" if "missing" in it else f"{it['score']:.{decimals}f}" for it in runs),
    }
    if done:
        row["Steps"] = f"{done[0]['curve'][-1][0]:.1e}".replace("e+0", "e") if done[0]["curve"] else ""
        row["Return"] = f"{np.mean(scores):.{decimals}f}"
        if len(done) > 1:  # the source's spread, which a tolerance goes with, is a sample's
            row["Return"] += f" ± {np.std(scores, ddof=int('tolerance' in recipe.verdict)):.{decimals}f}"
        normalized = np.mean([_normalized(it) for it in done])
        row["Normalised"] = f"{normalized:.2f}" if np.isfinite(normalized) else ""

    published = recipe.published(cell)
    if published is None:
        return row
    row["Published"] = f"{published.mean:g}" + ("" if published.std is None else f" ± {published.std:g}")
    row["Verdict"] = "no verdict"
    ((rule, threshold),) = recipe.verdict.items()
    if done:
        row.update(_JUDGES[rule](done, published, recipe.tasks[cell.task], threshold))
    if len(done) < len(runs):
        row["Verdict"] = "incomplete"
    return row


def rows(recipe: Recipe, results: Results) -> dict[Cell, dict[str, str]]:
    """Each cell's row of the table, as Markdown by column."""
    planned = recipe.seeds_of_the_protocol()
    cells = by_cell(recipe, _on_one_scale(results["runs"]))
    return {cell: _row(recipe, cell, runs, planned.get(cell, [])) for cell, runs in cells.items()}


def table(recipe: Recipe, results: Results) -> str:
    filled = rows(recipe, results).values()
    columns = [name for name in _COLUMNS if any(row.get(name) for row in filled)]
    return markdown_grid(columns, [[row.get(name, "") for name in columns] for row in filled])


def _caption(recipe: Recipe, results: Results) -> str:
    if recipe.last_episodes:
        score = f"the mean return of each run's last {recipe.last_episodes} training episodes, with sampled actions"
    elif recipe.score == "training":
        score = "the mean training return at the end of each run, with sampled actions"
    else:
        score = str(Protocol(stochastic=recipe.score == "stochastic"))
    sample = "sample " if "tolerance" in recipe.verdict else ""
    sentences = [
        f"{recipe.title}. Source: {recipe.source}.",
        f"Scores are {score}; ± is the {sample}standard deviation over seeds.",
        *(_RULES[name].format(value) for name, value in recipe.verdict.items()),
    ]
    if not any(recipe.published(cell_of(it)) for it in results["runs"]):
        sentences.append("This is a comparison only: it has no published numbers to be judged by.")

    done = [it for it in results["runs"] if "missing" not in it]
    commits = collections.Counter(" and ".join(it.get("commits", [])) or "not recorded" for it in done)
    counts = [f"{name} ({count} run{'s' * (count > 1)})" for name, count in commits.items()]
    sentences.append(f"Budget: {results['budget']}. Processor: {results['processor']}.")
    if counts:
        sentences.append(f"Commit: {', '.join(counts)}.")
    return markdown_text(" ".join(sentences))


def report(recipe: Recipe, results: Results, picture: str | None) -> str:
    """Markdown, without a heading."""
    parts = [_caption(recipe, results), table(recipe, results)]
    if picture:
        parts.append(f"![{markdown_text(recipe.title)}]({picture})")
    missing = [f"{cell_of(it)}/seed={it['seed']}: {it['missing']}" for it in results["runs"] if "missing" in it]
    for title, lines in (("Missing runs:", missing), ("How this differs from the source:", results["differences"])):
        if lines:
            parts += [title, "\n".join(f"- {markdown_text(it)}" for it in lines)]
    return "\n\n".join(parts)


def plot(recipe: Recipe, results: Results, path: Path) -> bool:
    """Returns whether there was anything to draw."""
    panels: Any = collections.defaultdict(lambda: collections.defaultdict(list))
    experts: Any = collections.defaultdict(list)
    for run in _on_one_scale(results["runs"]):
        if "missing" in run:
            continue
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
