"""Run a script that was written for baselines, TensorFlow 1 and the old gym, unchanged."""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple, Sequence

from baselines_imit.commands.parsing import say
from baselines_imit.compat import CHOICES, install_aliases
from baselines_imit.compat.stand_ins import forget
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError

USAGE = "run.py exec [OPTIONS] SCRIPT [ARGS], or in place of the script -m MODULE [ARGS] or --check PATH"
HELP = """  SCRIPT            A Python file, or a shell script (.sh) that starts Python.
  --baselines=ours  Use this project's baselines even if the script's repository has its own.
  --overlay=PACKAGE=FOLDER
                    Run as if the folder's files had been copied into the package, as some READMEs ask. For example,
                    --overlay=baselines.ppo1=. or --overlay=stable_baselines=agents. It may be given more than once.
  --check PATH      Run nothing. List what the imports of a folder or a script will find, what to install and what
                    will not work. The exit status is 1 unless everything is there."""


class Call(NamedTuple):
    target: str
    is_module: bool
    args: Sequence[str]
    baselines: str
    overlays: dict[str, str]
    only_checks: bool = False


def _parse(argv: Sequence[str]) -> Call:
    """Only the words before the script are ours."""
    words, baselines, overlays = list(argv), "auto", {}
    while words and words[0].partition("=")[0] in ("--baselines", "--overlay"):
        if "=" not in words[0]:
            words[:2] = ["=".join(words[:2])]
        option, _, value = words.pop(0).partition("=")
        if option == "--baselines":
            baselines = value
        else:
            package, _, folder = value.partition("=")
            overlays[package] = folder or "."
    if words and words[0].partition("=")[0] == "--check":
        paths = [*words[0].split("=", 1)[1:], *words[1:]]
        if len(paths) != 1 or not Path(paths[0]).exists():
            raise UserError(f"--check takes one folder or script that exists, not {' '.join(paths) or 'nothing'}.")
        return Call(paths[0], False, [], baselines, overlays, only_checks=True)
    is_module = words[:1] == ["-m"]
    words = words[is_module:]
    if not words or words[0].startswith("-"):
        raise UserError(f"Give a script, or -m and a module, before their own flags. Usage: {USAGE}")
    if not is_module and not Path(words[0]).is_file():
        raise UserError(f"There is no script at {words[0]}. Check the path, or run a module with -m.")
    return Call(words[0], is_module, words[1:], baselines, overlays)


def _put_first(folder: Path) -> None:
    """As Python does for a script. A file there, such as statistics.py, hides a module even if we have loaded that."""
    sys.path[0] = str(folder)
    for name, module in list(sys.modules.items()):
        loaded = getattr(module, "__file__", None) if name.isidentifier() and name != "__main__" else None
        own = loaded and name != "baselines_imit" and PathFinder.find_spec(name, [str(folder)])
        if own and own.loader is not None and own.origin != loaded:
            forget(name)


def _check_exists(name: str) -> None:
    try:
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(f"There is no module {name}.")
    except ModuleNotFoundError as error:
        if error.name is not None and not f"{name}.".startswith(f"{error.name}."):  # one that its package imports
            raise
        raise UserError(f"{str(error).rstrip('.')}. Check the name after -m, and the working folder.") from None


def _check(call: Call) -> None:
    from baselines_imit.compat.check import check

    if call.baselines not in CHOICES:
        raise UserError(f"baselines must be one of {', '.join(CHOICES)}, not {call.baselines!r}.")
    if call.overlays:
        raise UserError("--check runs none of a repository's code, so it takes no --overlay.")
    # None of the repository's code may be imported, as it would be if it were the working folder.
    inside = Path(call.target).resolve()
    sys.path[:] = [it for it in sys.path if Path(it).resolve() not in (inside, inside.parent)]
    install_aliases("ours")
    found = check(Path(call.target), keeps_own_baselines=call.baselines == "auto")
    if not found.files:
        raise UserError(f"There is no Python file in {call.target}. Give the repository's folder.")
    say(f"Read {found.files} Python files. Keywords, and what only a run shows, are not checked.")
    say(f"Will work: {', '.join(sorted(found.works)) or 'nothing'}.")
    for title, entries in (("To install", found.to_install), ("Will not work", found.fails)):
        say(f"{title}:" if entries else f"{title}: nothing.")
        for name, (where, remedy) in sorted(entries.items()):
            say(f"  {name} ({where}): {remedy}")
    if found.to_install or found.fails:
        raise SystemExit(1)


def _run_shell_script(call: Call) -> None:
    """Its `python` is this one, and gets the aliases as any child does."""
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    os.execvp("bash", ["bash", call.target, *call.args])


def main(argv: Sequence[str]) -> None:
    if list(argv[:1]) in (["-h"], ["--help"]):
        return say(f"{__doc__}\nUsage: {USAGE}\n\n{HELP}")
    try:
        mpi.world()  # from here on, an exception on one rank ends the job instead of hanging it
        call = _parse(argv)
        if call.only_checks:
            return _check(call)
        folder = Path(os.getcwd()) if call.is_module else Path(call.target).resolve().parent
        install_aliases(call.baselines, near=folder, overlays=call.overlays)
        _put_first(folder)
        sys.argv[:] = [call.target, *call.args]
        if call.is_module:
            _check_exists(call.target)
    except UserError as error:
        mpi.fail(f"error: {error}", 2)
    if call.is_module:
        runpy.run_module(call.target, run_name="__main__", alter_sys=True)
    elif call.target.endswith(".sh"):
        _run_shell_script(call)
    else:
        runpy.run_path(call.target, run_name="__main__")
