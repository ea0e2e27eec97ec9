"""Finds run folders, and sorts them into tasks and methods."""

from __future__ import annotations

import collections
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from baselines_imit.runs.resume import FREE, LAST_FILE
from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage import containers
from baselines_imit.storage.files import PathLike, user_path

_OF_THE_TASK = ("env", "env_type", "env_kwargs", "max_episode_steps", "mujoco_py")


@dataclass
class Run:
    folder: Path
    config: dict[str, Any] = field(default_factory=dict)  # empty for another project's logs

    @property
    def settings(self) -> dict[str, Any]:
        """With the number of ranks, which shapes a run as much as a setting does."""
        return {**self.config["settings"], "ranks": self.config.get("ranks")} if self.config else {}

    @property
    def task(self) -> str:
        """The env with its version, and whatever changes it."""
        settings = self.settings
        changes = [f"{name}={settings[name]}" for name in _OF_THE_TASK[2:] if settings.get(name)]
        return " ".join([str(settings.get("env") or _env_in_monitor(self.folder) or "unknown env"), *changes])

    @property
    def is_finished(self) -> bool:
        return not self.config or (self.folder / LAST_FILE).exists()

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        """A list stands for any of its values."""
        for name, values in wanted.items():
            own = _value(self.settings.get(name))
            if all(own != _value(it) for it in (values if isinstance(values, list) else [values])):
                return False
        return True


def _value(given: Any) -> Any:
    truth = {"true": True, "false": False}
    return truth.get(given.lower(), expressions.parse(given)) if isinstance(given, str) else given


def _env_in_monitor(folder: Path) -> Any:
    for path in sorted(folder.glob("*monitor.csv"))[:1]:
        with path.open("rb") as file:
            first = file.readline(4096).decode("utf-8-sig", "replace")
        try:
            return json.loads(first.lstrip("# ")).get("env_id")
        except (ValueError, AttributeError):
            return None
    return None


def find_runs(roots: Sequence[PathLike]) -> list[Run]:
    """Every run in or below the folders, once. Earlier runs that were set aside inside a run are left out."""
    runs: dict[Path, Run] = {}
    for root in map(user_path, roots):
        if not root.is_dir():
            raise UserError(f"There is no folder {root}. Give run folders, or folders that hold them.")
        found = 0
        for folder, inner, files in os.walk(root):
            inner.sort()
            run = _run_in(Path(folder), files)
            if run is not None:
                runs.setdefault(run.folder.resolve(), run)
                found, inner[:] = found + 1, []
        if not found:
            raise UserError(f"The folder {root} holds no run: no config.json, progress.csv or monitor file.")
    return list(runs.values())


def _run_in(folder: Path, files: Sequence[str]) -> Run | None:
    if "config.json" in files:
        with containers.explained(folder / "config.json", "a run's settings"):
            config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
            if isinstance(config, dict) and isinstance(config.get("settings"), dict):
                return Run(folder, config)
    return Run(folder) if "progress.csv" in files or any(it.endswith("monitor.csv") for it in files) else None


def check_names(runs: Sequence[Run], names: Sequence[str]) -> None:
    known = {name for run in runs for name in run.settings}
    for name in set(names) - known:
        raise UserError(f"No run has a setting '{name}'.{did_you_mean(name, known)}")


def name_methods(runs: Sequence[Run], ignored: Sequence[str] = ()) -> list[str]:
    """For each run: its learner, and as few settings as tell apart that learner's runs on any one task.

    Runs with one name on one task differ only in their seed. Another project's logs are named by their parent folder.
    """
    by_alg = collections.defaultdict(list)
    for run in runs:
        by_alg[run.settings.get("alg")].append(run)
    telling = {alg: _telling_settings(group, ignored) for alg, group in by_alg.items() if alg is not None}
    return [
        " ".join([settings["alg"], *(f"{name}={settings.get(name)}" for name in telling[settings["alg"]])])
        if "alg" in settings
        else run.folder.resolve().parent.name
        for run, settings in ((run, run.settings) for run in runs)
    ]


def _telling_settings(runs: Sequence[Run], ignored: Sequence[str]) -> list[str]:
    rows = [run.settings for run in runs]
    typed = " ".join(str(run.config.get("command")) for run in runs)
    names = {name for row in rows for name in row} - {*FREE, *_OF_THE_TASK, "seed", *ignored}
    names |= {"expert_trajs_path"} if len({_demonstrations(run) for run in runs}) > 1 else set()
    groups: list[Any] = [run.task for run in runs]
    kept: list[str] = []
    for name in sorted(names, key=lambda name: (name != "preset", f"--{name}" not in typed, name)):
        finer = [(group, str(row.get(name))) for group, row in zip(groups, rows)]
        if len(set(finer)) > len(set(groups)):
            groups, kept = finer, [*kept, name]
    return kept


def _demonstrations(run: Run) -> Any:
    return run.config.get("demonstrations", {}).get("sha256")
