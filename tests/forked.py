"""Runs a command in a fresh fork of a process that has imported TensorFlow, which saves that import each time.

It suits a command that must not change the test's own process. `helpers.run_cli` starts a new Python, for a test of
what happens at start-up or at exit; `run.main` is cheaper than both.
"""

import multiprocessing
import os
import subprocess
from pathlib import Path

from baselines_imit import run

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tensorflow", "matplotlib.figure", "baselines_imit.run"])


def _main(args, folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in ((1, "stdout.txt"), (2, "stderr.txt")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    run.main(["run.py", *args])


def run_forked(*args, status=0, **extra_env):
    """`args` are those of run.py."""
    words = [str(arg) for arg in args]
    process = _context.Process(target=_main, args=(words, os.getcwd(), {**os.environ, **extra_env}))
    process.start()
    process.join(300)
    process.kill()
    stdout, stderr = (Path(name).read_text() for name in ("stdout.txt", "stderr.txt"))
    assert process.exitcode == status, stdout[-6000:] + stderr[-4000:]
    return subprocess.CompletedProcess(args, status, stdout, stderr)


def run_exec(*args, **kwargs):
    return run_forked("exec", *args, **kwargs)
