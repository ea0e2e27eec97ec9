"""Under a real mpirun. A job that hangs fails by its timeout."""

import json
from pathlib import Path

import pytest
from helpers import EXPERT, TESTS, needs_mpi, read_monitor, read_progress, run_cli, run_python

pytestmark = needs_mpi


@pytest.mark.slow
def test_what_two_ranks_share_and_what_they_do_not():
    assert run_python(TESTS / "on_ranks.py", ranks=2).stdout.endswith("passed\n")


@pytest.mark.slow
def test_every_learner_on_two_ranks():
    checks = [
        "the_other_learners_stay_identical_too",
        "a_run_is_extended_on_more_ranks_and_rescued_when_its_folder_is_deleted",
    ]
    assert run_python(TESTS / "on_ranks.py", *checks, ranks=2).stdout.endswith("passed\n")


@pytest.mark.slow
def test_three_ranks_whose_shares_are_uneven():
    checks = [
        "shares_of_a_batch_give_the_step_of_the_whole",
        "shares_of_a_batch_give_the_baseline_of_the_whole",
        "ranks_clone_as_one_process_does",
        "an_evaluation_is_pooled_and_one_rank_stops_all",
        "a_sum_is_that_of_mpi",
        "the_logger_averages_over_ranks",
        "a_replay_buffer_goes_between_its_rank_and_the_disk_alone",
    ]
    assert run_python(TESTS / "on_ranks.py", *checks, ranks=3).stdout.endswith("passed\n")


@pytest.mark.slow
def test_the_main_job_repeats_bit_for_bit(evaluate):
    flags = ["--alg=gail", "--env=Hopper-v2", "--max_iters=2", "--timesteps_per_batch=256", "--num_eval=3"]
    first, second = (run_cli(*flags, ranks=2, spread=spread) for spread in (True, False))
    folder, again = sorted(Path("log/GAIL/Hopper-v2/subsample_1/traj_25/batch_size_256").iterdir())
    assert (folder / "model-final").read_bytes() == (again / "model-final").read_bytes()
    assert first.stderr == second.stderr == ""
    assert first.stdout.count("Ranks: 2") == first.stdout.count("The model scores") == 1
    assert "%|" not in first.stdout  # no progress bar in a pipe

    last = read_progress(folder)[-1]
    episodes = [read_monitor(folder / f"{rank}.0.monitor.csv") for rank in range(2)]
    assert (last["TimestepsSoFar"], last["EpisodesSoFar"]) == (1024, sum(map(len, episodes)))
    assert evaluate(folder, "--episodes=3") == json.loads((folder / "evaluation.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "ranks"), [("--gamma=2", 2), ("--expert_trajs_path=nowhere", 2), (f"--log_path={EXPERT}/run", 8)]
)
def test_a_mistake_is_told_once_by_all_ranks(flag, ranks):
    result = run_cli("--alg=gail", "--env=Hopper-v2", flag, ranks=ranks, status=2)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert result.stderr.startswith("error: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "message"), [("Raises", "the robot caught fire"), ("GoesNan", "at step 70"), ("Dies", "")]
)
def test_a_fault_on_one_rank_ends_all_and_keeps_the_last_model(env, message):
    flags = ["--alg=trpo_mpi", f"--env=toy_envs:{env}-v0", "--timesteps_per_batch=30", "--log_path=run"]
    result = run_cli(*flags, ranks=2, status=None, FAULTY_RANK="1")
    assert result.returncode != 0
    assert message in result.stderr
    assert sorted(path.name for path in Path("run").glob("model-*"))[0] == "model-0"


FAILS_ON_RANK_1 = """
from baselines_imit.runtime import mpi
if mpi.world().rank == 1:
    raise RuntimeError("only here")
mpi.world().sum(1.0)
"""


def test_an_uncaught_exception_in_a_users_script_ends_the_job():
    result = run_python("-c", FAILS_ON_RANK_1, ranks=2, status=None)
    assert result.returncode != 0
    assert "only here" in result.stderr


WITHOUT_MPI4PY = "import sys; sys.modules['mpi4py'] = None; import baselines_imit.run as r; r.main(sys.argv)"


@pytest.mark.slow
def test_one_process_needs_no_mpi_and_several_say_what_is_missing():
    flags = ["--alg=trpo_mpi", "--env=CartPole-v1", "--max_iters=1", "--num_eval=0"]
    run_python("-c", WITHOUT_MPI4PY, *flags)
    assert run_python("-c", WITHOUT_MPI4PY, *flags, ranks=2, status=2).stderr.count("mpi4py does not load") == 1
