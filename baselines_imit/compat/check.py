"""Says what a repository's imports will find under `exec`, without running any of its code."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import re
import sys
import tokenize
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator

from baselines_imit.compat.finder import is_a_fork
from baselines_imit.compat.old_python import with_async_renamed
from baselines_imit.runtime.imports import quietly
from baselines_imit.storage.files import read_text

__all__ = ["Findings", "check"]

# Names in these are looked up one by one, which imports them. Other packages are only looked for.
BRIDGED = (
    *("baselines", "gym", "keras", "mujoco_py", "stable_baselines", "tensorflow"),
    *("matplotlib", "numpy", "pandas", "pkg_resources", "scipy"),
)
_PIP_NAMES = {
    "Box2D": "Box2D",
    "PIL": "pillow",
    "absl": "absl-py",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "distutils": "setuptools",
    "git": "gitpython",
    "imp": "zombie-imp",
    "pybullet_data": "pybullet",
    "pybullet_envs": "pybullet",
    "pybullet_utils": "pybullet",
    "pyglet": "'pyglet<2'",
    "retro": "stable-retro",
    "ruamel": "'ruamel.yaml<0.18'",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "stable_baselines": "--no-deps stable-baselines==2.10.2 joblib pandas opencv-python-headless",
    "stable_baselines3": "--no-deps stable-baselines3==1.8.0",  # the last for gym's old API
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}
_REQUIREMENT_FILES = ("requirements*.txt", "setup.py", "*env*.yml", "*env*.yaml")
_EARLY_STABLE_BASELINES = re.compile(r"stable[-_]baselines(\[\w+\])?\s*==\s*(?P<version>2\.\d\.\d)", re.IGNORECASE)
_GONE = {
    "atari_py": "gym.make gives the Atari games through ale-py.",
    "cPickle": "It is Python 2's name for pickle.",
    "roboschool": "It has no release for today's Python. PyBullet has its tasks.",
    "theano": "It does not run on today's NumPy.",
    "rllab": "It is not on PyPI. Put a checkout of it on PYTHONPATH.",
}


@dataclass
class Findings:
    """Each maps a name to where it is first used, and the last two to the remedy too."""

    files: int = 0
    works: dict[str, str] = field(default_factory=dict)
    to_install: dict[str, tuple[str, str]] = field(default_factory=dict)
    fails: dict[str, tuple[str, str]] = field(default_factory=dict)


def _sources(path: Path) -> Iterator[Path]:
    """Hidden folders and virtual environments are left out."""
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(it for it in subfolders if it[0] != "." and not Path(folder, it, "pyvenv.cfg").exists())
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))


def _dotted(node: ast.AST) -> list[str]:
    """['tf', 'nn', 'relu'] for `tf.nn.relu`; [] for any other expression."""
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _uses(tree: ast.AST) -> Iterator[tuple[str, int]]:
    """(full name, line) of each import, and of each attribute that is read from an imported name.

    What stands in a `try` with a handler is left out, since the script can do without it.
    """
    tries = [node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers]
    optional = {it for node in tries for it in node.body if isinstance(it, (ast.Import, ast.ImportFrom))}
    imported = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import) and node not in optional:
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imported[alias.asname or top] = alias.name if alias.asname else top
                yield alias.name, node.lineno
        elif isinstance(node, ast.ImportFrom) and node.level == 0 and node not in optional:
            for alias in node.names:
                name = imported[alias.asname or alias.name] = f"{node.module}.{alias.name}".replace(".*", "")
                yield name, node.lineno
    rebound = {it.id for it in ast.walk(tree) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    rebound |= {it.arg for it in ast.walk(tree) if isinstance(it, ast.arg)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, *rest = _dotted(node) or [""]
            if first in imported and first not in rebound:
                yield ".".join([imported[first], *rest]), node.lineno


def _first_missing(name: str) -> tuple[str, str] | None:
    """The shortest start of a dotted name that is not there, and the reason."""
    parts = name.split(".")
    found: Any = None
    for count, part in enumerate(parts, 1):
        start = ".".join(parts[:count])
        if found is not None and not isinstance(found, type(sys)):
            break  # what a class or an object has may depend on the run
        try:
            try:
                found = importlib.import_module(start) if found is None else getattr(found, part)
            except AttributeError:
                found = importlib.import_module(start)
        except Exception as error:  # a library's import can fail in any way
            cause = error.__context__ if isinstance(error.__context__, AttributeError) else error
            return start, (str(cause).splitlines() or [repr(cause)])[0]
    return None


def check(path: Path, keeps_own_baselines: bool = True) -> Findings:
    """`path` is a folder or a script. The aliases must be installed, and must not lead to the repository's own code."""
    findings, sources = Findings(), list(_sources(path))
    root = path if path.is_dir() else path.parent
    own = {part for it in _sources(root) for part in it.relative_to(root).with_suffix("").parts} | {root.resolve().name}
    copies = {"baselines", *(it.parent.name for it in root.rglob("stable_baselines/__init__.py"))}
    own -= {name for name in BRIDGED if not any(root.glob(f"{name}/__init__.py")) and name not in copies}
    if not keeps_own_baselines or not any(map(is_a_fork, root.rglob("baselines"))):
        own.discard("baselines")
    places: dict[str, str] = {}
    for source in sources:
        findings.files += 1
        try:
            text = source.read_bytes()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(with_async_renamed(text) if b"async" in text else text)
        except (SyntaxError, ValueError, OSError, tokenize.TokenError) as error:
            where = f"{source.relative_to(root)}:{getattr(error, 'lineno', None) or 1}"
            remedy = "This Python cannot parse it. If it is Python 2, convert it with 2to3."
            findings.fails[str(source.relative_to(root))] = where, remedy
            continue
        for name, line in _uses(tree):
            places.setdefault(name, f"{source.relative_to(root)}:{line}")
    with quietly():
        for name, where in places.items():
            if name.partition(".")[0] not in own:
                _note(name, where, findings)
    if "stable_baselines" not in own:
        _note_early_stable_baselines(root, findings)
    return findings


def _note_early_stable_baselines(root: Path, findings: Findings) -> None:
    """A script for a release before 2.10 can run on that one and do something else, so its pin matters."""
    folders = getattr(importlib.util.find_spec("stable_baselines"), "submodule_search_locations", None) or []
    installed = [it.name for folder in folders for it in Path(folder).parent.glob("stable_baselines-*.dist-info")]
    for file in [file for pattern in _REQUIREMENT_FILES for file in sorted(root.glob(pattern))]:
        for number, line in enumerate(read_text(file, "a list of requirements", 2**24).splitlines(), 1):
            pin = _EARLY_STABLE_BASELINES.search(line.partition("#")[0])
            if pin and f"stable_baselines-{pin['version']}.dist-info" not in installed:
                remedy = (
                    f"pip install --no-deps stable-baselines=={pin['version']}, in an environment of its own. That "
                    "release calls a callback once an update, and 2.10 at every step."
                )
                findings.to_install["stable_baselines"] = f"{file.name}:{number}", remedy


def _note(name: str, where: str, findings: Findings) -> None:
    top = name.partition(".")[0]
    if top not in sys.modules and importlib.util.find_spec(top) is None:
        if top in _GONE:
            findings.fails.setdefault(top, (where, _GONE[top]))
        else:
            findings.to_install.setdefault(top, (where, f"pip install {_PIP_NAMES.get(top, top)}"))
        return
    missing = _first_missing(name) if top in BRIDGED else None
    if missing is None:
        findings.works.setdefault(top, where)
    else:
        (findings.to_install if "pip install" in missing[1] else findings.fails).setdefault(
            missing[0], (where, missing[1])
        )
