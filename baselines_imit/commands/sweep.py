"""Run the trials of a YAML file: a grid, random search, and seeds. The same command resumes it after a stop."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.commands.train import plan_from
from baselines_imit.common.vec_env.subproc_vec_env import clear_mpi_env_vars
from baselines_imit.runs.plan import Plan
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.files import check_writable, user_path
from baselines_imit.studies import ray_tune, sweep, trial_checks
from baselines_imit.studies.runs import run_in
from baselines_imit.studies.sweep import Trial
from baselines_imit.studies.sweep_file import read_sweep, trials_of

USAGE = "run.py sweep CONFIG [flags]"


@dataclass
class TrialOptions(Settings):
    """Of any command that runs trials."""

    jobs: int | None = setting(None, "Trials at a time. None: one for each core.", at_least=1)
    shard: str = setting("0/1", "i/n runs every n-th trial from the i-th, counted from 0, as for a job array.")
    dry_run: bool = setting(False, "Check the trials and their input files, list them, and run none.")

    @property
    def parallel_jobs(self) -> int:
        return self.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

    def shard_of(self, trials: Sequence[Trial]) -> Sequence[Trial]:
        shard = re.fullmatch(r"(\d{1,9})/(\d{1,9})", self.shard)
        if shard is None or int(shard[1]) >= int(shard[2]):
            raise UserError(f"shard must be i/n with i from 0 to n - 1, not {self.shard}.")
        return trials[int(shard[1]) :: int(shard[2])]


@dataclass
class Options(ray_tune.RayOptions, TrialOptions):
    out: str | None = setting(
        None, "The folder for the trials. None: log/sweeps/<the file's name>.", aliases=["log_path"]
    )
    ray: bool = setting(False, "Run the trials on Ray Tune.")


def main(argv: Sequence[str]) -> None:
    (word,), options, flags = parse_command(argv, Options, USAGE, "one file")
    for name in () if options.ray else set(flags) & set(ray_tune.RayOptions.spellings()):
        raise UserError(f"{name} is for Ray Tune. Add --ray, or leave it out.")
    source = user_path(word)
    trials = options.shard_of(trials_of(read_sweep(source), source, _warn))
    folder = user_path(options.out or Path("log", "sweeps", source.stem))
    check_writable(folder / "config.json")
    with contextlib.redirect_stdout(sys.stderr):  # an env may print
        trial_checks.check_all(trials, checked(trials, folder, str(source)), str(source))
    if options.dry_run:
        return say("\n".join(listing(trials, folder)))

    if options.ray:
        with clear_mpi_env_vars():
            failed = ray_tune.run_trials(_unfinished(trials, folder), folder, options, options.jobs, say)
    else:
        failed = run(trials, folder, options)
    refuse_failures(failed, trials)
    say(f"To compare them: {_table_command(trials, folder)}")


def _warn(note: str) -> None:
    print(note, file=sys.stderr)


def checked(trials: Sequence[Trial], folder: Path, source: str) -> list[Plan]:
    """The plan of each trial, for which only its settings are checked."""
    if mpi.world().size > 1:
        raise UserError("This command starts its own processes. Leave mpirun out; --shard splits it among machines.")
    plans = []
    for trial in trials:
        try:
            plans.append(plan_from(trial.flags(folder)[:-1]))
            trial_checks.check_plan(plans[-1])
        except UserError as error:
            raise UserError(f"In the trial {trial.name} of {source}: {error}") from None
    return plans


def listing(trials: Sequence[Trial], folder: Path) -> list[str]:
    return [f"{trial.name}: {' '.join(trial.flags(folder))}" for trial in trials]


def run(trials: Sequence[Trial], folder: Path, options: TrialOptions) -> int:
    """Returns how many failed."""
    say(f"{len(trials)} trial(s), into {folder}")
    left = _unfinished(trials, folder)
    with clear_mpi_env_vars():
        return sweep.run_trials(left, folder, options.parallel_jobs, say)


def _unfinished(trials: Sequence[Trial], folder: Path) -> list[Trial]:
    """Reports the finished trials, for which no process need start."""
    left = []
    for trial in trials:
        earlier, finished, notes = run_in(folder / trial.name), False, []
        if earlier is not None and earlier.config:
            given = {"keep_last", "log_path", "resume", *(name.replace("-", "_") for name in trial.settings)}
            notes = [f"It began with --{name}, and keeps that." for name in earlier.flags if name not in given]
            if earlier.is_finished:
                with contextlib.suppress(UserError), contextlib.redirect_stdout(sys.stderr):
                    finished, more = trial_checks.is_finished(plan_from(trial.flags(folder)))
                    notes += more if finished else []
        if finished or notes:
            say(" ".join([f"{trial.name}:", *(["finished already."] if finished else []), *notes]))
        if not finished:
            left.append(trial)
    return left


def _table_command(trials: Sequence[Trial], folder: Path) -> str:
    references = [str(trial.settings.get(name)) for trial in trials for name in ("env", "network")]
    modules = sorted({module for text in references for module in re.findall(r"^([\w.]+):", text)})
    words = ["python", "run.py", "table", shlex.quote(str(folder))]
    words += [f"--modules={','.join(modules)}"] if modules else []
    words += ["--rank"] if any("sample_" in trial.name for trial in trials) else []
    return " ".join(words)


def refuse_failures(failed: int, trials: Sequence[Trial]) -> None:
    if failed:
        raise TrainingError(f"{failed} of {len(trials)} trials failed. The same command tries them again.")
