"""From the run folders of a recipe to its results: each run's score, curve and commit."""

from __future__ import annotations

import contextlib
import platform
import re
from pathlib import Path
from typing import Sequence

import numpy as np

from baselines_imit.bench.results import get_monitor_files, read_log
from baselines_imit.demos import rollout
from baselines_imit.formats import load_policy
from baselines_imit.formats.files import read_model
from baselines_imit.runs.environment import EnvOptions, build_scoring_env
from baselines_imit.runs.plan import Plan, RunOptions
from baselines_imit.runs.resume import FREE
from baselines_imit.runtime.errors import UserError
from baselines_imit.studies import origin, results, scores
from baselines_imit.studies.logs import learning_curve
from baselines_imit.studies.origin import note_commit  # programs import it from here too
from baselines_imit.studies.recipe import Planned, Recipe
from baselines_imit.studies.results import FORMAT, VERSION, Record, Results
from baselines_imit.studies.runs import Run, find_runs

__all__ = ["gather", "note_commit"]

CURVE_POINTS = 40


def gather(recipe: Recipe, planned: Sequence[Planned], plans: Sequence[Plan], folder: Path, budget: str) -> Results:
    """`plans` has the full settings of each of `planned`. A run with no score has `missing`, the reason, instead."""
    presets = [origin.noted_preset(folder / it.trial.name) for it in planned]
    runs = []
    for it, plan, preset in zip(planned, plans, presets):
        record = {**it.cell._asdict(), "seed": it.seed, "settings": it.whose_settings}
        try:
            run = _finished_run(folder / it.trial.name, it, plan)
            _check_preset(preset, plan, [values for other, values in zip(planned, presets) if other.cell == it.cell])
            record.update(_measure(recipe, run, plan, it.clips_actions))
            record.update(commits=origin.commits_of(run.folder), protocol=it.protocol)
            record.update({} if preset is None else {"preset_values": preset})
        except UserError as error:
            record["missing"] = str(error)
        runs.append(record)
    return {
        "format": FORMAT,
        "version": VERSION,
        "recipe": recipe.name,
        "budget": budget,
        "processor": _processor(),
        "differences": list(dict.fromkeys(text for it in planned for text in it.differences)),
        "runs": runs,
    }


def _finished_run(folder: Path, planned: Planned, plan: Plan) -> Run:
    if not (folder / "config.json").exists():
        raise UserError("it has not started")
    (run,) = find_runs([folder])
    if not run.is_finished:
        raise UserError("it has not finished")
    wanted = plan.as_dict()
    for name in plan.settings.canonical(RunOptions.canonical(planned.trial.settings)):
        if name not in FREE and wanted.get(name) is not None and run.settings.get(name, wanted[name]) != wanted[name]:
            raise UserError(f"it ran with {name}={run.settings[name]}, not the recipe's {wanted[name]}")
    used, meant = (Path(it.get("expert_trajs_path") or "").name for it in (run.flags, planned.trial.settings))
    if used != meant:
        raise UserError(f"it learned from {used or 'the shipped data'}, not from {meant or 'the shipped data'}")
    return run


def _check_preset(preset: dict[str, str] | None, plan: Plan, of_its_cell: Sequence[dict[str, str] | None]) -> None:
    """Where the seeds of a cell ran with different values of their preset, only those with the present ones count."""
    present = origin.preset_values(plan)
    if preset is not None and preset != present and any(it not in (None, preset) for it in of_its_cell):
        changes = results.changes(preset, present)
        raise UserError(f"its preset has changed since it ran ({changes}), so remove its folder to run it again")


def _measure(recipe: Recipe, run: Run, plan: Plan, clips_actions: bool) -> Record:
    module = plan.options.env.rpartition(":")[0]  # the recipe names it, so it may be imported
    protocol = scores.Protocol(stochastic=recipe.score == "stochastic", modules=module or None)
    try:
        steps, returns = learning_curve(run)
    except UserError:  # as for cloning
        if recipe.score == "training":
            raise
        steps = returns = np.zeros(0)

    if recipe.last_episodes:
        score = _last_training_returns(run, recipe.last_episodes).mean()
    elif recipe.score == "training":
        score = returns[-1]
    elif clips_actions:
        score = scores.score_of(run, protocol)
    else:
        score = _score_unclipped(run, plan.options, protocol)

    parts = [it for it in np.array_split(np.c_[steps, returns], CURVE_POINTS) if len(it)]
    return {
        "score": float(score),
        "random": scores.random_return(run, protocol),
        "expert": run.config.get("demonstrations", {}).get("return_mean"),
        "curve": [[int(it[-1, 0]), float(f"{it[:, 1].mean():.4g}")] for it in parts],
    }


def _last_training_returns(run: Run, episodes: int) -> np.ndarray:
    """From the monitor files, since each learner logs a mean over a window of its own."""
    logs = [read_log(path) for path in get_monitor_files(run.folder)]
    if sum(len(log.columns.get("r", ())) for log in logs) < episodes:
        raise UserError(f"it has logged fewer than {episodes} episodes")
    times = np.concatenate([log.columns["t"] + log.header.get("t_start", 0) for log in logs])
    returns = np.concatenate([log.columns["r"] for log in logs])
    return returns[np.argsort(times, kind="stable")][-episodes:]


def _score_unclipped(run: Run, options: EnvOptions, protocol: scores.Protocol) -> float:
    with contextlib.closing(build_scoring_env(options)) as env:
        policy = load_policy(read_model(run.folder).fitted_to(env))
        policy.clips = False
        return rollout.evaluate(policy, env, protocol.episodes, deterministic=not protocol.stochastic).return_mean


def _processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.processor() or platform.machine()
