"""Writes the tables of docs/results.md and the plots, from the scores beside it.

python docs/results/rebuild.py
"""

from __future__ import annotations

import collections
import re
from pathlib import Path

import numpy as np
import pandas as pd

from baselines_imit import load_demonstrations
from baselines_imit.studies import agreement, figures, results, verdicts
from baselines_imit.studies import recipe as recipes
from baselines_imit.studies.table import markdown_grid

FOLDER = Path(__file__).resolve().parent
PAGE = FOLDER.with_suffix(".md")
GENERATED = re.compile(r"(<!-- begin (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
OUTCOMES = {
    agreement.AGREES: "agree",
    agreement.ABOVE: "above",
    agreement.BELOW: "below",
    agreement.UNDECIDED: "with too few seeds",
}


def committed() -> dict[str, tuple[recipes.Recipe, results.Results]]:
    """The recipes that have a results file here."""
    found = [recipes.load(path.stem) for path in sorted(FOLDER.glob("*.json"))]
    return {recipe.name: (recipe, results.read(FOLDER / f"{recipe.name}.json", recipe)) for recipe in found}


def tally(rows: list[dict[str, str]], words: dict[str, str]) -> str:
    counts = collections.Counter(row.get("Verdict") for row in rows)
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in words.items() if counts[verdict])


def overview_row(recipe: recipes.Recipe, saved: results.Results) -> list[str]:
    """Of two rows with the source's settings for one of its cells, the later counts."""
    cells = {recipe.source_cell(cell) for cell in recipe.seeds_of_the_protocol()}
    rows, sources = verdicts.rows(recipe, saved), verdicts.WHOSE_SETTINGS["source"]
    faithful = list({recipe.source_cell(cell): it for cell, it in rows.items() if it["Settings"] == sources}.values())
    others = [row for row in rows.values() if row["Settings"] != sources]
    start = [f"[{recipe.name}](#{recipe.name})", str(len(cells)), str(len(faithful))]
    if not recipe.verdict:
        return [*start, "a comparison", "", str(len(others) or "")]
    agreeing = sum(row["Verdict"] == agreement.AGREES for row in faithful)
    rest = tally(faithful, {verdict: word for verdict, word in OUTCOMES.items() if verdict != agreement.AGREES})
    return [*start, str(agreeing), rest, f"{len(others)}: {tally(others, OUTCOMES)}" if others else ""]


def overview() -> str:
    columns = [
        "Paper",
        "Cells",
        "Run by its protocol",
        "Of those, agree",
        "The rest of those",
        "Rows with our settings",
    ]
    judged_first = sorted(committed().values(), key=lambda it: not it[0].verdict)
    return markdown_grid(columns, [overview_row(*it) for it in judged_first])


def rebuilt(page: str) -> str:
    """Fills each block between <!-- begin NAME --> and <!-- end -->, where NAME is a recipe or 'overview'."""
    blocks = {name: verdicts.report(*it, f"results/{name}.png") for name, it in committed().items()}
    blocks["overview"] = overview()
    return GENERATED.sub(lambda block: f"{block[1]}\n{blocks[block[2]]}\n\n{block[3]}", page)


def draw_dac() -> None:
    """From the curves of off-policy.csv, beside the shipped demonstrations' returns."""
    panels: dict[str, dict[str, list[np.ndarray]]] = {}
    for run in pd.read_csv(FOLDER / "off-policy.csv").query("alg == 'dac'").itertuples():
        curve = np.array([point.split(":") for point in run.training_return_by_step.split()], float)
        panels.setdefault(run.task, {"dac": []})["dac"].append(curve.T)
    data = FOLDER.parents[1] / "data"
    experts = {
        task: [it.rews.sum() for it in load_demonstrations(data / task / "demonstrations.npz")] for task in panels
    }
    figures.draw_curves(FOLDER.parent / "learners" / "dac.png", panels, experts)


if __name__ == "__main__":
    draw_dac()
    PAGE.write_text(rebuilt(PAGE.read_text("utf-8")), "utf-8")
    for name, (recipe, saved) in committed().items():
        verdicts.plot(recipe, saved, FOLDER / f"{name}.png")
