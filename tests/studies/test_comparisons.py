"""sweep, table and plot."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import json_of
from helpers import ROOT, TESTS

from baselines_imit import run
from baselines_imit.studies import figures, sweep
from baselines_imit.studies.runs import Run, find_runs, name_methods
from baselines_imit.studies.summary import summarize


def fake_run(folder, model="CartPole-v0", finished=True, returns=(10, 20), **settings):
    """Its model is the shipped expert."""
    Path(folder).mkdir(parents=True)
    config = {"settings": {"alg": "gail", "env": model, "seed": 0, **settings}, "ranks": 1}
    Path(folder, "config.json").write_text(json.dumps({**config, "demonstrations": {"return_mean": 200.0}}))
    Path(folder, "progress.csv").write_text(
        "TimestepsSoFar,EpRewMean\n" + "".join(f"{100 * i},{it}\n" for i, it in enumerate(returns, 1))
    )
    shutil.copy(ROOT / "data" / model / "expert", Path(folder, "model-final" if finished else "model-3"))
    if finished:
        Path(folder, "learning_curve.png").touch()


def printed(capsys, *args):
    capsys.readouterr()
    run.main(list(map(str, args)))
    return capsys.readouterr().out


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


def test_curves_from_live_runs_and_from_old_monitors(capsys):
    fake_run("runs/a", returns=(10, 20, 30), num_expert_trajs=4)
    fake_run("runs/b", finished=False, returns=(30, 40), seed=1, num_expert_trajs=4)
    with open("runs/b/progress.csv", "a") as torn:
        torn.write("30")
    x, y = figures._over_seeds([figures.learning_curve(it) for it in find_runs(["runs"])], smooth=1)
    assert (x[[0, -1]].tolist(), y[:, -1].tolist()) == ([100, 200], [20, 40])

    Path("old/ppo/0").mkdir(parents=True)
    for rank, start in enumerate((100, 101)):
        header = json.dumps({"t_start": start, "env_id": "Hopper-v1"})
        Path(f"old/ppo/0/{rank}.monitor.csv").write_text(f"# {header}\nr,l,t\n{rank},10,1\n{rank + 2},20,3\n")
    (old,) = find_runs(["old"])
    np.testing.assert_allclose(figures.learning_curve(old), [[10, 20, 40, 60], [0, 0.5, 1, 1.5]])

    assert "Unfinished: runs/b" in printed(capsys, "plot", "runs", "old", "--out=curves.svg")
    assert all(
        words in Path("curves.svg").read_text() for words in ("Hopper-v1", "gail (n = 2)", "ppo (n = 1)", "expert")
    )
    printed(capsys, "plot", "runs", "--x=trajectories", "--episodes=1", "--out=scores.pdf")
    assert Path("scores.pdf").read_bytes().startswith(b"%PDF")


def test_trials_are_stable_and_shards_cover_them(capsys, refused):
    config = {"grid": {"gamma": ["0.9", "0.99"]}, "random": {"lr": {"loguniform": ["1e-5", "1e-1"]}}, "seeds": [0, 1]}
    few, many = (sweep.trials_of({**config, "samples": it}, Path()) for it in (1, 200))
    assert all(trial in many for trial in few)
    assert len({trial.name for trial in many}) == 800
    assert np.median([trial.settings["lr"] for trial in many]) == pytest.approx(1e-3, rel=0.7)

    Path("s.yaml").write_text(
        "settings: {alg: ppo2, env: Pendulum-v0, env_kwargs: {g: 5}}\ngrid: {num_hidden: [8, [8, 4]]}\nseeds: [0, 1]"
    )
    shards = [
        printed(capsys, "sweep", "s.yaml", "--dry-run", f"--shard={it}").splitlines()
        for it in ("0/3", "1/3", "2/3", "0/1")
    ]
    assert sorted([*shards[0], *shards[1], *shards[2]]) == sorted(shards[3])
    assert "--env_kwargs={'g': 5} --num_hidden=[8, 4] --seed=1" in shards[3][-1]
    for text, words in [
        ("grids: {}", "Did you mean 'grid'"),
        ("settings: {alg: ppo2, env: Pendulum-v0}\ngrid: {gamma: [1, 2]}", "trial gamma=2"),
        ("random: {lr: [1, 2]}", "loguniform"),
    ]:
        Path("s.yaml").write_text(text)
        assert words in refused("sweep", "s.yaml")
    assert not Path("log").exists()


def test_a_sweep_goes_past_a_failure_and_on_from_where_it_was(capsys, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    settings = "settings: {alg: trpo_mpi, max_iters: 3, timesteps_per_batch: 40, num_eval: 0}"
    Path("s.yaml").write_text(settings + "\ngrid: {env: ['toy_envs:Raises-v0', CartPole-v0]}")
    with pytest.raises(SystemExit) as stop:
        run.main(["sweep", "s.yaml", "--out=out"])
    assert stop.value.code == 1
    assert "FAILED: RuntimeError: the robot caught fire" in capsys.readouterr().out
    (model,) = Path("out/env=CartPole-v0").glob("model-[0-9]")
    written = model.stat().st_mtime_ns
    assert "CartPole-v0: finished" in printed(capsys, "sweep", "s.yaml", "--out=out", "--shard=1/2")
    assert model.stat().st_mtime_ns == written
