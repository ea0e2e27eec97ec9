"""A real Slurm with one node, in namespaces of its own. It has only a loopback network, and nothing outlives it."""

import contextlib
import subprocess
import time

from helpers import environment

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2 RealMemory=8000
PartitionName=test Nodes=localhost Default=YES State=UP
"""
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
START = """
hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
slurmctld -D & slurmd -D &
echo started
wait
"""


class Slurm:
    def __init__(self, namespaces_of, variables):
        self._enter = ["nsenter", f"--target={namespaces_of}", "--net", "--uts"]
        self._variables = variables

    def __call__(self, *command):
        """Runs one of Slurm's commands, and returns what it prints."""
        words = [*self._enter, *map(str, command)]
        return subprocess.check_output(words, env=self._variables, text=True, timeout=120).strip()

    def submit(self, *arguments):
        return self("sbatch", "--parsable", *arguments)

    def states(self, job):
        """One for a job, and one for each task of an array."""
        return self("squeue", "--noheader", "--array", "--states=all", "--format=%T", f"--jobs={job}").split()


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Slurm's logs and the job's output are in the test's folders"
        time.sleep(0.3)


@contextlib.contextmanager
def slurm_node(folder):
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    # On a real cluster, the variables of a surrounding job must not reach this Slurm.
    variables = {name: it for name, it in environment().items() if not name.startswith(("SLURM", "SBATCH", "SRUN"))}
    variables["SLURM_CONF"] = str(folder / "slurm.conf")
    command = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "sh", "-c", START]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemons:
        try:
            assert daemons.stdout.readline() == b"started\n"
            slurm = Slurm(daemons.pid, variables)
            wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T") == "idle", seconds=60)
            yield slurm
        finally:
            daemons.kill()
