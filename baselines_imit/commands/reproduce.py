"""Run a paper's experiment, and write its table beside the paper's. The same command goes on after a stop."""

from __future__ import annotations

import contextlib
import functools
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from baselines_imit import envs
from baselines_imit.commands import record, sweep
from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.runs.plan import Plan
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import atomic_write, user_path
from baselines_imit.studies import recipe as recipes
from baselines_imit.studies import results, verdicts
from baselines_imit.studies.recipe import Planned, Recipe
from baselines_imit.studies.sweep import safe_name
from baselines_imit.studies.table import markdown_text

USAGE = "run.py reproduce RECIPE [flags], where RECIPE is a name from --list or a YAML file"
# For the estimate: seconds to start and score a run, a learner's for a step, and cloning's for a pair.
START, LEARNER, PAIR = 12.0, 70e-6, 3e-6


@dataclass
class Options(sweep.TrialOptions):
    out: str | None = setting(None, "The folder. None: log/recipes/<name>/<budget>.", aliases=["log_path"])
    budget: str = setting("quick", "paper is the full protocol.", choices=recipes.BUDGETS)
    tasks: str | None = setting(None, "Only these tasks, with commas.", aliases=["task"])
    experts: str | None = setting(None, "A folder with the paper's own expert policies. None: the shipped data.")
    report_only: bool = setting(False, "Report on the runs that there are, and train none.")
    results: str | None = setting(None, "Rebuild the report from this results.json, with no runs.")


def main(argv: Sequence[str]) -> None:
    if not argv or "--list" in argv:
        return say("\n".join(f"{name:15} {recipes.load(name).title}" for name in recipes.names()))
    (word,), options, _ = parse_command(argv, Options, USAGE, "one recipe")
    recipe = recipes.load(word)
    if options.results is not None:
        saved = results.read(user_path(options.results), recipe)
        return _report(recipe, saved, user_path(options.out or Path("log", "recipes", recipe.name, "rebuilt")))
    folder = user_path(options.out or Path("log", "recipes", recipe.name, options.budget))
    only = [] if options.tasks is None else [it.strip() for it in options.tasks.split(",")]
    planned = recipe.plan(options.budget, "shipped" if options.experts is None else "given", only)
    trials = options.shard_of([it.trial for it in planned])
    plans = sweep.checked(trials, folder, word)
    policies = {} if options.experts is None else _find_experts(recipe, planned, user_path(options.experts))
    if options.dry_run:
        minutes, jobs = sum(map(_seconds, plans)) / 60, min(options.parallel_jobs, len(plans)) or 1
        estimate = f"{len(plans)} run(s): roughly {minutes / jobs:,.0f} minutes, {jobs} at a time."
        return say("\n".join([*sweep.listing(trials, folder), estimate]))
    for task, policy in policies.items():
        _use_expert(policy, [it for it in planned if it.cell.task == task], folder / "demonstrations")
    failed = 0 if options.report_only else sweep.run(trials, folder, options)
    if len(trials) == len(planned):
        with contextlib.redirect_stdout(sys.stderr):  # an env may print
            gathered = results.gather(recipe, planned, folder, options.budget)
        results.write(folder / "results.json", gathered)
        _report(recipe, gathered, folder)
    else:
        say("When every shard has finished, the same command without --shard writes the report.")
    sweep.refuse_failures(failed, trials)


def _find_experts(recipe: Recipe, planned: Sequence[Planned], folder: Path) -> dict[str, Path]:
    policies = {}
    for task in dict.fromkeys(it.cell.task for it in planned):
        name = recipe.tasks[task].get("expert_file")
        if name is None:
            raise UserError(f"The recipe {recipe.name} names no expert_file for {task}. Leave --experts out.")
        found = sorted(it for it in folder.rglob("*") if it.name == name)
        if not found:
            raise UserError(f"There is no {name}, the expert for {task}, in or below {folder}. Check --experts.")
        policies[task] = found[0]
    return policies


def _use_expert(policy: Path, planned: Sequence[Planned], folder: Path) -> None:
    """Records its demonstrations, once, and points the trials to them."""
    task, episodes = planned[0].cell.task, max(it.cell.trajectories or 25 for it in planned)
    path = folder / f"{safe_name(task)}-{episodes}.npz"
    if not path.exists():
        record.main(
            [str(policy), f"--env={task}", f"--episodes={episodes}", "--stochastic", f"--out={path}", "--overwrite"]
        )
    for it in planned:
        it.trial.settings["expert_trajs_path"] = path


def _seconds(plan: Plan) -> float:
    settings, options = plan.settings, plan.options
    steps = settings.total_timesteps or (settings.max_iters or 0) * settings.batch_size(options.num_env)
    return START + steps * (PAIR if options.alg == "bc" else LEARNER + _step_seconds(options.env))


@functools.lru_cache(maxsize=None)
def _step_seconds(task: str, steps: int = 300) -> float:
    with contextlib.closing(envs.make(task)) as env:
        actions = [env.action_space.sample() for _ in range(steps)]
        env.reset()
        start = time.process_time()
        for action in actions:
            if env.step(action)[2]:
                env.reset()
        return (time.process_time() - start) / steps


def _report(recipe: Recipe, gathered: dict[str, Any], folder: Path) -> None:
    picture = "plot.png" if verdicts.plot(recipe, gathered, folder / "plot.png") else None
    text = f"# {markdown_text(recipe.name)}\n\n{verdicts.report(recipe, gathered, picture)}\n"
    with atomic_write(folder / "report.md") as file:
        file.write(text.encode())
    say(f"\n{text}\nWrote {folder / 'report.md'}.")
