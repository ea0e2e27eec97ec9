"""The scale from a random policy to the expert. All runs of a task share one, whatever part of the data each used."""

from __future__ import annotations

import collections
import contextlib
import math
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.files import DATA, find_demonstrations, read_demonstrations
from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage.files import user_path
from baselines_imit.studies.runs import Run, TrackedRun
from baselines_imit.studies.scores import Cache, Protocol, random_return

__all__ = ["Expert", "Scale", "Scales"]


class Expert(NamedTuple):
    value: float
    source: str  # such as 'the 25 episodes of demos.npz'


class Scale(NamedTuple):
    random: float
    expert: float
    source: str  # of the expert's return

    def normalize(self, returns: Any) -> Any:
        return (returns - self.random) / (self.expert - self.random)


class Scales:
    """The scales of the tasks of some runs, each measured when it is first needed. `notes` gathers what is in doubt."""

    def __init__(self, runs: Sequence[Run], protocol: Protocol) -> None:
        self.protocol = protocol
        self.used: dict[str, Scale] = {}
        self.notes: list[str] = []
        self._runs: dict[str, list[Run]] = collections.defaultdict(list)
        for run in runs:
            self._runs[run.task].append(run)
        self._given_experts = _by_task("expert_return", protocol.expert_return, list(self._runs))
        self._given_randoms = _by_task("random_return", protocol.random_return, list(self._runs))
        self._experts: dict[str, Expert | None] = {}

    def of(self, task: str) -> Scale:
        if task not in self.used:
            expert = self.expert(task) or _shipped_expert(task, self._runs[task])
            if expert is None:
                raise UserError("its expert's return is not known; give it with --expert_return")
            random = self._given_randoms[task] if task in self._given_randoms else self._measure_random(task)
            if expert.value == random:
                raise UserError("its expert scores as a random policy does")
            if expert.value < random:
                self.notes.append(f"On {task} the expert is worse than random, so a higher score is a lower return.")
            self.used[task] = Scale(random, *expert)
        return self.used[task]

    def expert(self, task: str) -> Expert | None:
        """The return that was given, or that of the runs' demonstration file: the best, if they used several."""
        if task in self._given_experts:
            self._experts[task] = Expert(self._given_experts[task], "as given")
        if task not in self._experts:
            by_file = collections.defaultdict(list)
            for run in self._runs[task]:
                used = run.config.get("demonstrations") or {}
                if used.get("return_mean") is not None:
                    by_file[used.get("sha256")].append(run)
            experts = [self._expert_in_file(runs) for runs in by_file.values()]
            if len(experts) > 1:
                listed = "; ".join(f"{it.value:.6g} over {it.source}" for it in experts)
                self.notes.append(
                    f"The runs on {task} used different demonstrations ({listed}). The best is the expert."
                )
            self._experts[task] = max(experts, default=None)
        return self._experts[task]

    def described(self) -> list[str]:
        """A sentence for each task whose scale or expert has been asked for."""
        sentences = {
            task: f"On {task}, the expert is {expert.value:.5g} ({expert.source})."
            for task, expert in self._experts.items()
            if expert is not None
        }
        for task, scale in self.used.items():
            ends = f"random is {scale.random:.5g} and the expert is {scale.expert:.5g}"
            sentences[task] = f"On {task}, {ends} ({scale.source})."
        return list(sentences.values())

    def _expert_in_file(self, runs: Sequence[Run]) -> Expert:
        """The mean over the whole file that the runs used; if it is gone, over the most episodes that a run took."""
        run = max(runs, key=lambda run: run.config["demonstrations"].get("episodes", 0))
        used = run.config["demonstrations"]
        name = Path(run.settings.get("expert_trajs_path") or "the demonstrations").name
        cache = Cache(run, self.protocol)
        return_key, episodes_key = f"expert {used.get('sha256')}", f"expert {used.get('sha256')} episodes"
        if self.protocol.override or episodes_key not in cache.scores:
            found = _demonstrations_of(run)
            if found is not None and found.return_mean is not None:
                cache.add({return_key: found.return_mean, episodes_key: len(found)})
        if episodes_key in cache.scores:
            return Expert(cache.scores[return_key], f"the {cache.scores[episodes_key]:.0f} episodes of {name}")
        if "episodes" not in used:
            return Expert(used["return_mean"], "the mean in config.json")
        source = f"the {used['episodes']} episodes that a run used, since the file was not found"
        return Expert(used["return_mean"], source)

    def _measure_random(self, task: str) -> float:
        """Any run of the task will do, and one that has the number in its cache is best."""
        runs = self._runs[task]
        cached = (run for run in runs if f"random {task}" in Cache(run, self.protocol).scores)
        with_settings = [run for run in runs if run.config]
        if not with_settings:
            raise UserError("a random policy's return is not known; give it with --random_return")
        return random_return(next(cached, with_settings[0]), self.protocol)


def _demonstrations_of(run: Run) -> Any:
    """The run's demonstration file, if it can be found unchanged.

    A relative path began at the run's working folder, which is not recorded, but is usually here or above the run.
    """
    settings, sha256 = run.settings, run.config["demonstrations"].get("sha256")
    if sha256 is None or not settings.get("expert_trajs_path"):
        return None
    path = user_path(settings["expert_trajs_path"])
    starts = [Path.cwd(), *([] if isinstance(run, TrackedRun) else run.folder.resolve().parents)]
    shipped = DATA / path.parent.name / path.name  # for a run from another machine
    columns = Columns(**{name: settings[name] for name in Columns.spellings() if name in settings})
    for candidate in dict.fromkeys([*(start / path for start in starts), shipped]):
        with contextlib.suppress(UserError, OSError):
            if candidate.is_file() or candidate.is_dir():
                found = read_demonstrations(find_demonstrations(candidate, settings["env"]), columns)
                if found.sha256 == sha256:
                    return found
    return None


def _shipped_expert(task: str, runs: Sequence[Run]) -> Expert | None:
    """For a task on which no run used demonstrations."""
    shipped = {path.parent.name: path for path in DATA.glob("*/demonstrations.npz")}
    if task not in shipped or any(run.config.get("demonstrations") for run in runs):
        return None
    found = read_demonstrations(shipped[task])
    assert found.return_mean is not None
    return Expert(found.return_mean, f"the {len(found)} shipped episodes")


def _by_task(name: str, given: Any, tasks: Sequence[str]) -> dict[str, float]:
    """A setting that is one number, for one task, or a mapping from tasks to numbers."""
    value = expressions.parse_within(given)
    if value is None:
        return {}
    if not isinstance(value, dict):
        named = [task for task in tasks if task != "unknown env"] or tasks
        if len(named) > 1:
            raise UserError(f"""There are {len(named)} tasks. Give {name} for each, as in '{{"{named[0]}": 100}}'.""")
        value = {named[0]: value}
    for task, number in value.items():
        if task not in tasks:
            raise UserError(f"{name} names '{task}', on which there is no run.{did_you_mean(str(task), tasks)}")
        if isinstance(number, bool) or not isinstance(number, (int, float)) or not math.isfinite(number):
            raise UserError(f"{name} must be a number, or a mapping from tasks to numbers, not {given!r}.")
    return {task: float(number) for task, number in value.items()}
