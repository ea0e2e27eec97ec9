"""A folder stands for its newest model, whatever its files' times say."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import EXPERT

from baselines_imit.formats.files import find_model, read_model
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive
from baselines_imit.storage.statistics import NONE, moments


def leave_run(saved, final, state, normalises=False):
    """The files of release 0.1.0: model-<i> for each of `saved`, and the others after so many iterations."""
    expert = read_model(EXPERT)

    def after(iterations):
        statistics = {**NONE, "ob_rms": moments([0], [1], 100 * iterations)} if normalises else NONE
        return dataclasses.replace(expert, variables={"pi/b": np.full(3, float(iterations))}, statistics=statistics)

    for index in saved:
        after(index + 1).write(f"model-{index}")
    after(final).write("model-final")
    if state is not None:
        shared = {"counters": [state, 0, 0], "agent": {"variables": after(state).variables}}
        archive.write(Path("state"), "state", 1, {"shared": shared})


@pytest.mark.parametrize("final_time", [0, 2e9])
@pytest.mark.parametrize(
    ("run", "newest"),
    [
        (dict(saved=[0, 1], final=2, state=2), "model-final"),
        (dict(saved=[0, 10], final=15, state=15), "model-final"),
        (dict(saved=[0, 10], final=15, state=None), "model-final"),
        (dict(saved=[0, 10], final=15, state=None, normalises=True), "model-final"),
        # Extended, and then stopped:
        (dict(saved=[2], final=2, state=2), "model-2"),
        (dict(saved=[24, 25], final=2, state=20), "model-25"),
        (dict(saved=[19], final=2, state=20), "model-19"),
        (dict(saved=[1, 9, 10], final=2, state=None), "model-10"),
        (dict(saved=[0, 100], final=50, state=120, normalises=True), "model-100"),
        (dict(saved=[0, 100], final=150, state=180, normalises=True), "model-final"),
    ],
)
def test_model_final_counts_unless_training_went_on(run, newest, final_time):
    leave_run(**run)
    os.utime("model-final", (final_time, final_time))
    assert find_model(Path()).name == newest


def test_times_decide_only_where_contents_cannot():
    leave_run(saved=[0, 100], final=50, state=120)
    os.utime("model-final", (0, 0))
    assert find_model(Path()).name == "model-100"


def test_a_finished_run_outranks_the_models_of_an_abandoned_attempt():
    leave_run(saved=[40, 43], final=41, state=41)
    os.utime("model-43", (0, 0))
    Path("learning_curve.png").touch()
    assert find_model(Path()).name == "model-final"


@pytest.mark.parametrize(
    "files",
    [
        "policies/final/model.zip policies/000000010000/model.zip",
        "policies/000000010000/model.zip policies/000000009000/model.zip",
        "checkpoints/final/gen_policy/model.zip checkpoints/00010/gen_policy/model.zip",
        "checkpoints/00010/gen_policy/model.zip checkpoints/00009/gen_policy/model.zip checkpoints/00011/reward.pt",
        "checkpoints/00100 checkpoints/00020",
        "rl_model_10000_steps.zip rl_model_9000_steps.zip",
        "best_model.zip rl_model_9000_steps.zip",
    ],
)
def test_other_projects_folders_give_the_first_of_these(files):
    for path in map(Path, files.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert find_model(Path()) == Path(files.split()[0])


@pytest.mark.parametrize("files", ["a_10_steps.zip b_20_steps.zip", "a_10_steps.zip final.zip"])
def test_a_choice_between_models_is_left_to_the_user(files):
    for name in files.split():
        Path(name).touch()
    with pytest.raises(UserError, match="no model, or several"):
        find_model(Path().absolute())
