"""A paper's experiment as a data file: its runs, its published scores, and the rule for a verdict."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from baselines_imit.runs.config_file import check_keys, read_config
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage.files import user_path
from baselines_imit.studies.sweep import MAX_TRIALS, Trial, as_flag_value, safe_name

VERSION = 1
FOLDER = Path(__file__).with_name("recipes")
BUDGETS = ("quick", "paper")
_KEYS = ("version", "title", "source", "score", "verdict", "plot", "methods", "runs", "rules", "tasks")
_SELECTORS = ("budget", "experts", "task", "method")
_CHOICES = {"score": ("deterministic", "training"), "plot": ("steps", "trajectories")}


class Cell(NamedTuple):
    """Runs that differ only in their seed."""

    task: str
    trajectories: int | None
    method: str

    def __str__(self) -> str:
        size = "" if self.trajectories is None else f"/trajectories={self.trajectories}"
        return f"{safe_name(self.task)}/{safe_name(self.method.replace(' ', '_'))}{size}"


class Planned(NamedTuple):
    cell: Cell
    seed: int
    trial: Trial
    differences: list[str]


@dataclass
class Recipe:
    name: str
    title: str
    source: str
    methods: dict[str, dict[str, Any]]
    tasks: dict[str, dict[str, Any]]  # with what was published
    runs: list[dict[str, Any]]
    rules: list[dict[str, Any]]
    verdict: dict[str, float]
    score: str
    plot: str

    def plan(self, budget: str, experts: str, only: Sequence[str] = ()) -> list[Planned]:
        """`experts` is 'shipped' or 'given'. `only` names tasks, with or without their version."""
        planned = list(itertools.islice(self._plan(budget, experts), MAX_TRIALS + 1))
        if not planned or len(planned) > MAX_TRIALS or len({it.trial.name for it in planned}) < len(planned):
            raise UserError(f"The budget {budget} of {self.name} must have 1 to {MAX_TRIALS:,} runs, each once.")
        names = {task: {task, task.rpartition("-v")[0]} for task in (it.cell.task for it in planned)}
        for name in set(only).difference(*names.values()):
            raise UserError(f"The budget {budget} of {self.name} has no task {name}. It has {', '.join(names)}.")
        return [it for it in planned if not only or names[it.cell.task] & set(only)]

    def _plan(self, budget: str, experts: str) -> Iterator[Planned]:
        for group, task in itertools.product(self.runs, self.tasks):
            for count, method in itertools.product(group.get("trajectories", [None]), self.methods):
                case = {"budget": budget, "experts": experts, "task": task, "method": method}
                rules = [rule for rule in self.rules if _selects(rule, case)]
                settings = {"env": task, "num_eval": 0, **self.methods[method]}
                settings.update({} if count is None else {"num_expert_trajs": count})
                for rule in rules:
                    settings.update(rule.get("set", {}))
                settings = {name: as_flag_value(value) for name, value in settings.items()}
                cell, differences = Cell(task, count, method), [it["differs"] for it in rules if "differs" in it]
                for seed in group["seeds"] if _selects(group, case) else ():
                    yield Planned(cell, seed, Trial(f"{cell}/seed={seed}", {**settings, "seed": seed}), differences)

    def published(self, cell: Cell) -> float | None:
        value = self.tasks.get(cell.task, {}).get(cell.method)
        return value.get(cell.trajectories) if isinstance(value, dict) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _selects(entry: Mapping[str, Any], case: Mapping[str, str]) -> bool:
    return all(case[key] in _listed(entry[key]) for key in _SELECTORS if key in entry)


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load(word: str) -> Recipe:
    """`word` is a shipped recipe's name, or a file."""
    path = FOLDER / f"{word}.yaml" if word in names() else user_path(word)
    if not path.exists():
        raise UserError(f"There is no recipe or file '{word}'.{did_you_mean(word, names())} --list shows the recipes.")
    config = read_config(path)
    check_keys(config, _KEYS, str(path))
    if str(config.get("version")) != str(VERSION):
        raise UserError(f"{path} is not a recipe of version {VERSION}. Give it 'version: {VERSION}', or upgrade.")
    for key in ("methods", "tasks", "runs"):
        if not config.get(key):
            raise UserError(f"{path} has no `{key}`. See docs/reproducing.md for a recipe's form.")
    try:
        return _checked(config, path)
    except UserError:
        raise
    except (AttributeError, TypeError, ValueError, KeyError) as error:
        raise UserError(f"{path} is not in a recipe's form: {error!r}. See docs/reproducing.md.") from None


def _number(text: Any) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text} is not a finite number")
    return float(text)


def _checked(config: dict[str, Any], path: Path) -> Recipe:
    methods = {name: {**settings} for name, settings in config["methods"].items()}
    tasks = {name: _published(name, it or {}, list(methods), path) for name, it in config["tasks"].items()}
    runs, rules = ([{**it} for it in config.get(key) or []] for key in ("runs", "rules"))
    known = {"budget": BUDGETS, "experts": ("shipped", "given"), "task": tasks, "method": methods, **_CHOICES}
    for entries, own in ((runs, ("trajectories", "seeds")), (rules, ("set", "differs")), ([config], _KEYS)):
        for entry in entries:
            check_keys(entry, (*_SELECTORS, *own), str(path))
            for key in set(entry) & set(known):
                for value in set(_listed(entry[key])) - set(known[key]):
                    raise UserError(f"In {path}, {key} must be one of {', '.join(known[key])}, not '{value}'.")
    for group in runs:
        for key in {"seeds", "trajectories"} & {"seeds", *group}:
            group[key] = [int(str(it)) for it in _listed(group[key])]
    for rule in rules:
        rule.update({key: {**rule[key]} if key == "set" else str(rule[key]) for key in {"set", "differs"} & set(rule)})
    verdict = {name: _number(value) for name, value in (config.get("verdict") or {}).items()}
    check_keys(verdict, ("share", "margin"), f"the verdict of {path}")
    for task, values in tasks.items():
        if set(values) & set(methods) and len(verdict) != 1:
            raise UserError(f"{path} has published scores, so its verdict must give either a share or a margin.")
        scale = {values.get("random"), values.get("expert")} - {None}
        if set(values) & set(methods) and "margin" in verdict and len(scale) < 2:
            raise UserError(f"In {path}, a margin needs the published `random` and `expert` returns of {task}.")
    score, plot = (str(config.get(key, choices[0])) for key, choices in _CHOICES.items())
    title, source = str(config.get("title") or path.stem), str(config.get("source") or "not given")
    return Recipe(path.stem, title, source, methods, tasks, runs, rules, verdict, score, plot)


def _published(task: str, values: Mapping[str, Any], methods: Sequence[str], path: Path) -> dict[str, Any]:
    check_keys(values, ("random", "expert", "expert_file", *methods), f"the task {task} of {path}")

    def read(key: str, value: Any) -> Any:
        if isinstance(value, dict) and key in methods:
            return {int(count): _number(score) for count, score in value.items()}
        return str(value) if key == "expert_file" else _number(value)

    return {key: read(key, value) for key, value in values.items()}
