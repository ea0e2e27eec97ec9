"""Kills, full disks and torn files. Nothing hangs, no finished checkpoint is lost, and --resume goes on."""

import contextlib
import subprocess
from pathlib import Path

import pytest
from helpers import TESTS, needs_mpi, run_python, slow
from test_resume import PPO, assert_same_run, crash, train

from baselines_imit import load_policy, run
from baselines_imit.engine import saving

FLAGS = [*PPO, "--max_iters=7"]


@pytest.fixture(autouse=True)
def frequent_states(monkeypatch):
    monkeypatch.setattr(saving, "STATE_INTERVAL", 2)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run.main([*FLAGS, f"--log_path={folder}"])
    return folder


def assert_models_are_whole(folder):
    models = list(Path(folder).glob("model-*"))
    assert models
    for path in models:
        load_policy(path)


@pytest.mark.parametrize("damage", [slow("cut short"), "zeros inside", slow("missing")])
@pytest.mark.slow
def test_a_torn_state_falls_back_on_the_one_before(unbroken, capsys, damage):
    crash([*FLAGS, "--log_path=run"], after=5)
    state = Path("run/state")
    whole = state.read_bytes()
    state.write_bytes(whole[:2000] if damage == "cut short" else whole[:-6000] + bytes(300) + whole[-5700:])
    if damage == "missing":
        state.unlink()
    run.main(["--resume", "--log_path=run"])
    assert "Resuming after iteration 2" in capsys.readouterr().out
    if damage != "missing":
        Path("run/state-torn").unlink()  # which was kept
    assert_same_run(unbroken, "run")


@contextlib.contextmanager
def small_disk(kilobytes):
    Path("disk").mkdir()
    if subprocess.run(f"mount -t tmpfs -o size={kilobytes}k none disk", shell=True, capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    try:
        yield lambda options: subprocess.run(["mount", "-o", f"remount,{options}", "disk"], check=True)
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)


@pytest.mark.slow
def test_a_full_disk(unbroken, capsys):
    with small_disk(140) as remount:
        with pytest.raises(SystemExit) as stop:
            run.main([*FLAGS, "--log_path=disk/run"])
        assert stop.value.code == 1
        assert "No space left on device" in capsys.readouterr().err
        assert_models_are_whole("disk/run")
        remount("size=10m")
        run.main(["--resume", "--log_path=disk/run"])
        assert "Resuming after iteration" in capsys.readouterr().out
        assert_same_run(unbroken, "disk/run")


def test_a_read_only_folder(refused):
    with small_disk(100) as remount:
        remount("ro")
        assert "Read-only file system" in refused(*FLAGS, "--log_path=disk/run")
        assert "Cannot use disk as a run folder" in refused(*FLAGS, "--log_path=disk")


def test_a_second_run_on_a_folder_is_refused_and_harms_nothing(unbroken, refused):
    def intrude():
        assert "Another run is writing" in refused(*FLAGS, "--log_path=run")
        assert "Another run is writing" in refused("--resume", "--log_path=run")

    train([*FLAGS, "--log_path=run"], 3, intrude)
    assert_same_run(unbroken, "run")


@pytest.mark.slow
@needs_mpi
def test_any_rank_may_be_killed_at_any_moment():
    """Each job goes on from the last, and is killed at another kind of moment, until one is left to finish."""
    for moment in ("0 between-states", "1 in-collective", "0 in-write"):
        spread = "collective" in moment
        result = run_python(TESTS / "killed_run.py", *moment.split(), *FLAGS, ranks=2, spread=spread, status=None)
        assert result.returncode != 0
        assert_models_are_whole("run")
    assert list(Path("run").glob(".model-*.partial"))
    assert "Resuming after iteration 4" in run_python(TESTS / "killed_run.py", 0, "never", *FLAGS, ranks=2).stdout
    assert_same_run("unbroken", "run")
