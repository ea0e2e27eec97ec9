"""A folder stands for its newest model, config.json describes that model, and nothing is lost without a word."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import read_progress
from test_resume import PPO, assert_same_run, crash, train

from baselines_imit import run
from baselines_imit.engine import saving
from baselines_imit.formats.files import read_model
from baselines_imit.runtime.errors import TrainingError

FLAGS = [*PPO, "--num_timesteps=128"]  # 4 iterations
RESUME = ["--resume", "--log_path=run"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run.main([*FLAGS, f"--log_path={folder}"])
    return folder


@pytest.fixture
def folder(finished):
    return Path(shutil.copytree(finished, "run"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_an_extension_leaves_no_result_of_the_shorter_run(folder):
    crash([*RESUME, "--max_iters=9"], after=6)
    assert read_model(folder).path.name == "model-5"
    assert not {"model-final", "evaluation.json", "learning_curve.png"} & set(contents(folder))
    config = json.loads((folder / "config.json").read_text())
    assert config["earlier_parts"] == [{"total_timesteps": 128, "ranks": 1, "until_iteration": 4}]

    run.main([*RESUME, "--max_iters=5"])  # from the state after iteration 4, so model-5 is of no run now
    assert sorted(path.name for path in folder.glob("model-*")) == [f"model-{it}" for it in (0, 1, 2, 3, 4, "final")]
    assert len(read_progress(folder)) == 5


def test_an_extension_keeps_the_only_model(folder):
    for path in folder.glob("model-[0-9]"):
        path.unlink()
    final = (folder / "model-final").read_bytes()
    crash([*RESUME, "--max_iters=9", "--save_interval=0"], after=5)
    assert read_model(folder).path.read_bytes() == final


@pytest.mark.parametrize("budget", ["num_timesteps=127", "num_timesteps=0", "max_iters=3", "max_episodes=1"])
def test_a_smaller_budget_is_refused_and_changes_nothing(folder, refused, budget):
    before = contents(folder)
    assert "has been trained to" in refused(*RESUME, f"--{budget}")
    assert contents(folder) == before


def test_a_finished_run_without_a_state_is_not_started_over(folder, refused):
    (folder / "state").unlink()
    assert "--init_path=run" in refused(*RESUME, "--max_iters=9")
    assert (folder / "model-final").exists()


def test_a_deleted_folder_stops_the_run_which_resumes_from_what_was_rescued(finished):
    with pytest.raises(TrainingError, match=r"run was deleted.*--resume --log_path=.*run-rescued"):
        train([*FLAGS, "--log_path=run"], 2, lambda: shutil.rmtree("run"))
    assert not Path("run").exists()
    run.main(["--resume", "--log_path=run-rescued"])
    assert Path("run-rescued/model-final").read_bytes() == (finished / "model-final").read_bytes()
    assert [row["misc/nupdates"] for row in read_progress("run-rescued")] == [1, 2, 3, 4]


def test_nothing_is_written_into_another_folder_of_the_same_name():
    def swap():
        Path("run").rename("moved")
        Path("run").mkdir()

    with pytest.raises(TrainingError, match="moved or replaced"):
        train([*FLAGS, "--log_path=run"], 1, swap)
    assert not list(Path("run").iterdir())


def test_a_log_that_an_editor_replaced_is_put_back(finished):
    def save_in_an_editor():
        shutil.copy("run/progress.csv", "edited")
        Path("edited").replace("run/progress.csv")
        Path("run/config.json").unlink()

    with pytest.raises(TrainingError, match=r"progress.csv was deleted, moved or replaced.*--log_path=run$"):
        train([*FLAGS, "--log_path=run"], 2, save_in_an_editor)
    run.main(RESUME)
    assert_same_run(finished, "run")


def test_a_folder_that_is_deleted_after_the_last_save_is_no_success(monkeypatch):
    at_end = saving.Saver.at_end
    monkeypatch.setattr(saving.Saver, "at_end", lambda saver: [at_end(saver), shutil.rmtree("run")])
    with pytest.raises(SystemExit) as stop:
        run.main([*PPO, "--max_iters=1", "--log_path=run"])
    assert stop.value.code == 1
