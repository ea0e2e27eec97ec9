"""table, and the choice and the names of runs."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import json_of
from fake_runs import fake_run, printed, sha256

from baselines_imit.demos import Trajectory, save_demonstrations
from baselines_imit.studies.runs import Run, find_runs, name_methods
from baselines_imit.studies.summary import summarize

FROM_LOGS = "--metric=training_return"


def test_statistics():
    assert summarize([1, 3], "mean") == (2, 1, 3)
    assert summarize([9, 1, 2], "median") == (2, 1, 9)
    value, low, high = summarize([-100, 1, 2, 3, 4, 5, 6, 100], "iqm")
    assert -100 < low < value == 3.5 < high < 100


def test_methods_are_named_by_what_tells_them_apart():
    def named(*settings):
        return name_methods([Run(Path(), {"settings": {"alg": "gail", "env": "A", **it}}) for it in settings])

    assert named({"seed": 0, "gamma": 1}, {"seed": 1, "gamma": 1, "keep_last": 3}) == ["gail", "gail"]
    assert named({"gamma": 1}, {"gamma": 2, "env": "B"}) == ["gail", "gail"]
    assert named({"preset": "a", "gamma": 1}, {"preset": "b", "gamma": 2}) == ["gail preset=a", "gail preset=b"]
    assert named({"gamma": 1}, {"gamma": 2}, {"alg": "bc"}) == ["gail gamma=1", "gail gamma=2", "bc"]


def test_a_table_scores_as_evaluate_does_and_caches_by_content(capsys, evaluate):
    fake_run("runs/a", "Pendulum-v0")
    fake_run("runs/b", "Pendulum-v0", finished=False, seed=1)
    fake_run("runs/c", "Pendulum-v0", seed=2)
    Path("runs/c/model-final").unlink()
    assert "no cached score" in printed(capsys, "table", "runs", "--table-only")

    table = json_of("table", capsys, "runs", "--episodes=2")
    (cell,) = table["cells"]
    assert (cell["value"], cell["seeds"]) == (evaluate("runs/a", "--episodes=2")["return_mean"], [0, 1])
    assert [note.split()[0] for note in table["notes"]] == ["Unfinished,", "Left"]
    text = printed(capsys, "table", "runs", "--episodes=2", "--table-only")
    assert f"| Pendulum-v0 | {cell['value']:.1f} ± 0.0 |" in text
    assert all(words in text for words in ("2 episodes with deterministic actions", "Seeds: 0, 1.", "runs/c"))

    with open("runs/a/model-final", "ab") as changed:
        changed.write(b"0")
    assert json_of("table", capsys, "runs", "--episodes=2", "--table-only")["cells"][0]["seeds"] == [1]


def test_sections_and_names_that_stay_text(capsys, refused):
    fake_run("runs/a", gamma=0.9)
    fake_run("runs/b", gamma=0.99)
    fake_run("runs/c", "MountainCar-v0", gamma=0.9)
    section = "{name: '=pole_1 & 50%|', runs: runs/*, where: {env: CartPole-v0}, methods: {near: {gamma: 9e-1}}}"
    Path("t.yaml").write_text(
        f"episodes: 1\nnormalize: true\nscale_factor: 100\nrename: {{near: '@x'}}\nsections: [{section}]"
    )
    assert "| =pole_1 \\& 50%\\| | 100.00 ± 0.00 |" in printed(capsys, "table", "t.yaml")
    assert "{}=pole\\_1 \\& 50\\%\\textbar{} & $100.00 \\pm 0.00$" in printed(
        capsys, "table", "t.yaml", "--format=latex"
    )
    (row,) = csv.DictReader(io.StringIO(printed(capsys, "table", "t.yaml", "--format=csv")))
    assert (row["row"], row["column"], row["task"], row["value"]) == ("'=pole_1 & 50%|", "'@x", "CartPole-v0", "100.0")

    for text, words in [
        ("sections: [{name: a, runs: runs/*}]", "mixes the tasks CartPole-v0 and MountainCar-v0"),
        ("sections: [{name: a, runs: nowhere/*}]", "nowhere/*"),
        ("sections: [{name: a, runs: runs, where: {gama: 1}}]", "Did you mean 'gamma'"),
        ("sections: [{name: a, run: runs}]", "Unknown key 'run'"),
        ("episode: 1", "Did you mean 'episodes'"),
    ]:
        Path("t.yaml").write_text(text.replace("runs/*}", "runs/*, methods: {all: {alg: gail}}}"))
        assert words in refused("table", "t.yaml")
    Path("empty").mkdir()
    assert "empty holds no run" in refused("table", "runs", "empty")
    assert "no folder missing" in refused("plot", "missing")


def test_a_module_that_only_a_run_names_is_not_imported(capsys):
    Path("marker.py").write_text("open('imported', 'w')")
    fake_run("runs/a", env="marker:Env-v0")
    assert "needs --modules=marker" in printed(capsys, "table", "runs")


def test_a_function_that_only_a_run_names_is_not_called(capsys):
    fake_run("runs/a", env="os:mkdir", env_kwargs="{'path': 'called'}")
    assert "needs --modules=os" in printed(capsys, "table", "runs")
    assert not Path("called").exists()


def test_a_search_is_named_by_all_its_settings_and_ranked(capsys):
    for number, (rate, weight, score) in enumerate([(0.1, 5.0, 30), (0.2, 6.0, 90), (0.3, 7.0, 60), (0.4, 8.0, 60)]):
        command = f"run.py --d_stepsize={rate} --entcoeff {weight}"
        settings = dict(d_stepsize=rate, ent_coef=weight, follows=number)
        fake_run(f"runs/{number}", returns=[score], command=command, **settings)
    ranking = json_of("table", capsys, "runs", "--rank", FROM_LOGS)["ranking"]
    assert [(it["rank"], it["value"]) for it in ranking] == [(1, 90), (2, 60), (2, 60), (4, 30)]
    text = printed(capsys, "table", "runs", "--rank", FROM_LOGS)
    assert text.splitlines()[2] == "| CartPole-v0 | 1 | gail d_stepsize=0.2 ent_coef=6.0 | 90.0 ± 0.0 |"


def test_demonstrations_are_told_apart_by_content():
    def named(*files):
        configs = [
            {"settings": {"alg": "bc", "expert_trajs_path": path}, "demonstrations": {"sha256": sha}}
            for path, sha in files
        ]
        return name_methods([Run(Path(), config) for config in configs])

    assert named(("a.npz", "1"), ("./moved.npz", "1")) == ["bc", "bc"]
    assert named(("a.npz", "1"), ("b.npz", "2")) == ["bc expert_trajs_path=a.npz", "bc expert_trajs_path=b.npz"]
    assert named(("a.npz", "1"), ("a.npz", "2")) == ["bc demonstrations=1", "bc demonstrations=2"]


@pytest.fixture
def runs_on_parts_of_a_file():
    """The file's episodes have the returns 190, 110, 60 and 40. Every run ends at a return of 60."""
    episodes = [Trajectory(np.zeros((2, 4)), np.zeros(1, int), np.array([it])) for it in (190.0, 110.0, 60.0, 40.0)]
    save_demonstrations("demos.npz", episodes)
    for count, mean in ((1, 190), (2, 150)):
        used = {"sha256": sha256("demos.npz"), "episodes": count, "return_mean": mean}
        fake_run(f"runs/{count}", returns=[60], used=used, num_expert_trajs=count, expert_trajs_path="demos.npz")
    fake_run("runs/ppo", returns=[60], alg="ppo2")
    config = json.loads(Path("runs/ppo/config.json").read_text())
    Path("runs/ppo/config.json").write_text(json.dumps({"settings": config["settings"]}))


def normalized(capsys, *args):
    table = json_of("table", capsys, *args, "--normalize", "--random_return=20", FROM_LOGS)
    return [cell["value"] for cell in table["cells"]], table


@pytest.mark.usefixtures("runs_on_parts_of_a_file")
def test_all_runs_of_a_task_are_on_the_scale_of_the_whole_file(capsys, monkeypatch):
    values, table = normalized(capsys, "runs")
    assert values == [0.5, 0.5, 0.5]
    assert "random is 20 and the expert is 100 (the 4 episodes of demos.npz)" in table["caption"]
    assert normalized(capsys, "runs", "--expert_return=60")[0] == [1, 1, 1]

    monkeypatch.chdir("runs")
    assert normalized(capsys, "./1")[0] == [0.5]
    Path("../demos.npz").unlink()
    assert normalized(capsys, ".")[0] == [0.5, 0.5, 0.5]  # from the cache


@pytest.mark.usefixtures("runs_on_parts_of_a_file")
def test_without_the_file_the_scale_is_still_one_and_says_what_it_is(capsys):
    save_demonstrations("demos.npz", [Trajectory(np.zeros((2, 4)), np.zeros(1, int), np.array([500.0]))])
    values, table = normalized(capsys, "runs")
    assert values == [40 / 130] * 3
    assert "the expert is 150 (the 2 episodes that a run used" in table["caption"]

    fake_run("runs/other", returns=[60], used={"sha256": "other", "episodes": 9, "return_mean": 220})
    values, table = normalized(capsys, "runs")
    assert values == [0.2] * 4
    assert "used different demonstrations" in table["notes"][0]
    assert "worse than random" in normalized(capsys, "runs", "--expert_return=0")[1]["notes"][0]


def test_no_doubtful_model_is_scored_without_a_note(capsys):
    fake_run("runs/untrained", returns=[])
    Path("runs/stopped").mkdir()
    Path("runs/stopped/progress.csv").touch()
    shutil.copy("runs/untrained/model-final", "shared")
    for seed in (1, 2, 3):
        fake_run(f"runs/{seed}", seed=seed, save_path="shared", finished=seed < 3)
        next(Path(f"runs/{seed}").glob("model-*")).unlink()
    table = json_of("table", capsys, "runs", "--episodes=1")
    assert [(cell["row"], cell["column"], cell["seeds"]) for cell in table["cells"]] == [
        ("CartPole-v0", "gail", [1, 2, 0])
    ]
    assert table["notes"] == [
        "The runs runs/1 and runs/2 have the same save_path, so shared stands for both.",
        "Left out: runs/3: it has saved no model yet",
        "Untrained, since it ended before its first update: runs/untrained",
        "Left out: runs/stopped: it was stopped before it logged anything",
    ]
    assert "unknown env" not in printed(capsys, "table", "runs", "--episodes=1", "--format=latex")


def test_one_seed_gets_no_interval(capsys):
    fake_run("runs/a")
    table = json_of("table", capsys, "runs", "--statistic=iqm", FROM_LOGS)
    assert [table["cells"][0][key] for key in ("value", "low", "high")] == [20, None, None]
    assert "One seed gives no interval" in table["notes"][0]
    assert "| CartPole-v0 | 20.0 |" in printed(capsys, "table", "runs", "--statistic=iqm", FROM_LOGS)
    fake_run("runs/b", seed=1)
    assert "too narrow" in printed(capsys, "table", "runs", "--statistic=iqm", FROM_LOGS)


def test_rows_by_a_setting_with_new_names(capsys, refused):
    for alg, count in [("bc", 10), ("bc", 2), ("gail", 10), ("gail", 2)]:
        fake_run(f"runs/{alg}{count}", returns=[count + len(alg)], alg=alg, num_expert_trajs=count)
    names = '--rename={"gail": "GAIL", "num_expert_trajs": "n", "CartPole-v0": "Pole", "gial": "x"}'
    text = printed(capsys, "table", "runs", "--rows=num_expert_trajs", names, "--statistic=iqm", FROM_LOGS)
    assert text.startswith(
        "|  | bc | GAIL |\n| --- | --- | --- |\n| Pole n=2 | 4.0 | 6.0 |\n| Pole n=10 | 12.0 | 14.0 |"
    )
    assert "Nothing is called 'gial'" in text
    assert len(json_of("table", capsys, "runs", '--where={"alg": "bc"}', FROM_LOGS)["cells"]) == 2
    assert "Did you mean 'num_expert_trajs'" in refused("table", "runs", "--rows=num_expert_traj")


def test_runs_are_found_through_links_and_below_runs_but_not_where_they_were_set_aside():
    for folder in ("runs", "runs/earlier", "runs/earlier-2", "runs/sweep/10", "runs/sweep/9", "elsewhere"):
        fake_run(folder)
    Path("runs/link").symlink_to("../elsewhere")
    Path("runs/loop").symlink_to(".")
    assert [str(it) for it in find_runs(["runs"])] == ["runs", "runs/link", "runs/sweep/9", "runs/sweep/10"]
