"""reproduce, its recipes and its verdicts."""

import json
import re
from pathlib import Path

import pytest
from helpers import ROOT, TESTS

from baselines_imit import run
from baselines_imit.commands.train import plan_from
from baselines_imit.studies import recipe as recipes
from baselines_imit.studies import results, verdicts

SAVED = TESTS / "formats" / "version-1" / "reproduce"
TINY = SAVED / "tiny.yaml"


def reproduce(capsys, *args):
    capsys.readouterr()
    run.main(["reproduce", *map(str, args)])
    return capsys.readouterr().out


def test_a_tiny_recipe_runs_in_shards_and_its_report_can_be_rebuilt(capsys, evaluate):
    flags = [TINY, "--out=out", f"--experts={ROOT / 'data' / 'CartPole-v0'}"]
    assert "without --shard" in reproduce(capsys, *flags, "--shard=1/2")
    partial = reproduce(capsys, *flags, "--report_only")
    assert "trajectories=1/seed=0: it has not started" in partial
    assert "incomplete" in partial

    reproduce(capsys, *flags)
    report, (one, two) = Path("out/report.md").read_text(), json.loads(Path("out/results.json").read_text())["runs"]
    assert two["score"] == evaluate("out/CartPole-v0/BC/trajectories=2/seed=0")["return_mean"]
    assert (one["expert"], one["random"]) == (200, pytest.approx(22, abs=4))
    assert re.findall(r"(\S+) \|$", report, re.MULTILINE)[2:] == ["above", "**below**"]
    assert report.endswith("- It is short.\n- The expert is \\*another\\* one.\n")
    reproduce(capsys, TINY, "--results=out/results.json", "--out=again")
    assert Path("again/report.md").read_text() == report
    assert Path("again/plot.png").read_bytes() == Path("out/plot.png").read_bytes()


def test_results_of_version_1_open(capsys):
    assert "| CartPole-v0 | 2 | BC |" in reproduce(capsys, TINY, f"--results={SAVED / 'results.json'}")


@pytest.mark.parametrize(
    ("name", "cell", "scores", "verdict"),
    [
        ("mujoco1m", ("Reacher-v2", None, "ppo2"), [-11.6] * 3, "meets"),  # 85% of the way from -40 is -11.7
        ("mujoco1m", ("Reacher-v2", None, "ppo2"), [-11.8] * 3, "**falls short**"),
        ("mujoco1m", ("Reacher-v2", None, "ppo2"), [-30, -20, -1], "meets, by its interval"),
        ("ho-ermon-2016", ("Ant-v2", 4, "GAIL"), [-40 + 66], "matches"),  # the paper's is 0.758
        ("ho-ermon-2016", ("Ant-v2", 4, "GAIL"), [-40 + 65], "**below**"),
        ("ho-ermon-2016", ("Ant-v2", 4, "GAIL"), [-40 + 86], "above"),
    ],
)
def test_verdicts(name, cell, scores, verdict):
    shared = {**recipes.Cell(*cell)._asdict(), "random": -40, "expert": 60, "curve": []}
    table = verdicts.table(recipes.load(name), {"runs": [{**shared, "score": it} for it in scores]})
    assert table.endswith(f"| {verdict} |")


@pytest.mark.parametrize("name", recipes.names())
def test_shipped_recipes_have_valid_runs(name):
    recipe = recipes.load(name)
    for budget in recipes.BUDGETS:
        for planned in {it.cell: it for it in recipe.plan(budget, "shipped")}.values():
            assert plan_from(planned.trial.flags(Path())[:-1]).options.env == planned.cell.task
            assert (recipe.published(planned.cell) is not None) == bool(recipe.verdict)


@pytest.mark.parametrize("name", recipes.names())
def test_the_manual_shows_what_the_committed_scores_give(name):
    recipe = recipes.load(name)
    saved = results.read(ROOT / "docs" / "results" / f"{name}.json", recipe)
    assert verdicts.report(recipe, saved, f"results/{name}.png") in (ROOT / "docs" / "results.md").read_text("utf-8")
    planned = [(it.cell, it.seed) for it in recipe.plan(saved["budget"], "given")]
    assert [(results.cell_of(it), it["seed"]) for it in saved["runs"]] == planned


def test_listing_and_a_dry_run_write_nothing(capsys):
    assert "ho-ermon-2016" in reproduce(capsys, "--list")
    lines = reproduce(capsys, "mujoco1m", "--dry-run", "--tasks=Hopper,Reacher-v2", "--budget=paper").splitlines()
    assert re.match(r"24 run\(s\): roughly \d+ minutes", lines[-1])
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rules:", "rule:", "Did you mean 'rules'"),
        ("budget: paper", "method: GAIL", "one of BC, not 'GAIL'"),
        ("max_iters", "max_iter", "max_iters"),
        ("seeds: [0]", "seeds: [0, 0]", "each once"),
        ("seeds: [0]", "seeds: [a]", "not in a recipe's form"),
        ("random: 20, ", "", "`random` and `expert`"),
        ("version: 1", "version: 2", "version 1"),
    ],
)
def test_a_faulty_recipe_is_explained(refused, old, new, words):
    Path("r.yaml").write_text(TINY.read_text().replace(old, new))
    assert words in refused("reproduce", "r.yaml")
    assert not Path("log").exists()


def test_faulty_flags_are_explained(refused):
    assert "Did you mean 'mujoco1m'" in refused("reproduce", "mujoco")
    assert "has no task Ant" in refused("reproduce", "mujoco1m", "--tasks=Ant")
    assert "no CartPole-v0.h5" in refused("reproduce", "ho-ermon-2016", "--experts=.", "--tasks=CartPole")
    assert "not of sil-2018" in refused("reproduce", "sil-2018", f"--results={SAVED / 'results.json'}")
    assert "not a results.json" in refused("reproduce", TINY, f"--results={TINY}")
