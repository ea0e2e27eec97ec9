"""The shape of the source tree, and the package as it is installed."""

import ast
import collections
import functools
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, environment, run_python

from baselines_imit import registry
from baselines_imit.runtime.redirects import MOVED

PACKAGE = ROOT / "baselines_imit"
LAYERS = [
    ["surfaces"],
    ["run"],
    ["commands"],
    ["compat"],
    ["studies"],
    ["runs"],
    ["objects"],
    ["algorithms"],
    ["engine"],
    ["callbacks"],
    ["demos"],
    ["formats"],
    ["envs"],
    ["common", "bench", "logger"],
    ["registry"],
    ["storage"],
    ["runtime"],
]
ADAPTERS = {"tensorflow": "tf.py", "gym": "gym.py", "gymnasium": "gym.py", "mujoco": "mujoco.py", "mpi4py": "mpi.py"}


@functools.lru_cache(maxsize=None)
def parsed(path):
    return ast.parse(path.read_text())


def imports(nodes=ast.walk):
    """(file, dotted name as a list) for each name that a module imports."""
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        for node in nodes(parsed(path)):
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and node.level == 0):
                prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    yield path.relative_to(PACKAGE), [*prefix, *alias.name.split(".")]


def test_imports_point_down_the_layers():
    depth = {name: number for number, names in enumerate(LAYERS) for name in names}
    upward = {
        (path.as_posix(), name[1])
        for path, name in imports()
        if name[0] == "baselines_imit" and name[1:] and depth[name[1]] < depth[Path(path.parts[0]).stem]
    }
    assert upward == {("common/cmd_util.py", "envs"), ("common/atari_wrappers.py", "envs")}
    assert len([it for it in PACKAGE.iterdir() if (it / "__init__.py").exists()]) <= 16


def test_no_modules_import_each_other_in_a_cycle():
    needs = collections.defaultdict(set)
    for path, name in imports(lambda tree: tree.body):
        candidates = [Path(*name[1:end]).with_suffix(".py") for end in range(len(name), 1, -1)]
        found = [it for it in candidates if name[0] == "baselines_imit" and (PACKAGE / it).exists()]
        needs[path].update(found[:1])
    while needs:
        free = [path for path, theirs in needs.items() if not theirs & set(needs)]
        assert free, f"a cycle is among {sorted(map(str, needs))}"
        for path in free:
            del needs[path]


def test_the_engine_decides_nothing_by_a_learners_name():
    for path in (PACKAGE / "engine").rglob("*.py"):
        assert not set(re.findall(r'"(\w+)"', path.read_text())) & set(registry.LEARNERS), path


def test_a_moved_module_is_the_same_under_its_old_name():
    for old, new in MOVED.items():
        assert importlib.import_module(f"baselines_imit.{old}") is importlib.import_module(f"baselines_imit.{new}")


def test_each_heavy_library_is_imported_in_one_place():
    ours = [(path, name[0]) for path, name in imports() if path.parts[0] != "compat"]  # which patches them
    assert [path for path, name in ours if name in ADAPTERS and path != Path("runtime", ADAPTERS[name])] == []


def test_importing_loads_nothing_heavy_and_changes_nothing():
    code = (
        "import os, sys; before = dict(os.environ), sys.excepthook; import baselines_imit.run\n"
        "assert (dict(os.environ), sys.excepthook) == before\n"
        "assert not {'tensorflow', 'mujoco', 'mpi4py', 'matplotlib'} & set(sys.modules)"
    )
    result = run_python("-c", code)
    assert result.stdout == result.stderr == ""


@pytest.mark.skipif(shutil.which("git") is None, reason="needs git")
@pytest.mark.slow
def test_installed_from_a_git_url_the_command_runs_with_its_data(tmp_path):
    """pip builds a wheel on the way. The dependencies are those already installed."""
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in ("baselines_imit", "data"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    for git in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m test"):
        subprocess.run(["git", *git.split()], cwd=source, check=True, capture_output=True)
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", f"--target={site}"]
    run_python("-m", "pip", "install", *flags, f"git+{source.as_uri()}")

    command = [sys.executable, site / "bin" / "baselines-imit", "--alg=gail", "--env=Hopper-v2", "--max_iters=1"]
    output = subprocess.check_output([*command, "--num_eval=0"], env=environment(PYTHONPATH=str(site)), text=True)
    assert f"shipped demonstrations ({site.resolve() / 'baselines_imit' / 'data'}" in output
