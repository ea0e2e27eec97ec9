"""Run a paper's experiment, and write its table beside the paper's. The same command resumes after a stop."""

from __future__ import annotations

import contextlib
import functools
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from baselines_imit import envs
from baselines_imit.commands import record, sweep
from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.runs.environment import EnvOptions
from baselines_imit.runs.plan import Plan
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import atomic_write, check_writable, user_path
from baselines_imit.studies import gathering, origin, results, verdicts
from baselines_imit.studies import recipe as recipes
from baselines_imit.studies.recipe import Planned, Recipe
from baselines_imit.studies.results import Results
from baselines_imit.studies.sweep import safe_name
from baselines_imit.studies.table import markdown_text

USAGE = "run.py reproduce RECIPE [flags], where RECIPE is a name from --list or a YAML file"
# For the estimate: seconds to start and score a run, a learner's for a step, and cloning's for a pair.
START, LEARNER, PAIR = 12.0, 70e-6, 3e-6
# Seed s learns from the episodes with seeds from 1000 (s + 1) on. Models are evaluated on those from 0 on.
SEEDS_OF_A_RECORDING = 1000
_ENV_FLAGS = EnvOptions.spellings()


@dataclass
class Options(sweep.TrialOptions):
    out: str | None = setting(None, "The folder. None: log/recipes/<name>/<budget>.", aliases=["log_path"])
    budget: str = setting("quick", "paper is the full protocol.", choices=recipes.BUDGETS)
    tasks: str | None = setting(None, "Only these tasks, with commas.", aliases=["task"])
    methods: str | None = setting(None, "Only these methods, with commas.")
    trajectories: str | None = setting(None, "Only these numbers of trajectories, with commas.")
    seeds: str | None = setting(None, "Only these of the recipe's seeds, with commas.")
    experts: str | None = setting(None, "A folder with the paper's own expert policies. None: the shipped data.")
    report_only: bool = setting(False, "Report on the runs that there are, and train none.")
    results: str | None = setting(None, "Rebuild the report from this results.json, with no runs.")
    merge_into: str | None = setting(
        None, "A results file that collects scores. The runs that it holds are skipped, and new scores are added to it."
    )


def main(argv: Sequence[str]) -> None:
    if not argv or "--list" in argv:
        return say("\n".join(f"{name:15} {recipes.load(name).title}" for name in recipes.names()))
    (word,), options, _ = parse_command(argv, Options, USAGE, "one recipe")
    recipe = recipes.load(word)
    subfolder = options.budget if options.results is None else "rebuilt"
    folder = user_path(options.out or Path("log", "recipes", recipe.name, subfolder))
    collection = None if options.merge_into is None else user_path(options.merge_into)
    if collection is not None:
        check_writable(collection)
        if collection.resolve() == (folder / "results.json").resolve():
            raise UserError(f"{collection} is written anew from the folder's runs each time. Merge into another file.")
    if options.results is None:
        return _run(recipe, options, folder, collection)
    saved = results.read(user_path(options.results), recipe)
    if not options.dry_run:
        _report(recipe, _collect(recipe, saved, collection), folder)


def _run(recipe: Recipe, options: Options, folder: Path, collection: Path | None) -> None:
    everything = recipe.plan(options.budget, "shipped" if options.experts is None else "given")
    planned = _select(everything, options, f"The budget {options.budget} of {recipe.name}")
    shard = {trial.name for trial in options.shard_of([it.trial for it in planned])}
    is_whole = len(shard) == len(planned)
    planned = [it for it in planned if it.trial.name in shard]  # before skipping, so that shards never shift
    if collection is not None:
        held = _held(recipe, collection)
        planned = results.still_to_run(planned, held, collection)
        say(f"{collection} holds {len(shard) - len(planned)} of the {len(shard)} run(s).")

    trials = [it.trial for it in planned]
    plans = sweep.checked(trials, folder, recipe.name)
    if collection is not None:  # before any time is spent on runs that it would refuse
        for it, plan in zip(planned, plans):
            results.check_presets(held, it.cell, origin.preset_in_force(folder / it.trial.name, plan), collection)
    policies = {} if options.experts is None else _find_experts(recipe, planned, user_path(options.experts))
    if options.dry_run:
        minutes, jobs = sum(map(_seconds, plans)) / 60, min(options.parallel_jobs, len(plans)) or 1
        estimate = f"{len(plans)} run(s): roughly {minutes / jobs:,.0f} minutes, {jobs} at a time."
        return say("\n".join([*sweep.listing(trials, folder), estimate]))

    for it, plan in zip(planned, plans):
        if policies:
            episodes = max(other.cell.trajectories or 25 for other in everything if other.cell.task == it.cell.task)
            flags, path = _recording(it, plan, episodes, folder / "demonstrations")
            it.trial.settings["expert_trajs_path"] = path
            if not path.exists() and not options.report_only:
                record.main([str(policies[it.cell.task]), *flags, f"--out={path}"])

    failed = 0
    if trials and not options.report_only:
        for trial, plan in zip(trials, plans):
            origin.note_commit(folder / trial.name)
            origin.note_preset(folder / trial.name, plan)
        failed = sweep.run(trials, folder, options)

    if is_whole:
        with contextlib.redirect_stdout(sys.stderr):  # an env may print
            gathered = gathering.gather(recipe, planned, plans, folder, options.budget)
        gathered = _collect(recipe, gathered, collection)
        results.write(folder / "results.json", gathered)
        _report(recipe, gathered, folder)
    else:
        say("When every shard has finished, the same command without --shard writes the report.")
    sweep.refuse_failures(failed, trials)


def _select(planned: Sequence[Planned], options: Options, what: str) -> list[Planned]:
    """The runs that the flags name. A task may be named without its version."""
    filters: list[tuple[str, str | None, Callable[[Planned], list[str]]]] = [
        ("task", options.tasks, lambda it: [it.cell.task, it.cell.task.rpartition("-v")[0]]),
        ("method", options.methods, lambda it: [it.cell.method]),
        ("number of trajectories", options.trajectories, lambda it: [str(it.cell.trajectories)]),
        ("seed", options.seeds, lambda it: [str(it.seed)]),
    ]
    for kind, text, names_of in filters:
        if text is None:
            continue
        wanted = {name.strip() for name in text.split(",")}
        for name in sorted(wanted.difference(*map(names_of, planned))):
            known = ", ".join(dict.fromkeys(names_of(it)[0] for it in planned))
            raise UserError(f"{what} has no {kind} {name}. It has {known}.")
        planned = [it for it in planned if wanted.intersection(names_of(it))]
        what += f", for the {kind} {text},"
    return list(planned)


def _held(recipe: Recipe, collection: Path) -> Results | None:
    return results.read(collection, recipe) if collection.exists() else None


def _collect(recipe: Recipe, new: Results, collection: Path | None) -> Results:
    """Adds the new scores to the collection. Returns all of its runs, and those of `new` that still have no score."""
    if collection is None:
        return new
    merged = results.merged(recipe, _held(recipe, collection), new, collection)
    if not merged["runs"]:
        return new
    results.write(collection, merged)
    scored = {(results.cell_of(run), run["seed"]) for run in merged["runs"]}
    missing = [run for run in new["runs"] if (results.cell_of(run), run["seed"]) not in scored]
    return {**merged, "runs": sorted(merged["runs"] + missing, key=lambda run: run["seed"])}


def _find_experts(recipe: Recipe, planned: Sequence[Planned], folder: Path) -> dict[str, Path]:
    """Of a task's `expert_file`s, the first that is there. It may go on inside the file, as in a.h5/snapshots/iter1."""
    policies, files = {}, sorted(folder.rglob("*"))
    for task in dict.fromkeys(it.cell.task for it in planned):
        if "expert_file" not in recipe.tasks[task]:
            raise UserError(f"The recipe {recipe.name} names no expert_file for {task}. Leave --experts out.")
        wanted = dict(it.partition("/")[::2] for it in recipe.tasks[task]["expert_file"])
        found = [path / inside for name, inside in wanted.items() for path in files if path.name == name]
        if not found:
            raise UserError(
                f"There is no {' or '.join(wanted)}, the expert for {task}, in or below {folder}. Check --experts, or "
                "name the other tasks with --tasks."
            )
        policies[task] = found[0]
    return policies


def _recording(planned: Planned, plan: Plan, episodes: int, folder: Path) -> tuple[list[str], Path]:
    """The flags of `record` for this run's demonstrations, and a file whose name differs whenever they do."""
    env_flags = [f"--{name}={value}" for name, value in plan.options.as_dict().items() if value and name in _ENV_FLAGS]
    first_seed = SEEDS_OF_A_RECORDING * (planned.seed + 1)
    flags = [f"--env={plan.options.env}", *env_flags, f"--episodes={episodes}", f"--seed={first_seed}", "--stochastic"]
    name = "-".join([safe_name(planned.cell.task), str(episodes), *(safe_name(it[2:]) for it in env_flags)])
    if not planned.clips_actions:
        flags, name = [*flags, "--clip_actions=False"], f"{name}-unclipped"
    shared = folder / f"{name}.npz"  # an earlier release recorded once for all seeds, and its runs resume on that
    return flags, shared if shared.exists() else folder / f"{name}-seed={planned.seed}.npz"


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


def _report(recipe: Recipe, gathered: Results, folder: Path) -> None:
    picture = "plot.png" if verdicts.plot(recipe, gathered, folder / "plot.png") else None
    text = f"# {markdown_text(recipe.name)}\n\n{verdicts.report(recipe, gathered, picture)}\n"
    with atomic_write(folder / "report.md") as file:
        file.write(text.encode())
    say(f"\n{text}\nWrote {folder / 'report.md'}.")
