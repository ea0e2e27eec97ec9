"""The jobs in examples/slurm, under a real Slurm."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, ROOT, needs_mpi, needs_namespace, read_progress
from slurm_node import slurm_node, wait_until

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "ip", "nsenter")
needs_slurm = pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, PROGRAMS)),
    reason="needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2",
)
pytestmark = [pytest.mark.slow, needs_slurm, needs_namespace]

EXAMPLES = ROOT / "examples" / "slurm"
SMALL = [
    "--env=CartPole-v0",
    f"--expert_trajs_path={CARTPOLE_DEMONSTRATIONS}",
    "--timesteps_per_batch=64",
    "--num_eval=0",
]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with slurm_node(tmp_path_factory.mktemp("slurm")) as node:
        yield node


def wait_for_the_end(slurm, job):
    wait_until(lambda: not {"PENDING", "RUNNING", "COMPLETING"} & set(slurm.states(job)))
    return slurm.states(job)


def test_the_tasks_of_an_array_are_runs_of_their_own(slurm):
    job = slurm.submit("--array=0-1", EXAMPLES / "array.sbatch", *SMALL, "--max_iters=1")
    assert wait_for_the_end(slurm, job) == ["COMPLETED", "COMPLETED"]
    for seed in range(2):
        assert "Ranks: 1" in Path(f"slurm-{job}_{seed}.out").read_text()
    assert Path("runs/seed_0/model-final").read_bytes() != Path("runs/seed_1/model-final").read_bytes()


@needs_mpi
def test_a_job_with_ranks_goes_on_after_its_time_limit_and_saves_when_it_is_cancelled(slurm):
    job = slurm.submit("--nodes=1", "--ntasks-per-node=2", EXAMPLES / "resume.sbatch", *SMALL, "--max_iters=10000")
    folder, output = Path("runs", job), Path(f"slurm-{job}.out")

    def iterations():
        return len(read_progress(folder)) if (folder / "progress.csv").exists() else 0

    wait_until(lambda: iterations() >= 2)
    slurm("scancel", "--signal=TERM", job)  # as --signal does before the time limit
    wait_until(lambda: slurm.states(job) not in (["RUNNING"], ["COMPLETING"]))
    assert slurm.states(job) == ["PENDING"]
    first_part = iterations()

    # A requeued job would wait for two minutes. Slurm kills one that starts within the second in which it was stopped.
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    wait_until(lambda: iterations() > first_part)
    slurm("scancel", job)
    assert wait_for_the_end(slurm, job) == ["CANCELLED"]

    printed = output.read_text()
    assert printed.count("Ranks: 2") == 2
    assert f"Resuming after iteration {first_part}" in printed
    assert f"saved after iteration {iterations()}." in printed
    steps = [row["TimestepsSoFar"] for row in read_progress(folder)]
    assert steps == [128 * iteration for iteration in range(1, iterations() + 1)]
