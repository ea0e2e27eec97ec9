"""Statistics over tasks. The expected numbers are those of rliable 1.2.0 for the same scores."""

import csv
import functools
import io
from pathlib import Path

import pytest
from conftest import json_of
from fake_runs import fake_run, printed

from baselines_imit.studies import aggregates

X = [[1.14, 0.74, 1.16, 0.86, 0.85, 0.74], [0.35, 0.72, 0.31, 0.87, 0.4, 0.46], [1.0, 0.82, 1.08, 0.84, 1.16, 0.96]]
Y = [[0.71, 0.93, 0.88, 0.51, 0.56, 0.53], [0.61, 0.64, 0.48, 0.52, 0.51, 0.48], [0.58, 0.9, 0.78, 0.91, 0.66, 0.8]]
RLIABLE = {
    "iqm": (0.84, 0.746, 0.933),
    "mean": (0.8033333333333333, 0.7272, 0.8833),
    "median": (0.915, 0.7783, 1.01),
    "optimality_gap": (0.22666666666666657, 0.1594, 0.2895),
}
PROFILE = {
    0.25: (1, 1, 1),
    0.5: (14 / 18, 0.6667, 0.8889),
    0.82: (10 / 18, 0.3889, 0.7222),
    1: (4 / 18, 0.0556, 0.3889),
}
TASKS = ("Hopper-v2", "Walker2d-v2", "Ant-v2")
FLAGS = [
    "--metric=training_return",
    f"--expert_return={dict(zip(TASKS, (100, 200, 300)))}",
    f"--random_return={dict.fromkeys(TASKS, 0)}",
]


def assert_agrees(ours, theirs):
    """The intervals come from other resamples."""
    assert ours[0] == pytest.approx(theirs[0], abs=1e-12)
    assert ours[1:] == pytest.approx(theirs[1:], abs=0.01)


@pytest.mark.parametrize("name", RLIABLE)
def test_aggregates_agree_with_rliable(name):
    assert_agrees(aggregates.estimate(aggregates.STATISTICS[name], X), RLIABLE[name])


def test_profiles_and_the_probability_of_improvement_agree_with_rliable():
    for threshold, expected in PROFILE.items():
        assert_agrees(
            aggregates.estimate(functools.partial(aggregates.fraction_above, threshold=threshold), X), expected
        )
    assert_agrees(aggregates.estimate(aggregates.probability_of_improvement, X, Y), (2 / 3, 0.4907, 0.8333))
    assert aggregates.estimate(aggregates.probability_of_improvement, X, X).value == 0.5


def test_a_task_with_more_seeds_weighs_no_more():
    for statistic in (aggregates.interquartile_mean, aggregates.mean, aggregates.optimality_gap):
        assert aggregates.estimate(statistic, [[0, 0], [1] * 10]).value == pytest.approx(0.5)
    assert aggregates.estimate(aggregates.mean, [[0], [1, 3]]) == (1, None, None)


@pytest.fixture
def three_tasks():
    for alg, scores in (("x", X), ("y", Y), ("z", X[:2])):
        for number, (task, seeds) in enumerate(zip(TASKS, scores), 1):
            for seed, score in enumerate(seeds):
                fake_run(f"runs/{alg}/{task}/{seed}", returns=[0, 100 * number * score], alg=alg, env=task, seed=seed)


@pytest.mark.usefixtures("three_tasks")
def test_a_table_over_tasks(capsys):
    table = json_of("table", capsys, "runs", "--aggregate", *FLAGS)
    of_x = {it["statistic"]: it["value"] for it in table["aggregates"] if it["column"] == "x"}
    assert of_x == pytest.approx({name: value for name, (value, _, _) in RLIABLE.items()})
    assert table["notes"] == ["'z' has no aggregate, since it has no score on 'Ant-v2'."]

    text = printed(capsys, "table", "runs", "--aggregate", *FLAGS)
    assert "| All tasks: IQM | 0.84 [" in text
    assert "| All tasks: P(beats y) | 0.67 [" in text
    assert "| All tasks: P(beats x) | -- | 0.33 [" in text
    assert "| All tasks | 1 | x | 0.84 [" in printed(
        capsys, "table", "runs", "--aggregate", "--rank", "--statistic=iqm", *FLAGS
    )
    rows = csv.DictReader(io.StringIO(printed(capsys, "table", "runs", "--aggregate", "--format=csv", *FLAGS)))
    assert [(row["column"], round(float(row["value"]), 2)) for row in rows if row["over"]] == [("x", 0.67), ("y", 0.33)]


@pytest.mark.usefixtures("three_tasks")
@pytest.mark.parametrize(
    ("flag", "words"),
    [("--kind=intervals", "Optimality gap"), ("--kind=profile", "Fraction of runs"), ("--kind=improvement", "P(y ")],
)
def test_plots_over_tasks(capsys, flag, words):
    assert "'z' has no aggregate" in printed(capsys, "plot", "runs", flag, "--out=a.svg", *FLAGS)
    assert words in Path("a.svg").read_text("utf-8")
