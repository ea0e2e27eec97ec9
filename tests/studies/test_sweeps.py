"""A sweep's file, its checks, and running its trials."""

import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import json_of
from fake_runs import printed
from helpers import CARTPOLE_DEMONSTRATIONS, TESTS

from baselines_imit import run
from baselines_imit.studies.sweep import Trial
from baselines_imit.studies.sweep_file import read_sweep, trials_of

OWN = """
from baselines_imit.algorithms.trpo import TrustRegionLearner
from baselines_imit.common.layers import fc

class Mine(TrustRegionLearner):
    pass

def tiny(x):
    return fc(x, "only", 3)
"""
PPO = "settings: {alg: ppo2, env: CartPole-v0}\n"


def test_trials_are_stable_and_shards_cover_them(capsys, refused):
    config = {"grid": {"gamma": ["0.9", "0.99"]}, "random": {"lr": {"loguniform": ["1e-5", "1e-1"]}}, "seeds": [0, 1]}
    few, many = (trials_of({**config, "samples": it}, Path()) for it in (1, 200))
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


@pytest.mark.slow
def test_a_sweep_goes_past_a_failure_and_on_from_where_it_was(capsys, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own.py").write_text(OWN)
    settings = "settings: {alg: 'own:Mine', network: 'own:tiny', max_iters: 3, timesteps_per_batch: 40, num_eval: 0}"
    Path("s.yaml").write_text(settings + "\ngrid: {env: ['toy_envs:Raises-v0', CartPole-v0]}")
    with pytest.raises(SystemExit) as stop:
        run.main(["sweep", "s.yaml", "--out=out"])
    assert stop.value.code == 1
    assert "FAILED: RuntimeError: the robot caught fire" in capsys.readouterr().out
    (model,) = Path("out/env=CartPole-v0").glob("model-[0-9]")
    written = model.stat().st_mtime_ns
    monkeypatch.setattr(Trial, "start", None)
    assert "CartPole-v0: finished" in printed(capsys, "sweep", "s.yaml", "--out=out", "--shard=1/2")
    assert model.stat().st_mtime_ns == written

    monkeypatch.setattr("baselines_imit.runtime.imports._named_by_user", set())
    flags = ["out/env=CartPole-v0", "--episodes=2"]
    assert "--modules=own" in printed(capsys, "table", *flags)
    (cell,) = json_of("table", capsys, *flags, "--modules=own")["cells"]
    score = json_of("evaluate", capsys, *flags, "--modules=own")
    assert (cell["column"], cell["value"]) == ("own:Mine", score["return_mean"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PPO + "grid: {save-path: [a]}", "save_path is given twice, or is the sweep's"),
        (PPO + "grid: {log-path: [a]}", "log_path is given twice, or is the sweep's"),
        (PPO + "grid: {save_pa: [a]}", "the same for every trial"),
        (PPO + "grid: {play: [true]}", "must train and end"),
        (PPO + "grid: {num_timesteps: [10,000, 20,500]}", "Line 2 of s.yaml has 10,000"),
        (PPO + "grid: {num_timesteps: [10,500, 20,600]}", "has 10,500"),
        (PPO + "grid: {num_timesteps: [10,000]}", "has 10,000"),
        (PPO + "grid: {gamma: [0,9, 1]}", "has 0,9"),
        (PPO + "random: {nsteps: {choice: [1,024]}}", "has 1,024"),
        (PPO + "grid: {lr: [1e-3, 0.001]}", "different values"),
        (PPO + "grid: {num_timesteps: [4096, 8192], total_timesteps: [2048]}", "have the same settings"),
        (PPO + "grid: {init_path: [nowhere]}", "No such file"),
        (PPO + "grid: {reward_path: [nowhere]}", "No such file"),
        (PPO + "grid: {env_kwargs: [{mass: 1}]}", "mass"),
        (PPO + "learners: {ppo: {gamma: 1}}", "Did you mean 'ppo2'"),
        ("settings: {alg: gail, env: CartPole-v0, expert_trajs_path: nowhere.npz}", "No such file"),
        ("settings: {alg: bc, env: CartPole-v0}\ngrid: {num_expert_trajs: [1, 999]}", "holds only"),
    ],
)
def test_a_dry_run_finds_the_mistake(refused, text, cause):
    Path("s.yaml").write_text(text)
    assert cause in refused("sweep", "s.yaml", "--dry-run")


def test_lists_without_spaces_keep_their_meaning():
    Path("s.yaml").write_text("grid: {nsteps: [128,256], num_hidden: [[64,128], [32]]}\nseeds: [0,1, 2]")
    assert len(trials_of(read_sweep(Path("s.yaml")), Path())) == 12


def test_cloning_does_not_take_the_budget_of_the_other_learners():
    def settings(**config):
        return {trial.name: trial.settings for trial in trials_of(config, Path(), notes.append)}

    notes = []
    assert settings(grid={"alg": ["bc", "gail"], "num_timesteps": [1000, 2000]}) == {
        "alg=bc": {"alg": "bc"},
        "alg=gail,num_timesteps=1000": {"alg": "gail", "num_timesteps": 1000},
        "alg=gail,num_timesteps=2000": {"alg": "gail", "num_timesteps": 2000},
    }
    assert "bc steps no env" in notes[0]
    assert settings(settings={"alg": "bc", "num_timesteps": 5})["run"]["num_timesteps"] == 5
    own = {"bc": {"num_timesteps": 7}, "gail": {"d_step": 2}}
    assert settings(settings={"max_iters": 3}, grid={"alg": ["bc", "gail"]}, learners=own) == {
        "alg=bc": {"alg": "bc", "num_timesteps": 7},
        "alg=gail": {"alg": "gail", "max_iters": 3, "d_step": 2},
    }


def test_a_finished_trial_starts_no_process_unless_its_inputs_have_changed(capsys, monkeypatch):
    Path("demos.pkl").write_bytes(CARTPOLE_DEMONSTRATIONS.read_bytes())
    text = "settings: {alg: bc, env: CartPole-v0, expert_trajs_path: demos.pkl, max_iters: 1, num_eval: 0, bc_l2: 1}"
    Path("s.yaml").write_text(text)
    (trial,) = trials_of(read_sweep(Path("s.yaml")), Path())
    run.main(trial.flags(Path("out")))
    started = []
    monkeypatch.setattr("baselines_imit.studies.sweep.run_trials", lambda trials, *_: started.extend(trials))
    assert "run: finished already.\n" in printed(capsys, "sweep", "s.yaml", "--out=out")
    Path("s.yaml").write_text(text.replace(", bc_l2: 1", ""))
    assert "It began with --bc_l2, and keeps that." in printed(capsys, "sweep", "s.yaml", "--out=out")
    assert started == []

    Path("s.yaml").write_text(text.replace("max_iters: 1", "max_iters: 2"))
    printed(capsys, "sweep", "s.yaml", "--out=out")
    Path("s.yaml").write_text(text)
    Path("demos.pkl").write_bytes(CARTPOLE_DEMONSTRATIONS.read_bytes() + b"0")
    printed(capsys, "sweep", "s.yaml", "--out=out")
    assert len(started) == 2
