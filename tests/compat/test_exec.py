"""`exec`: what a script is given, whose `baselines` it gets, and its children. aliased_*.py have the bridges."""

import json
import re
from pathlib import Path

import pytest
from forked import run_exec
from helpers import TESTS, needs_mpi, run_cli, run_python


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


@pytest.mark.parametrize(
    "files",
    [
        "checks gym",
        pytest.param("baselines names", marks=pytest.mark.slow),
        pytest.param("tensorflow libraries mujoco", marks=pytest.mark.slow),
    ],
)
def test_the_bridges(files):
    paths = [TESTS / f"aliased_{name}.py" for name in files.split()]
    result = run_exec("-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=inner", *paths)
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 8


def test_a_check_runs_nothing_and_says_what_will_work():
    write("fork/agents/helper.py", "open('ran', 'w')\nimport never_heard_of")
    write("fork/old.py", "print 'two'")
    script = """
import gym, numpy as np
from agents import helper
from baselines.common import tf_util as U, azure_utils
try:
    import optional_thing
except ImportError:
    pass
np.int, gym.wrappers.Monitor, gym.upload, U.huber_loss
"""
    write("fork/train.py", script)
    works, to_install, fails = re.split("To install:|Will not work:", run_exec("--check", "fork", status=1).stdout)
    assert "Will work: baselines, gym, numpy." in works
    assert to_install.split() == "never_heard_of (agents/helper.py:2): pip install never_heard_of".split()
    assert re.findall(r"  (\S+) \((\S+)\)", fails) == [
        ("baselines.common.azure_utils", "train.py:4"),
        ("gym.upload", "train.py:9"),
        ("old.py", "old.py:1"),
    ]
    assert not Path("ran").exists()


def test_a_script_gets_its_words_its_folder_and_its_exit_status():
    write("work/yaml/__init__.py", "from yaml.nodes import own")  # named like modules that run.py has loaded
    write("work/yaml/nodes.py", "own = True")
    script = """
import json, sys, yaml, baselines.run, baselines_imit.run
assert yaml.own and baselines.run is baselines_imit.run and "tensorflow" not in sys.modules
print(json.dumps([__name__, *sys.argv]))
sys.exit(3)
"""
    result = run_cli("exec", write("work/script.py", script), "--help", "-m", "--baselines=x", status=3)
    assert json.loads(result.stdout) == ["__main__", "work/script.py", "--help", "-m", "--baselines=x"]
    assert result.stderr == ""


def test_a_fork_keeps_its_own_baselines_and_is_told_so():
    write("fork/baselines/__init__.py")
    write("fork/baselines/logger.py", "import numpy, gym; print(numpy.int(2), gym.make('Hopper-v2').reset().shape)")
    script = write("fork/algos/new/run.py", "from baselines import logger; print(logger.__name__)")
    kept, ours = run_exec(script), run_exec("--baselines=ours", script)
    assert kept.stdout == "2 (11,)\nbaselines.logger\n"
    assert kept.stderr.count(f"Keeping the `baselines` in {Path('fork/baselines').resolve()}") == 1
    assert (ours.stdout, ours.stderr) == ("baselines_imit.logger\n", "")

    Path("fork/algos/.git").mkdir()  # now the script's repository ends below it
    assert run_exec(script).stdout == "baselines_imit.logger\n"


def test_a_fork_of_python_3_6_without_an_init_file_is_kept():
    write("fork/baselines/logger.py", "def start(async=0):\n    async def wait(): pass\n    return async + 1")
    script = write("fork/run.py", "from baselines import logger; print(logger.start())")
    assert run_exec(script).stdout == "1\n"


def test_a_repository_keeps_its_own_gym_whole():
    write("fork/gym/__init__.py", "from gym.core import Space\nfrom gym import wrappers")
    write("fork/gym/core.py", "Space = 'own'")
    write("fork/gym/wrappers.py", "")
    result = run_exec(write("fork/run.py", "import gym; print(gym.Space, hasattr(gym.wrappers, 'Monitor'))"))
    assert result.stdout == "own False\n"
    assert f"Keeping the `gym` in {Path('fork/gym').resolve()}" in result.stderr


def test_a_check_knows_a_repositorys_stable_baselines_and_the_release_that_it_pins():
    write("fork/train.py", "import gym\nfrom stable_baselines import OPOLO")
    Path("fork/requirements.txt").write_text("gym\nstable_baselines[mpi]==2.9.0\n# stable-baselines==2.8.0", "utf-16")
    assert "stable_baselines (requirements.txt:2): " in run_exec("--check", "fork", status=1).stdout
    write("fork/library/stable_baselines/__init__.py")
    run_exec("--check", "fork")


def test_an_overlay_counts_as_copied_into_a_package():
    write("paper/pposgd_simple.py", "from baselines.ppo1.mlp_policy import MlpPolicy\ndef learn(): return MlpPolicy")
    script = """
import importlib
from baselines.ppo1 import pposgd_simple, mlp_policy
assert pposgd_simple.learn() is mlp_policy.MlpPolicy
assert importlib.import_module("baselines_imit.ppo1.pposgd_simple") is not pposgd_simple
"""
    run_exec("--overlay=baselines.ppo1=paper", write("script.py", script))


@pytest.mark.slow
def test_child_processes_get_the_aliases():
    write("site/sitecustomize.py", "import builtins; builtins.customised = True")
    script = """
import subprocess, sys, gym
from baselines.common.vec_env.subproc_vec_env import SubprocVecEnv
if __name__ == "__main__":
    venv = SubprocVecEnv([lambda: gym.make("Hopper-v2") if customised else None], context="spawn")
    print(venv.reset().shape, flush=True)
    subprocess.check_call([sys.executable, "-m", "baselines.gail.run_mujoco", "--help"])
"""
    result = run_cli("exec", write("script.py", script), PYTHONPATH=str(Path("site").resolve()))
    assert result.stdout.startswith("(1, 11)\nusage: run_mujoco.py")


def test_a_script_with_no_main_guard_has_envs_in_subprocesses():
    script = """
import gym
from baselines.common.vec_env.subproc_vec_env import SubprocVecEnv
print(SubprocVecEnv([lambda: gym.make("CartPole-v0")] * 2).reset().shape)
"""
    assert run_cli("exec", write("script.py", script)).stdout == "(2, 4)\n"


def test_a_shell_script_gets_this_python_and_the_aliases():
    write("train.py", "import sys, numpy; from baselines import logger; print(numpy.int(sys.argv[1]), logger.__name__)")
    result = run_exec(write("run.sh", 'python train.py "$1"; exit 4'), "7", status=4, PATH="/usr/bin:/bin")
    assert result.stdout == "7 baselines_imit.logger\n"


def test_nothing_is_aliased_until_it_is_asked_for():
    code = """
import importlib.util, baselines_imit.run, gym
before = gym.make
assert importlib.util.find_spec("baselines") is None and before.__module__.startswith("gym.")
baselines_imit.install_aliases()
after = gym.make
baselines_imit.install_aliases()
from baselines.common.cmd_util import make_vec_env
assert gym.make is after is not before
"""
    run_python("-c", code)


@needs_mpi
@pytest.mark.slow
def test_an_error_on_one_rank_ends_the_job():
    script = write("script.py", "from mpi4py.MPI import COMM_WORLD as comm\n1 / comm.Get_rank()\ncomm.Barrier()")
    assert "ZeroDivisionError" in run_cli("exec", script, ranks=2, status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Give a script"),
        ("-m", "Give a script"),
        ("--env=x a.py", "before their own"),
        ("gone.py", "no script at"),
        ("--overlay=baselines.ppo1=gone -m this", "a folder that exists"),
        ("--overlay=baselines -m this", "Name the package"),
        ("--check gone", "folder or script that exists"),
    ],
)
def test_mistakes_are_refused(refused, words, message):
    assert message in refused("exec", *words.split())


def test_a_module_that_is_not_there_is_named():
    message = run_exec("-m", "baselines.pposgd.run_mujoco", status=2).stderr
    assert message.startswith("error: ")
    assert "baselines.pposgd is not supplied" in message
