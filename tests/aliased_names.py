"""Compares what an old script finds with the lists in compat/names. test_exec.py runs this file through `exec`.

`python run.py exec tests/aliased_names.py` prints the counts.
"""

import fnmatch
import functools
import importlib
import importlib.util
import inspect
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from baselines_imit.compat.early_baselines.imported import IMPORTED
from baselines_imit.runtime.gym import IS_OLD_GYM

LISTS = Path(__file__).parent / "compat" / "names"
LEARNERS = re.compile(r"baselines\.(a2c\.(a2c|runner)|ppo1|deepq|ddpg|her)\b")
pytestmark = pytest.mark.skipif(
    IS_OLD_GYM or importlib.util.find_spec("stable_baselines") is None, reason="needs gym 0.26 and stable-baselines"
)


class Name(NamedTuple):
    path: str  # module:name
    parameters: list  # of every version
    first_version: str
    last_version: str


def lines(name):
    return [line for line in (LISTS / f"{name}.txt").read_text().splitlines() if not line.startswith("#")]


def listed(library):
    rows = (re.fullmatch(r"(\S+)\((.*)\) (\S+) (\S+)(.*)", line).groups() for line in lines(library))
    return [Name(path, re.findall(r"\w+", given + earlier), first, last) for path, given, first, last, earlier in rows]


def has_reason(name, file):
    return any(fnmatch.fnmatchcase(name.path, line.split()[0]) for line in lines(file))


@functools.lru_cache(maxsize=None)
def find(path):
    module, _, name = path.partition(":")
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def parameters_lacking(name):
    ours = inspect.signature(find(name.path)).parameters if name.parameters else {}
    takes_any = any(it.kind is it.VAR_KEYWORD for it in ours.values())
    return [] if takes_any else [parameter for parameter in name.parameters if parameter not in ours]


def is_in_gym(name, release):
    first, wanted, last = ([*map(int, it.split("."))] for it in (name.first_version, release, name.last_version))
    return first <= wanted <= last


NAMES = listed("baselines") + listed("gym")


def test_each_name_is_found_or_has_a_reason():
    assert [name.path for name in NAMES if callable(find(name.path)) == has_reason(name, "absent")] == []


def test_each_name_takes_its_parameters_or_has_a_reason():
    found = [name for name in NAMES if find(name.path) is not None]
    wrong = [name for name in found if bool(parameters_lacking(name)) != has_reason(name, "other_parameters")]
    assert {name.path: parameters_lacking(name) for name in wrong} == {}


def test_the_names_that_a_module_had_imported_are_found():
    for module, sources in IMPORTED.items():
        names = [name for source in sources for name in source.partition(":")[2].split()]
        assert [name for name in names if find(f"baselines.{module}:{name}") is None] == []


if __name__ == "__main__":
    baselines, gym = listed("baselines"), listed("gym")
    for title, names in {
        "baselines": baselines,
        "baselines, last release": [name for name in baselines if name.last_version == "2020-01"],
        "baselines' a2c, ppo1, deepq, ddpg and her": [name for name in baselines if LEARNERS.match(name.path)],
        "gym": gym,
        "gym 0.15.7": [name for name in gym if is_in_gym(name, "0.15.7")],
    }.items():
        print(f"{title}: {sum(find(name.path) is not None for name in names)} of {len(names)}")
