"""Finds run folders, and sorts them into tasks and methods."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from baselines_imit.engine.saving import read_state_here
from baselines_imit.runs.resume import FREE, LAST_FILE
from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import split_flags
from baselines_imit.storage import containers
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["Run", "TrackedRun", "check_names", "find_runs", "name_methods", "natural_order", "run_in", "runs_below"]

PROGRESS_FILES = ("progress.csv", "progress.json", "progress.txt")  # the last is Spinning Up's
_CHANGE_THE_TASK = ("env_kwargs", "max_episode_steps", "mujoco_py")
_SET_ASIDE = re.compile(r"earlier(-\d+)?")


@dataclass
class Run:
    folder: Path
    config: dict[str, Any] = field(default_factory=dict)  # empty for another project's logs

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def settings(self) -> dict[str, Any]:
        """With the number of ranks, which shapes a run as much as a setting does."""
        return {**self.config["settings"], "ranks": self.config.get("ranks")} if self.config else {}

    @property
    def flags(self) -> dict[str, str | None]:
        """The flags of the command that started the run, as they were spelt."""
        try:
            pairs, _ = split_flags(shlex.split(str(self.config.get("command", ""))))
        except ValueError:
            return {}
        return {name.replace("-", "_"): value for name, value in pairs}

    @property
    def task(self) -> str:
        """The env with its version, and whatever changes it."""
        settings = self.settings
        env = settings.get("env") or _env_in_monitor(self.folder) or "unknown env"
        changes = [f"{name}={_in_order(settings[name])}" for name in _CHANGE_THE_TASK if settings.get(name)]
        return " ".join([str(env), *changes])

    @property
    def progress_file(self) -> Path | None:
        """None if nothing has been logged."""
        paths = [self.folder / name for name in PROGRESS_FILES]
        return next((path for path in paths if path.is_file() and path.stat().st_size), None)

    @property
    def is_finished(self) -> bool:
        return not self.config or (self.folder / LAST_FILE).exists()

    @property
    def is_untrained(self) -> bool:
        """Whether the run ended without completing an iteration, as with a budget below one batch."""
        if not self.config or not self.is_finished or self.progress_file is not None:
            return False
        with contextlib.suppress(UserError):  # the run may log in other formats, so its checkpoint knows best
            iterations = read_state_here(self.folder / "state")["shared"]["counters"][0]
            return iterations == 0
        return (self.folder / "progress.csv").is_file()

    @property
    def caveat(self) -> str | None:
        """Why the run's last model is not the result of the training that its settings describe."""
        if not self.is_finished:
            return "Unfinished, and represented by its latest model"
        return "Untrained, since it ended before its first update" if self.is_untrained else None

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        """A list stands for any of its values."""
        for name, values in wanted.items():
            allowed = values if isinstance(values, list) else [values]
            if _value(self.settings.get(name)) not in map(_value, allowed):
                return False
        return True


@dataclass
class TrackedRun(Run):
    """A local copy of a run in W&B: its settings, its metrics and its final evaluation, but no model."""

    def __str__(self) -> str:
        return self.config["address"]

    @property
    def is_finished(self) -> bool:
        return self.config["state"] == "finished"

    @property
    def is_untrained(self) -> bool:
        return self.is_finished and self.progress_file is None


def _value(given: Any) -> Any:
    return expressions.parse_within(given) if isinstance(given, (str, dict)) else given


def _in_order(setting: Any) -> Any:
    """The same keywords in another order are the same task."""
    value = expressions.parse(setting) if isinstance(setting, str) else setting
    return dict(sorted(value.items(), key=lambda item: str(item[0]))) if isinstance(value, dict) else setting


def _env_in_monitor(folder: Path) -> Any:
    for path in sorted(folder.glob("*monitor.csv"))[:1]:
        with path.open("rb") as file:
            first = file.readline(4096).decode("utf-8-sig", "replace")
        try:
            return json.loads(first.lstrip("# ")).get("env_id")
        except (ValueError, AttributeError):
            return None
    return None


def natural_order(name: PathLike) -> str:
    """A key for sorting that puts model-2 before model-10."""
    return re.sub(r"(?<![.\d])\d+", lambda number: number[0].zfill(20), str(name))


def find_runs(roots: Sequence[PathLike]) -> list[Run]:
    """Every run in or below the folders, once. Earlier runs that were set aside inside a run are left out."""
    runs: dict[Path, Run] = {}
    for root in map(user_path, roots):
        if not root.is_dir():
            raise UserError(f"There is no folder {root}. Give run folders, or folders that hold them.")
        found = runs_below(root)
        if not found:
            raise UserError(f"The folder {root} holds no run: no config.json, progress.csv or monitor file.")
        for run in found:
            runs.setdefault(run.folder.resolve(), run)
    return list(runs.values())


def runs_below(folder: Path) -> list[Run]:
    return _runs_below(folder, inside_a_run=False, visited=set())


def _runs_below(folder: Path, inside_a_run: bool, visited: set[Path]) -> list[Run]:
    """Inside a run, a folder of bare logs is a part of that run, such as the monitor files of its evaluations."""
    if folder.resolve() in visited or not os.access(folder, os.R_OK | os.X_OK):
        return []
    visited.add(folder.resolve())
    run = run_in(folder)
    runs = [run] if run is not None and (run.config or not inside_a_run) else []
    inside_a_run = inside_a_run or run is not None
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir()]
    for name in sorted(names, key=natural_order):
        is_hidden = name.startswith(".")  # such as .ipynb_checkpoints
        if not is_hidden and not (inside_a_run and _SET_ASIDE.fullmatch(name)):
            runs += _runs_below(folder / name, inside_a_run, visited)
    return runs


def run_in(folder: Path) -> Run | None:
    """The run whose files lie in this very folder."""
    path = folder / "config.json"
    if not folder.is_dir():
        return None
    if path.is_file():
        with containers.explained(path, "a run's settings"):
            config = json.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(config, dict) and isinstance(config.get("settings"), dict):
            return Run(folder, config)
    has_logs = any((folder / name).is_file() for name in PROGRESS_FILES) or any(folder.glob("*monitor.csv"))
    return Run(folder) if has_logs else None


def check_names(runs: Sequence[Run], names: Sequence[str]) -> None:
    known = {name for run in runs for name in run.settings}
    for name in set(names) - known:
        raise UserError(f"No run has a setting '{name}'.{did_you_mean(name, known)}")


def name_methods(runs: Sequence[Run], ignored: Sequence[str] = ()) -> list[str]:
    """For each run: its learner, and the settings that tell apart that learner's runs on any one task.

    Runs with one name on one task differ only in their seed. Another project's logs are named by their parent folder.
    """
    by_alg = collections.defaultdict(list)
    for index, run in enumerate(runs):
        by_alg[run.settings.get("alg")].append(index)
    names = [""] * len(runs)
    for alg, indices in by_alg.items():
        group = [runs[index] for index in indices]
        if alg is None:
            own_names = [run.folder.resolve().parent.name for run in group]
        else:
            own_names = [" ".join([str(alg), *words]) for words in _telling_words(group, ignored)]
        for index, name in zip(indices, own_names):
            names[index] = name
    return names


def _telling_words(runs: Sequence[Run], ignored: Sequence[str]) -> list[list[str]]:
    """For each run of one learner, `name=value` for every setting that was typed with different values.

    Settings that were not typed often just follow from those, so they are added only while they split the runs further.
    """
    tasks, rows = [run.task for run in runs], [run.settings for run in runs]
    names = {name for row in rows for name in row} - {*FREE, *_CHANGE_THE_TASK, "env", "env_type", "seed", *ignored}
    values = {name: [str(row.get(name)) for row in rows] for name in names}
    values.update(_demonstrations_used(runs))
    varied = [name for name in values if _splits(tasks, values[name])]
    typed = {"preset", *_typed_settings(runs, varied)}

    groups: list[Any] = tasks
    kept = []
    for name in sorted(varied, key=lambda name: (name != "preset", name not in typed, name)):
        if name in typed or _splits(groups, values[name]):
            groups = list(zip(groups, values[name]))
            kept.append(name)
    return [[f"{name}={values[name][index]}" for name in kept] for index in range(len(runs))]


def _splits(groups: Sequence[Any], values: Sequence[Any]) -> bool:
    return len(set(zip(groups, values))) > len(set(groups))


def _typed_settings(runs: Sequence[Run], names: Sequence[str]) -> set[str]:
    """Those of `names` that every run was given as a flag. A flag with an old spelling is known by its value."""
    typed = set(names)
    for run in runs if names else ():
        flags, settings = run.flags, run.settings
        under_other_names = [_value(value) for name, value in flags.items() if name not in settings]
        typed = {name for name in typed if name in flags or _value(settings.get(name)) in under_other_names}
    return typed


def _demonstrations_used(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Files are told apart by their content, and named by their path unless one path has held several."""
    contents = [(run.task, run.config.get("demonstrations", {}).get("sha256")) for run in runs]
    first_path: dict[Any, str] = {}
    for content, run in zip(contents, runs):
        first_path.setdefault(content, str(run.settings.get("expert_trajs_path")))
    paths = [first_path[content] for content in contents]
    if _splits([(task, path) for (task, _), path in zip(contents, paths)], contents):
        return {"demonstrations": [str(sha256)[:8] for _, sha256 in contents]}
    return {"expert_trajs_path": paths}
