"""What several test files share."""

import csv
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
TESTS = ROOT / "tests"
EXPERT = ROOT / "data" / "Hopper-v2" / "expert"
DEMONSTRATIONS = ROOT / "data" / "Hopper-v2" / "demonstrations.npz"
CARTPOLE_DEMONSTRATIONS = TESTS / "golden" / "trajs_cartpole.pkl"

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
MPIRUN = shutil.which("mpirun", path=PATH)
needs_mpi = pytest.mark.skipif(MPIRUN is None, reason="needs mpirun: install the mpich extra")

ISOLATED = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
needs_namespace = pytest.mark.skipif(
    shutil.which("unshare") is None or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode != 0,
    reason="needs a network namespace",
)


def slow(*values):
    """A case of `parametrize` that `make test` leaves to `make test-slow`."""
    return pytest.param(*values, marks=pytest.mark.slow)


def golden(name):
    with np.load(TESTS / "golden" / f"{name}.npz") as file:
        return dict(file)


def on_one_core():
    """Ranks with a core each wait by spinning, which starves a test beside them. Ranks that share one sleep."""
    if shutil.which("taskset") is None:
        return []
    cores, worker = sorted(os.sched_getaffinity(0)), int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    return ["taskset", "--cpu-list", str(cores[worker % len(cores)])]


def python_command(*args, ranks=None, spread=False):
    """With `spread`, two ranks get a core each, and so use MPI's own collectives."""
    launcher = [*([] if spread else on_one_core()), MPIRUN, "-np", str(ranks)] if ranks else []
    return [*launcher, sys.executable, *map(str, args)]


def environment(**extra):
    paths = os.pathsep.join([str(TESTS), str(ROOT)])
    return {**os.environ, "PATH": PATH, "PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "", **extra}


def run_python(*args, ranks=None, spread=False, status=0, **extra_env):
    """Runs in the test's own folder, and can import the modules in tests/."""
    command = python_command(*args, ranks=ranks, spread=spread)
    result = subprocess.run(command, env=environment(**extra_env), capture_output=True, text=True, timeout=300)
    assert status is None or result.returncode == status, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def run_cli(*args, **kwargs):
    return run_python(ROOT / "run.py", *args, **kwargs)


def read_progress(folder):
    with open(Path(folder) / "progress.csv") as file:
        return [{key: float(value or "nan") for key, value in row.items()} for row in csv.DictReader(file)]


def read_monitor(path):
    """[episodes, 2]: return and length."""
    return np.loadtxt(path, delimiter=",", skiprows=2, usecols=(0, 1), ndmin=2)


def assert_same_tree(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_same_tree(ours[key], theirs[key])
    else:
        np.testing.assert_equal(ours, theirs)


def needs(module):
    return pytest.mark.skipif(importlib.util.find_spec(module) is None, reason=f"needs the extra that has {module}")


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


FOREIGN = TESTS / "foreign"
CHECKPOINTS = TESTS / "golden" / "checkpoints"

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
