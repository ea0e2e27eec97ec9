"""A paper's experiment as a data file: its runs, its published scores, and the rule for a verdict."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from baselines_imit.runs.config_file import check_keys, read_config
from baselines_imit.runs.resume import FREE
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage.files import user_path
from baselines_imit.studies.sweep import MAX_TRIALS, Trial, as_flag_value, safe_name

__all__ = ["BUDGETS", "Cell", "Planned", "Published", "Recipe", "load", "names"]

VERSION = 1
FOLDER = Path(__file__).with_name("recipes")
BUDGETS = ("quick", "paper")

_KEYS = (
    *("version", "title", "source", "score", "last_episodes", "verdict", "plot"),
    *("methods", "compare_with", "runs", "rules", "tasks"),
)
_SELECTORS = ("budget", "experts", "task", "method")
_GROUP_KEYS = ("trajectories", "seeds")
_RULE_KEYS = ("set", "differs", "settings", "actions")
_TASK_KEYS = ("random", "expert", "expert_file", "source_seeds")
_VERDICT_RULES = ("tolerance", "share", "margin")
_CHOICES = {
    "budget": BUDGETS,
    "experts": ("shipped", "given"),
    "score": ("deterministic", "stochastic", "training"),
    "plot": ("steps", "trajectories"),
    "settings": ("source", "own"),
    "actions": ("clipped", "unclipped"),
}


class Cell(NamedTuple):
    """Runs that differ only in their seed."""

    task: str
    trajectories: int | None
    method: str

    def __str__(self) -> str:
        size = "" if self.trajectories is None else f"/trajectories={self.trajectories}"
        return f"{safe_name(self.task)}/{safe_name(self.method.replace(' ', '_'))}{size}"


class Published(NamedTuple):
    mean: float
    std: float | None  # the sample standard deviation over the source's seeds, if it gives one
    seeds: int


class Planned(NamedTuple):
    cell: Cell
    seed: int
    trial: Trial
    differences: list[str]
    whose_settings: str | None  # 'source' or 'own', if the recipe says
    clips_actions: bool  # when recording an expert, and when evaluating
    protocol: dict[str, str]  # what runs must share to be seeds of one cell


@dataclass
class Recipe:
    name: str
    title: str
    source: str
    methods: dict[str, dict[str, Any]]
    compare_with: dict[str, str]  # a method, and the one whose published scores it is judged by
    tasks: dict[str, dict[str, Any]]  # with what was published
    runs: list[dict[str, Any]]
    rules: list[dict[str, Any]]
    verdict: dict[str, float]
    score: str
    last_episodes: int | None
    plot: str

    def plan(self, budget: str, experts: str) -> list[Planned]:
        """Seed by seed, so that a sweep that is cut short covers every cell. `experts` is 'shipped' or 'given'."""
        planned = list(itertools.islice(self._plan(budget, experts), MAX_TRIALS + 1))
        if not planned or len(planned) > MAX_TRIALS or len({it.trial.name for it in planned}) < len(planned):
            raise UserError(f"The budget {budget} of {self.name} must have 1 to {MAX_TRIALS:,} runs, each once.")
        return sorted(planned, key=lambda it: it.seed)

    def _plan(self, budget: str, experts: str) -> Iterator[Planned]:
        for group, task in itertools.product(self.runs, self.tasks):
            for count, method in itertools.product(group.get("trajectories", [None]), self.methods):
                case = {"budget": budget, "experts": experts, "task": task, "method": method}
                if _selects(group, case):
                    yield from self._seeds_of(Cell(task, count, method), group["seeds"], case)

    def _seeds_of(self, cell: Cell, seeds: Sequence[int], case: Mapping[str, str]) -> Iterator[Planned]:
        settings = {"env": cell.task, "num_eval": 0, **self.methods[cell.method]}
        if cell.trajectories is not None:
            settings["num_expert_trajs"] = cell.trajectories
        differences, whose_settings, actions = [], None, "clipped"
        for rule in self.rules:
            if _selects(rule, case):
                settings.update(rule.get("set", {}))
                differences += [rule["differs"]] if "differs" in rule else []
                whose_settings = rule.get("settings", whose_settings)
                actions = rule.get("actions", actions)
        settings = {name: as_flag_value(value) for name, value in settings.items()}

        ignored = FREE - {"expert_trajs_path"}
        protocol = {name: str(value) for name, value in settings.items() if name not in ignored}
        protocol.update(experts=case["experts"], actions=actions, score=self.score)
        if self.last_episodes:
            protocol["last_episodes"] = str(self.last_episodes)
        for seed in seeds:
            trial = Trial(f"{cell}/seed={seed}", {**settings, "seed": seed})
            yield Planned(cell, seed, trial, differences, whose_settings, actions == "clipped", protocol)

    def seeds_of_the_protocol(self) -> dict[Cell, list[int]]:
        """The cells of the `paper` budget, with their seeds."""
        seeds: dict[Cell, list[int]] = {}
        for it in itertools.islice(self._plan("paper", "given"), MAX_TRIALS):
            seeds.setdefault(it.cell, []).append(it.seed)
        return seeds

    def source_cell(self, cell: Cell) -> Cell:
        """The cell of the source's table that this one is compared with."""
        return cell._replace(method=self.compare_with.get(cell.method, cell.method))

    def published(self, cell: Cell) -> Published | None:
        task, trajectories, method = self.source_cell(cell)
        value = self.tasks.get(task, {}).get(method) if method in self.methods else None
        return value.get(trajectories) if isinstance(value, dict) else value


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
        recipe = _parse(config, path)
        _check_names(recipe, path)
    except UserError:
        raise
    except (AttributeError, TypeError, ValueError, KeyError) as error:
        raise UserError(f"{path} is not in a recipe's form: {error!r}. See docs/reproducing.md.") from None
    _check_verdict(recipe, path)
    return recipe


def _number(text: Any) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text} is not a finite number")
    return float(text)


def _count(text: Any) -> int:
    if int(text) < 1:
        raise ValueError(f"{text} is not a positive count")
    return int(text)


def _parse(config: dict[str, Any], path: Path) -> Recipe:
    """`config` holds text, as `read_config` gives it."""
    methods = {name: {**settings} for name, settings in config["methods"].items()}
    return Recipe(
        name=path.stem,
        title=str(config.get("title") or path.stem),
        source=str(config.get("source") or "not given"),
        methods=methods,
        compare_with={**(config.get("compare_with") or {})},
        tasks={name: _parse_task(name, it or {}, list(methods), path) for name, it in config["tasks"].items()},
        runs=[_parse_group(it, path) for it in config["runs"]],
        rules=[_parse_rule(it, path) for it in config.get("rules") or []],
        verdict={name: _number(value) for name, value in (config.get("verdict") or {}).items()},
        score=str(config.get("score", "deterministic")),
        last_episodes=_count(config["last_episodes"]) if "last_episodes" in config else None,
        plot=str(config.get("plot", "steps")),
    )


def _parse_group(group: Mapping[str, Any], path: Path) -> dict[str, Any]:
    parsed = {**group, "seeds": group["seeds"]}
    check_keys(parsed, (*_SELECTORS, *_GROUP_KEYS), str(path))
    for key in set(parsed) & set(_GROUP_KEYS):
        parsed[key] = [int(str(it)) for it in _listed(parsed[key])]
    return parsed


def _parse_rule(rule: Mapping[str, Any], path: Path) -> dict[str, Any]:
    parsed = {**rule}
    check_keys(parsed, (*_SELECTORS, *_RULE_KEYS), str(path))
    for key in set(parsed) & set(_RULE_KEYS):
        parsed[key] = {**parsed[key]} if key == "set" else str(parsed[key])
    return parsed


def _parse_task(task: str, values: Mapping[str, Any], methods: Sequence[str], path: Path) -> dict[str, Any]:
    where = f"the task {task} of {path}"
    check_keys(values, (*_TASK_KEYS, *methods), where)
    seeds = _count(values.get("source_seeds", 1))

    def published(value: Any) -> Published:
        if not isinstance(value, dict):
            return Published(_number(value), None, seeds)
        check_keys(value, ("mean", "std"), where)
        if seeds < 2 or _number(value["std"]) < 0:
            raise UserError(
                f"In {where}, std is over seeds, so it must be 0 or more, and needs 2 or more source_seeds."
            )
        return Published(_number(value["mean"]), _number(value["std"]), seeds)

    parsed: dict[str, Any] = {}
    for key, value in values.items():
        if key not in methods:
            parsed[key] = [str(it) for it in _listed(value)] if key == "expert_file" else _number(value)
        elif isinstance(value, dict) and "mean" not in value:
            parsed[key] = {int(count): published(score) for count, score in value.items()}
        else:
            parsed[key] = published(value)
    return parsed


def _check_names(recipe: Recipe, path: Path) -> None:
    known: dict[str, Any] = {**_CHOICES, "task": recipe.tasks, "method": recipe.methods}
    compared = {"method": [*recipe.compare_with, *recipe.compare_with.values()]}
    for entry in [*recipe.runs, *recipe.rules, compared, {"score": recipe.score, "plot": recipe.plot}]:
        for key in set(entry) & set(known):
            for value in set(_listed(entry[key])) - set(known[key]):
                raise UserError(f"In {path}, {key} must be one of {', '.join(known[key])}, not '{value}'.")
    if recipe.last_episodes and recipe.score != "training":
        raise UserError(f"In {path}, last_episodes counts training episodes. Give 'score: training', or leave it out.")


def _check_verdict(recipe: Recipe, path: Path) -> None:
    check_keys(recipe.verdict, _VERDICT_RULES, f"the verdict of {path}")
    for task, values in recipe.tasks.items():
        if not set(values) & set(recipe.methods):
            continue
        if len(recipe.verdict) != 1:
            raise UserError(f"{path} has published scores, so its verdict must give a tolerance, a share or a margin.")
        scale = {values.get("random"), values.get("expert")} - {None}
        if len(scale) < 2 and ("margin" in recipe.verdict or ("tolerance" in recipe.verdict and "expert" in values)):
            raise UserError(f"In {path}, normalising needs the published `random` and `expert` returns of {task}.")
