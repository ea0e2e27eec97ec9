"""Runs `run.py exec` in a fresh fork of a process that has imported TensorFlow, which saves that import each time."""

import multiprocessing
import os
import subprocess
from pathlib import Path

from baselines_imit import run

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tensorflow", "baselines_imit.run"])


def _main(args, folder):
    os.chdir(folder)
    for descriptor, name in ((1, "stdout.txt"), (2, "stderr.txt")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    run.main(["exec", *args])


def run_exec(*args):
    process = _context.Process(target=_main, args=([str(arg) for arg in args], os.getcwd()))
    process.start()
    process.join(300)
    process.kill()
    stdout, stderr = (Path(name).read_text() for name in ("stdout.txt", "stderr.txt"))
    assert process.exitcode == 0, stdout[-6000:] + stderr[-4000:]
    return subprocess.CompletedProcess(args, 0, stdout, stderr)
