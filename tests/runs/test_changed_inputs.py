"""--resume notices any input that has changed."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import TESTS
from test_resume import PPO

from baselines_imit import run
from baselines_imit.runtime.gym import gym, registered_kwargs

VERSION_1 = TESTS / "formats" / "version-1"
RESUME = ["--resume", "--log_path=run"]
OWN_ENV = """
import toy_envs
from baselines_imit.runtime.gym import gym

def build(layout, level, shape, speed=1):
    return toy_envs.Follow()

gym.envs.register("Maze-v0", entry_point="maze:build", kwargs={"level": 1, "shape": build}, max_episode_steps=10)
"""


def change(path):
    """A zip stays readable with more bytes at its end, and so does a pickle."""
    with open(path, "ab") as file:
        file.write(b"\n")


def test_a_start_model_and_its_statistics(refused, capsys):
    shutil.copytree(VERSION_1, "start")
    flags = ["--alg=trpo_mpi", "--init_path=start", "--timesteps_per_batch=32", "--num_eval=0", "--max_iters=1"]
    run.main([*flags, "--stats=start/rms-1", "--log_path=run"])

    shutil.copytree("start", "moved")
    change("start/evaluation.json")  # which the run did not read
    change("start/rms-1")
    assert "another file for stats than start/rms-1" in refused(*RESUME, "--max_iters=2")
    change("start/model-final")
    assert "another file for init_path" in refused(*RESUME, "--stats=moved/rms-1")
    assert run.main([*RESUME, "--init_path=moved", "--stats=moved/rms-1"]) is None
    assert "finished already" in capsys.readouterr().out


@pytest.mark.slow
def test_a_reward_that_its_folder_names(refused):
    Path("gail").mkdir()
    shutil.copy(VERSION_1 / "imitation" / "reward-gail", "gail/reward-3")
    run.main([*PPO, "--env=Pendulum-v0", "--reward_path=gail", "--max_iters=1", "--log_path=run"])
    shutil.copy("gail/reward-3", "gail/reward-0")
    assert run.main(RESUME) is None
    shutil.copy(VERSION_1 / "imitation" / "reward-airl", "gail/reward-final")
    assert "another file for reward_path than gail" in refused(*RESUME, "--max_iters=2")


def test_an_env_of_ones_own(refused, capsys, monkeypatch):
    Path("maze.py").write_text(OWN_ENV)
    Path("walls.txt").write_text("#..#")
    monkeypatch.syspath_prepend(Path.cwd())
    keywords = "--env_kwargs={'layout': 'walls.txt', 'speed': 2}"
    run.main([*PPO, "--env=maze:Maze-v0", keywords, "--max_iters=1", "--log_path=run"])
    assert run.main([*RESUME, "--env_kwargs={'speed': 2, 'layout': 'walls.txt'}"]) is None
    assert "Warning" not in capsys.readouterr().out.partition("The run is in")[2]
    assert "has env_kwargs=" in refused(*RESUME, "--env_kwargs={'layout': 'walls.txt'}")

    change("maze.py")
    run.main(RESUME)
    assert "the module maze has changed" in capsys.readouterr().out

    spec = gym.spec("Maze-v0")
    monkeypatch.setattr(
        spec, "kwargs" if hasattr(spec, "kwargs") else "_kwargs", {**registered_kwargs(spec), "level": 2}
    )
    monkeypatch.setattr(spec, "max_episode_steps", 20)
    change("walls.txt")
    message = refused(*RESUME)
    assert "another file for env_kwargs.layout" in message
    assert "level was 1, and is now 2" in message
    assert "max_episode_steps was 10, and is now 20" in message
    del sys.modules["maze"]


def test_a_run_that_starts_from_the_one_that_it_sets_aside():
    shutil.copytree(VERSION_1, "run")
    flags = ["--alg=trpo_mpi", "--init_path=run", "--timesteps_per_batch=32", "--num_eval=0", "--max_iters=1"]
    run.main([*flags, "--log_path=run"])
    config = json.loads(Path("run/config.json").read_text())
    assert (config["settings"]["init_path"], config["sources"]["init_path"]) == ("run/earlier/model-final", "flag")
    assert run.main(RESUME) is None


def test_a_folder_of_version_1_resumes_but_not_with_a_setting_that_it_never_had(refused):
    shutil.copytree(VERSION_1, "run")
    config = json.loads(Path("run/config.json").read_text())
    del config["demonstrations"]  # the folder keeps fewer episodes than the run had
    config["settings"]["expert_trajs_path"] = None
    Path("run/config.json").write_text(json.dumps(config))
    assert "has bc_l2=0.0" in refused(*RESUME, "--bc_l2=1")
    assert run.main([*RESUME, "--max_iters=3"]).num_timesteps == 192
    assert Path("run/model-2").exists()


@pytest.mark.slow
def test_bco_files_but_for_one_that_the_run_rewrites(refused):
    shutil.copytree(VERSION_1 / "imitation", "old")
    flags = ["--alg=bco", "--env=Pendulum-v0", "--expert_trajs_path=old/rollouts.pkl", "--bc_num_epochs=1"]
    flags += ["--num_eval=0", "--bco_expl_steps=30", "--bco_expl_load=old/exploration", "--bco_alpha=0"]
    run.main([*flags, "--bco_expl_refresh", "--log_path=fresh"])
    assert run.main(["--resume", "--log_path=fresh"]) is None
    run.main([*flags, "--bco_inv_load=fresh", "--log_path=run"])
    for path in ("fresh/inverse-model-final", "old/exploration", "old/rollouts.pkl"):
        change(path)
    message = refused(*RESUME)
    assert "another file for bco_inv_load" in message
    assert "another file for bco_expl_load" in message
    assert "other demonstrations" in message
