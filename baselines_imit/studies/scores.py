"""A run's score, cached by the content of its model."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from baselines_imit.demos import rollout
from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.formats import load_policy
from baselines_imit.formats.files import find_model, read_model
from baselines_imit.runs.environment import EnvOptions, build_scoring_env
from baselines_imit.runs.report import write_json
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_user_module
from baselines_imit.runtime.policy import RandomPolicy
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.runtime.spaces import as_box
from baselines_imit.storage.files import user_path
from baselines_imit.studies.logs import learning_curve
from baselines_imit.studies.runs import Run, TrackedRun

__all__ = ["Cache", "Modules", "Protocol", "model_of", "random_return", "score_of"]

CACHE, VERSION = "scores.json", 1
RANDOM_EPISODES = 100


@dataclass
class Modules(Settings):
    modules: str | None = setting(
        None, "Your modules, with commas, that saved runs need for an env or a network of the form module:name."
    )

    @property
    def module_names(self) -> list[str]:
        return [name.strip() for name in (self.modules or "").split(",") if name.strip()]

    def import_modules(self) -> None:
        for name in self.module_names:
            import_user_module(name)


@dataclass
class Protocol(Modules):
    """How a run's score is measured."""

    metric: str = setting(
        "return",
        "A run's score: the mean return or the success rate of its last model, or its last logged training return.",
        choices=("return", "success_rate", "training_return"),
    )
    episodes: int = setting(50, "The episodes for each run's score.", at_least=1, aliases=["num_eval"])
    stochastic: bool = setting(False, "Sample actions instead of taking the most likely ones.")
    normalize: bool = setting(False, "Give (return - random) / (expert - random), on one scale for each task.")
    expert_return: Any = setting(
        None, "A number, or a mapping from tasks to numbers. None: the mean over the task's demonstration file."
    )
    random_return: Any = setting(None, "Likewise. None: the mean over 100 episodes of uniformly random actions.")
    override: bool = setting(False, "Evaluate again, whatever is cached.")
    table_only: bool = setting(False, "Use only cached scores, and run no episode.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.override and self.table_only:
            raise UserError("override evaluates again, and table_only never evaluates. Give one of them.")
        if self.normalize and self.metric == "success_rate":
            raise UserError("A success rate lies between 0 and 1 already. Leave normalize out.")
        if self.stochastic and self.metric == "training_return":
            raise UserError("The training return is read from the logs, and no episode is run. Leave stochastic out.")

    def __str__(self) -> str:
        measured = {"return": "the return", "success_rate": "the success rate"}.get(self.metric)
        normalized = "(return - random) / (expert - random)"
        if measured is None:
            return f"{normalized + ' of ' if self.normalize else ''}each run's last logged training return"
        mode = "sampled" if self.stochastic else "deterministic"
        score = normalized if self.normalize else measured
        return f"{score} of each run's last model, over {self.episodes} episodes with {mode} actions"


class Cache:
    """The numbers in a run's scores.json. They are dropped once the source of the user's env or network has changed."""

    def __init__(self, run: Run, protocol: Protocol) -> None:
        self._path = run.folder / CACHE
        self.scores: dict[str, float] = {}
        self._sources = {name: _hash_of_source(name) for name in protocol.module_names if name in sys.modules}
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            saved = json.loads(self._path.read_text(encoding="utf-8"))
            sources = {**saved.get("sources", {})}
            unchanged = all(sources.get(name, now) == now for name, now in self._sources.items())
            if saved["version"] == VERSION and unchanged:
                self.scores = {name: float(value) for name, value in saved["scores"].items()}
                self._sources = {**sources, **self._sources}

    def add(self, scores: dict[str, float]) -> None:
        self.scores.update(scores)
        contents = {"format": "baselines_imit.scores", "version": VERSION, "scores": self.scores}
        with contextlib.suppress(OSError):  # another's results may be read-only
            write_json(self._path, {**contents, "sources": self._sources})


def _hash_of_source(module: str) -> str | None:
    path = getattr(sys.modules[module], "__file__", None)
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if path and Path(path).is_file() else None


def _cached(run: Run, protocol: Protocol, key: str, measure: Callable[[], dict[str, float]]) -> float:
    """`measure` gives the number for `key`, and any others that the same episodes yield."""
    cache = Cache(run, protocol)
    if protocol.override or key not in cache.scores:
        if protocol.table_only:
            raise UserError("it has no cached score")
        cache.add(measure())
    return cache.scores[key]


@dataclass
class _Task(EnvOptions):
    env: str = ""
    alg: str = ""


def _task_of(run: Run, protocol: Protocol) -> str:
    """The run's env, as JSON. Unless the user names its module, that is not imported, and nothing in it is called."""
    settings = run.settings
    if settings.get("env") in (None, NO_ENV):
        raise UserError("it does not record an env")
    module, _, name = settings["env"].rpartition(":")
    is_registered = module in sys.modules and not hasattr(sys.modules[module], name)
    if module and module not in protocol.module_names and not is_registered:
        raise UserError(f"its env needs --modules={module}")
    names = ("env", "alg", *EnvOptions.spellings())
    return json.dumps({name: settings[name] for name in names if settings.get(name)})


def _evaluate(make_policy: Callable[[Any], Any], task: str, episodes: int, deterministic: bool) -> rollout.Score:
    with contextlib.closing(build_scoring_env(_Task(**json.loads(task)))) as env:
        return rollout.evaluate(make_policy(env), env, episodes, deterministic=deterministic)


def model_of(run: Run) -> Path:
    """The run's last model, in its folder or else at its `save_path`."""
    save_path = run.settings.get("save_path")
    if save_path is None or any(run.folder.glob("model-*")):
        return find_model(run.folder)
    elsewhere = user_path(save_path)
    if not elsewhere.exists():
        raise UserError(f"its models were saved in {elsewhere}, which is not there")
    if elsewhere.is_file() and not run.is_finished:  # a run writes that file at its end, so it is an earlier run's
        raise UserError("it has saved no model yet")
    return find_model(elsewhere)


def score_of(run: Run, protocol: Protocol) -> float:
    """The run's score before any normalisation. Raises a UserError that says why, if there is none."""
    if protocol.metric == "training_return":
        return float(learning_curve(run)[1][-1])
    if isinstance(run, TrackedRun):
        return _recorded_score(run, protocol)
    if not run.config:
        has_logs = run.progress_file is not None or any(run.folder.glob("*monitor.csv"))
        only_logs = "it has only logs, which --metric=training_return can use"
        raise UserError(only_logs if has_logs else "it was stopped before it logged anything")

    path = model_of(run)
    key = f"{hashlib.sha256(path.read_bytes()).hexdigest()} {run.task} {protocol.episodes} {protocol.stochastic}"
    keys = {"return": key, "success_rate": f"{key} success_rate"}

    def measure() -> dict[str, float]:
        model, task = read_model(path), _task_of(run, protocol)
        score = _evaluate(
            lambda env: load_policy(model.fitted_to(env)), task, protocol.episodes, not protocol.stochastic
        )
        if score.success_rate is not None:
            return {keys["return"]: score.return_mean, keys["success_rate"]: score.success_rate}
        if protocol.metric == "success_rate":
            raise UserError("its env reports no is_success")
        return {keys["return"]: score.return_mean}

    return _cached(run, protocol, keys[protocol.metric], measure)


def _recorded_score(run: TrackedRun, protocol: Protocol) -> float:
    """The evaluation at the end of the run, if it is the one that the protocol asks for."""
    evaluation = run.config.get("evaluation")
    if not evaluation or not run.is_finished:
        raise UserError("W&B has no final evaluation of it, but --metric=training_return can use its logs")
    if protocol.stochastic or evaluation["episodes"] != protocol.episodes:
        raise UserError(f"W&B has only its score over --episodes={evaluation['episodes']} with deterministic actions")
    score = evaluation.get("return_mean" if protocol.metric == "return" else protocol.metric)
    if score is None:
        raise UserError("its env reports no is_success")
    return float(score)


def random_return(run: Run, protocol: Protocol) -> float:
    """The mean return of uniformly random actions on the run's task."""
    key = f"random {run.task}"
    return _cached(run, protocol, key, lambda: {key: _random_return(_task_of(run, protocol))})


@functools.lru_cache(maxsize=None)
def _random_return(task: str) -> float:
    def make_policy(env: Any) -> RandomPolicy:
        return RandomPolicy(as_box(env.observation_space), env.action_space)

    return _evaluate(make_policy, task, RANDOM_EPISODES, deterministic=False).return_mean
