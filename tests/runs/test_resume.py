"""Stopping a command, and going on with --resume."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, environment, needs_mpi, python_command, read_monitor, read_progress, run_python, slow

from baselines_imit import logger, run
from baselines_imit.commands.train import plan_from
from baselines_imit.engine import saving
from baselines_imit.runs import training_run

PPO = "--alg=ppo2 --env=Hopper-v2 --nsteps=32 --nminibatches=2 --noptepochs=1 --num_hidden=8 --num_eval=1".split()


class PowerCut(Exception):
    pass


def train(flags, after, event):
    """Calls `event` once `after` iterations are done."""

    def callback(names, _):
        if names["iters_so_far"] == after:
            event()

    plan = plan_from(flags)
    plan.settings.callback = callback
    training_run.run(plan, flags)


def crash(flags, after):
    def cut():
        raise PowerCut

    with pytest.raises(PowerCut):
        train(flags, after, cut)


def assert_same_run(first, second):
    def timeless(folder):
        return [
            {key: it for key, it in row.items() if not re.search("fps|[eE]lapsed", key)}
            for row in read_progress(folder)
        ]

    assert Path(first, "model-final").read_bytes() == Path(second, "model-final").read_bytes()
    np.testing.assert_equal(timeless(first), timeless(second))
    for path in Path(first).glob("*.monitor.csv"):
        np.testing.assert_array_equal(read_monitor(path), read_monitor(Path(second, path.name)))
    assert sorted(path.name for path in Path(first).iterdir()) == sorted(path.name for path in Path(second).iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        [*PPO, "--num_env=2", "--sil_update=2", "--reward_delay=5", "--eval_interval=4", "--keep_last=3"],
        slow([*PPO, "--env=Reacher-v2", "--network=lstm(nlstm=4)", "--value_network=shared", "--nminibatches=1"]),
        slow("--alg=gail --env=Ant-v2 --timesteps_per_batch=32 --max_episode_steps=20 --num_eval=1".split()),
    ],
)
def test_after_a_crash_the_run_equals_an_unbroken_one(monkeypatch, flags):
    monkeypatch.setattr(saving, "STATE_INTERVAL", 3)
    flags = [it for it in flags if "num_hidden" not in it] + ["--max_iters=7", "--log_format=log,csv,json,tensorboard"]
    run.main([*flags, "--log_path=unbroken"])
    crash([*flags, "--log_path=run"], after=5)
    with open("run/progress.csv", "a") as torn:
        torn.write("1.5,2")
    run.main(["--resume", "--log_path=run"])
    assert_same_run("unbroken", "run")
    log = Path("run/log.txt").read_text()
    assert "Resuming after iteration 3" in log
    assert len(re.findall("eplenmean |EpLenMean ", log.replace("eval_epl", ""))) == 7
    assert len(logger.read_json("run/progress.json")) == len(logger.read_tb("run/tb")) == 7


@pytest.mark.slow
def test_auto_starts_goes_on_and_then_does_nothing(capsys, refused):
    flags, folder = [*PPO, "--max_iters=22", "--resume=auto"], Path("log/ppo2/Hopper-v2/seed_0")
    crash(flags, after=2)  # before any state is saved
    crash(flags, after=21)
    assert "starts over" in capsys.readouterr().out
    assert "has nsteps=32" in refused(*flags, "--nsteps=64")
    assert run.main(flags).iteration == 22
    files = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    assert run.main(flags) is None
    assert "finished already" in capsys.readouterr().out
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == files

    run.main([*flags, "--max_iters=23"])
    assert [row["misc/nupdates"] for row in read_progress(folder)] == list(range(1, 24))
    run.main(["--alg=ppo2", "--eval_only", f"--log_path={folder}", "--num_eval=1"])
    score = json.loads((folder / "evaluation.json").read_text())["return_mean"]
    assert capsys.readouterr().out.count(f"scores {score:.1f} ") == 2


@pytest.mark.slow
def test_the_folder_remembers_where_the_models_are_and_the_first_command():
    flags = "--alg=gail --timesteps_per_batch=32 --max_iters=1 --num_eval=0 --log_path=run --save_path=models"
    run.main(flags.split())
    run.main(["--resume", "--log_path=run", "--max_iters=2"])
    config = json.loads(Path("run/config.json").read_text())
    assert (config["command"], len(config["resumed_by"])) == (f"python run.py {flags}", 1)
    assert Path("models/model-1").exists()
    assert not Path("run/earlier").exists()


def test_an_env_that_cannot_be_saved_goes_on_and_says_so(capsys):
    flags = [*PPO, "--env=toy_envs:Follow-v0", "--log_path=run"]
    run.main([*flags, "--max_iters=1"])
    assert run.main([*flags, "--max_iters=2", "--resume"]).num_timesteps == 64
    assert "will not be identical" in capsys.readouterr().out


def stop_with(number, flags, ranks):
    command = python_command(ROOT / "run.py", *flags, ranks=ranks)
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stdout if "nupdates" in line)
        job.send_signal(number)
        _, errors = job.communicate(timeout=120)
    assert f"Stopped by {number.name} and saved after iteration" in errors
    assert "Traceback" not in errors
    return job.returncode


@pytest.mark.slow
def test_sigint_saves_and_leaves():
    assert stop_with(signal.SIGINT, [*PPO, "--log_path=run"], ranks=None) == 130
    assert saving.read_state("run/state")["shared"]["counters"][0] == len(read_progress("run"))


@pytest.mark.slow
@needs_mpi
def test_sigterm_under_mpirun_saves_and_the_run_resumes_exactly_or_on_fewer_ranks(capsys):
    flags = [*PPO, "--nsteps=512", "--max_iters=12"]
    stop_with(signal.SIGTERM, [*flags, "--log_path=run"], ranks=2)
    commands = [["--resume", "--log_path=run"], [*flags, "--log_path=unbroken"]]
    run_python("-c", f"from baselines_imit import run\nfor flags in {commands}: run.main(flags)", ranks=2)
    assert_same_run("unbroken", "run")

    for iterations in (13, 14):
        run.main(["--resume", "--log_path=run", f"--max_iters={iterations}"])
    assert "had 2 rank(s) and now has 1" in capsys.readouterr().out
    assert len(read_progress("run")) == 14
    np.testing.assert_array_equal(read_monitor("run/1.0.monitor.csv"), read_monitor("unbroken/1.0.monitor.csv"))
