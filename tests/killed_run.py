"""killed_run.py RANK MOMENT FLAGS: goes on with the run in run/, and that rank gets SIGKILL at that moment."""

import itertools
import os
import pathlib
import signal
import sys

from baselines_imit import run
from baselines_imit.engine import saving
from baselines_imit.runtime import mpi

rank, moment, *flags = sys.argv[1:]
saving.STATE_INTERVAL = 2


def kill_before(owner, name, when):
    original = getattr(owner, name)

    def call(*args, **kwargs):
        if mpi.world().rank == int(rank) and when(*args):
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, call)


calls = itertools.count()
if moment == "between-states":  # the last has been renamed, and the next is not there yet
    kill_before(saving, "write_state", lambda *_: next(calls) == 1)
elif moment == "in-collective":
    kill_before(mpi.World, "sum", lambda *_: os.path.exists("run/model-4"))
elif moment == "in-write":
    kill_before(pathlib.Path, "replace", lambda _, target: target.name == "model-5")
run.main([*flags, "--resume=auto", "--log_path=run"])
run.main([*flags, "--log_path=unbroken"])
