"""Several machines, played by network namespaces with no disk in common; and launchers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, MPIRUN, ROOT, environment, needs_mpi, read_monitor, read_progress, run_cli

OPEN_MPI = shutil.which("mpirun.openmpi")
needs_open_mpi = pytest.mark.skipif(
    OPEN_MPI is None or sys.version_info < (3, 8), reason="needs Debian's openmpi-bin, and the mpi4py wheel"
)
ADDRESSES = ("10.213.7.1", "10.213.7.2")
# Stands in for ssh. The second machine has a name of its own, and an empty folder where the first has its files.
REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
shift
exec ip netns exec {namespace} unshare --uts sh -c "hostname second; mount -t tmpfs none {folder}; cd {folder}; $*"
"""


@pytest.fixture
def two_hosts(tmp_path):
    """Yields the words that run a command on the first."""
    first, second = names = [f"baselines-imit-{os.getpid()}-{it}" for it in "ab"]
    if shutil.which("ip") is None or subprocess.run(["ip", "netns", "add", first], capture_output=True).returncode:
        pytest.skip("needs iproute2, and the right to make network namespaces")
    try:
        commands = [f"netns add {second}", f"-n {first} link add wire type veth peer name wire netns {second}"]
        for name, address in zip(names, ADDRESSES):
            commands += [
                f"-n {name} addr add {address}/24 dev wire",
                f"-n {name} link set wire up",
                f"-n {name} link set lo up",
            ]
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        (tmp_path / "work").mkdir()
        (tmp_path / "ssh").write_text(REMOTE_SHELL.format(namespace=second, folder=tmp_path / "work"))
        (tmp_path / "ssh").chmod(0o755)
        os.chdir(tmp_path / "work")
        yield ["ip", "netns", "exec", first]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def launcher(library, shell):
    hosts = ",".join(ADDRESSES)
    if library == "MPICH":
        return [MPIRUN, "-np", "2", "-hosts", hosts, "-iface", "wire", "-launcher", "ssh", "-launcher-exec", shell]
    wire = ["--mca", "plm_rsh_agent", shell, "--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--bind-to", "none"]
    wire += ["--mca", "mpi_yield_when_idle", "1"]
    return [OPEN_MPI, "--allow-run-as-root", "-np", "2", "--host", hosts, *wire, "-x", "MPI4PY_LIBMPI=libmpi.so.40"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "library", [pytest.param("MPICH", marks=needs_mpi), pytest.param("Open MPI", marks=needs_open_mpi)]
)
def test_rank_0_reads_the_inputs_and_writes_all_results(two_hosts, tmp_path, library):
    shutil.copy(CARTPOLE_DEMONSTRATIONS, "demos")
    settings = "alg: gail, env: CartPole-v0, expert_trajs_path: demos, timesteps_per_batch: 200, num_eval: 2"
    Path("config.yaml").write_text(f"{{{settings}, max_iters: 2}}")
    script = "from baselines_imit import run\nfor flag in '--config=config.yaml', '--resume --max_iters=3':\n"
    (tmp_path / "twice.py").write_text(script + "    run.main([*flag.split(), '--log_path=run'])")
    command = [*two_hosts, *launcher(library, str(tmp_path / "ssh")), sys.executable, str(tmp_path / "twice.py")]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    assert "Ranks: 2" in result.stdout
    assert "Resuming after iteration 2" in result.stdout
    episodes = [read_monitor(f"run/{rank}.0.monitor.csv") for rank in range(2)]
    assert read_progress("run")[-1]["EpisodesSoFar"] == sum(map(len, episodes))
    assert len(episodes[1]) > 10


@pytest.mark.slow
@needs_mpi
@needs_open_mpi
def test_a_launcher_of_another_library_is_explained():
    command = [
        OPEN_MPI,
        "--allow-run-as-root",
        "-np",
        "2",
        "--oversubscribe",
        sys.executable,
        ROOT / "run.py",
        "--alg=gail",
    ]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=100)
    assert result.returncode == 2
    assert result.stderr.count("started by Open MPI's launcher, but mpi4py loads MPICH") == 1
    assert not Path("log").exists()


def test_tasks_of_srun_that_are_no_ranks_are_refused(refused, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    assert "--mpi=pmi2" in refused("--alg=gail", "--gamma=2")
    monkeypatch.setenv("BASELINES_IMIT_LONE", "1")
    assert "gamma" in refused("--alg=gail", "--gamma=2")


@pytest.mark.slow
def test_a_task_of_the_job_array_is_a_run_of_its_own():
    slurm = dict(SLURM_ARRAY_TASK_ID="2", SLURM_ARRAY_TASK_COUNT="3", SLURM_NTASKS="1", SLURM_PROCID="0")
    command = [
        "bash",
        ROOT / "examples" / "slurm" / "array.sbatch",
        "--max_iters=1",
        "--timesteps_per_batch=64",
        "--num_eval=0",
    ]
    assert "Ranks: 1" in subprocess.check_output(command, env=environment(**slurm), text=True)
    assert Path("runs/seed_2/model-final").exists()


@pytest.mark.skipif(not Path(sys.executable).with_name("mpichversion").exists(), reason="needs the mpich wheel")
def test_pmix_is_refused_with_the_mpich_wheel():
    result = run_cli("--alg=gail", status=2, PMIX_RANK="0", SLURM_STEP_NUM_TASKS="2")
    assert "Give srun --mpi=pmi2" in result.stderr
