"""A run's score, cached by the content of its model; and the scale from a random policy to the expert."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import sys
from dataclasses import dataclass
from typing import Any

from baselines_imit.demos import rollout
from baselines_imit.demos.files import DATA, read_demonstrations
from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.formats import load_policy
from baselines_imit.formats.files import find_model, read_model
from baselines_imit.runs.environment import EnvOptions, build_scoring_env
from baselines_imit.runs.report import write_json
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import RandomPolicy
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.runtime.spaces import as_box
from baselines_imit.studies.runs import Run

CACHE, VERSION = "scores.json", 1


@dataclass
class Protocol(Settings):
    episodes: int = setting(50, "The episodes for each run's score.", at_least=1, aliases=["num_eval"])
    stochastic: bool = setting(False, "Sample actions instead of taking the most likely ones.")
    normalize: bool = setting(False, "Give (return - random) / (expert - random).")
    override: bool = setting(False, "Score again, whatever is cached.")
    table_only: bool = setting(False, "Use only cached scores, and run no episode.")
    modules: str | None = setting(None, "The modules that may be imported for envs of the form module:Id, with commas.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.override and self.table_only:
            raise UserError("override scores again, and table_only never scores. Give one of them.")

    def __str__(self) -> str:
        mode = "sampled" if self.stochastic else "deterministic"
        score = "(return - random) / (expert - random)" if self.normalize else "the return"
        return f"{score} of each run's last model, over {self.episodes} episodes with {mode} actions"


@dataclass
class _Task(EnvOptions):
    env: str = ""
    alg: str = ""


def _task_of(run: Run, protocol: Protocol) -> str:
    """The run's env, as JSON. A module that only a file names is never imported."""
    settings = run.settings
    if not settings or settings["env"] == NO_ENV:
        raise UserError("it does not record an env")
    module = settings["env"].rpartition(":")[0]
    if module and module not in sys.modules and module not in (protocol.modules or "").split(","):
        raise UserError(f"its env needs --modules={module}")
    return json.dumps(
        {name: settings.get(name) for name in ("env", "alg", *EnvOptions.spellings()) if settings.get(name)}
    )


def _play(policy: Any, task: str, episodes: int, deterministic: bool) -> float:
    with contextlib.closing(build_scoring_env(_Task(**json.loads(task)))) as env:
        policy = policy(env)
        return rollout.evaluate(policy, env, episodes, deterministic=deterministic).return_mean


def _cached(run: Run, protocol: Protocol, key: str, compute: Any) -> float:
    path = run.folder / CACHE
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        scores = {name: float(it) for name, it in saved["scores"].items()} if saved["version"] == VERSION else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        scores = {}
    if protocol.override or key not in scores:
        if protocol.table_only:
            raise UserError("it has no cached score")
        scores[key] = compute()
        with contextlib.suppress(OSError):  # another's results may be read-only
            write_json(path, {"format": "baselines_imit.scores", "version": VERSION, "scores": scores})
    return scores[key]


def score_of(run: Run, protocol: Protocol) -> float:
    """Raises a UserError that says why, if there is none."""
    if not run.config:
        raise UserError("it has only logs")
    models = run.settings.get("save_path") if not any(run.folder.glob("model-*")) else None
    path = find_model(run.folder if models is None else type(run.folder)(models))
    key = f"{hashlib.sha256(path.read_bytes()).hexdigest()} {run.task} {protocol.episodes} {protocol.stochastic}"

    def compute() -> float:
        model, task = read_model(path), _task_of(run, protocol)
        return _play(lambda env: load_policy(model.fitted_to(env)), task, protocol.episodes, not protocol.stochastic)

    score = _cached(run, protocol, key, compute)
    if not protocol.normalize:
        return score
    expert = expert_return(run)
    if expert is None:
        raise UserError("its expert's return is not known")
    random = random_return(run, protocol)
    if expert == random:
        raise UserError("its expert scores as a random policy does")
    return (score - random) / (expert - random)


def random_return(run: Run, protocol: Protocol) -> float:
    return _cached(run, protocol, f"random {run.task}", lambda: _random_return(_task_of(run, protocol)))


@functools.lru_cache(maxsize=None)
def _random_return(task: str) -> float:
    return _play(lambda env: RandomPolicy(as_box(env.observation_space), env.action_space), task, 100, False)


def expert_return(run: Run) -> float | None:
    """That of the demonstrations that the run used; for a run with none, of the task's shipped ones."""
    used = run.config.get("demonstrations")
    return _shipped_return(run.task) if used is None else used["return_mean"]


@functools.lru_cache(maxsize=None)
def _shipped_return(task: str) -> float | None:
    shipped = {path.parent.name: path for path in DATA.glob("*/demonstrations.npz")}
    return read_demonstrations(shipped[task]).return_mean if task in shipped else None
