"""What a recipe's run was started with, in files beside its folder: the commit, and the values of its preset."""

from __future__ import annotations

import contextlib
import functools
import json
import subprocess
from pathlib import Path

import baselines_imit
from baselines_imit.runs.plan import Plan
from baselines_imit.runs.resume import FREE
from baselines_imit.runtime.settings import to_json
from baselines_imit.storage.files import atomic_write
from baselines_imit.studies.runs import find_runs

__all__ = ["commits_of", "note_commit", "note_preset", "noted_preset", "preset_in_force", "preset_values"]


def preset_values(plan: Plan) -> dict[str, str]:
    """Those that shape the run. Defaults are left out, so that a new setting changes nothing until a preset uses it."""
    defaults = {**plan.settings.default_values(), **plan.options.default_values()}
    return {
        name: str(value)
        for name, value in plan.as_dict().items()
        if plan.sources[name] == "preset" and name not in FREE and value != to_json(defaults[name])
    }


def note_preset(run_folder: Path, plan: Plan) -> None:
    """A run that has started resumes with the values that it had."""
    if not _has_started(run_folder):
        with atomic_write(_preset_file(run_folder)) as file:
            file.write(json.dumps(preset_values(plan)).encode())


def noted_preset(run_folder: Path) -> dict[str, str] | None:
    path = _preset_file(run_folder)
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


def preset_in_force(run_folder: Path, plan: Plan) -> dict[str, str] | None:
    """The values that the run will train with. None if it started without a record of them."""
    return noted_preset(run_folder) if _has_started(run_folder) else preset_values(plan)


def _has_started(run_folder: Path) -> bool:
    return (run_folder / "config.json").exists()


def _preset_file(run_folder: Path) -> Path:
    return run_folder.with_name(f"{run_folder.name}.preset")


def note_commit(run_folder: Path) -> None:
    """Records the commit that is about to train this run, beside its folder. A resumed run may have several."""
    started = _has_started(run_folder)
    if started and find_runs([run_folder])[0].is_finished:
        return
    earlier = (commits_of(run_folder) or ["unknown"]) if started else []
    with atomic_write(_commit_file(run_folder)) as file:
        file.write("\n".join(dict.fromkeys([*earlier, _current_commit()])).encode())


def _commit_file(run_folder: Path) -> Path:
    return run_folder.with_name(f"{run_folder.name}.commit")


def commits_of(run_folder: Path) -> list[str]:
    path = _commit_file(run_folder)
    return path.read_text(encoding="utf-8").split() if path.exists() else []


@functools.lru_cache(maxsize=None)
def _current_commit() -> str:
    """It ends in -dirty if tracked files have been edited. An installed package gives its version instead."""
    checkout = Path(baselines_imit.__file__).parents[1]
    if (checkout / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            return subprocess.run(command, cwd=checkout, check=True, capture_output=True, text=True).stdout.strip()
    return f"v{baselines_imit.__version__}"
