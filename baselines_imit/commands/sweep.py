"""Run the trials of a YAML file: a grid, random search, and seeds. The same command goes on after a stop."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.commands.train import plan_from
from baselines_imit.common.vec_env.subproc_vec_env import clear_mpi_env_vars
from baselines_imit.core import mpi
from baselines_imit.core.errors import TrainingError, UserError
from baselines_imit.core.files import user_path
from baselines_imit.core.settings import Settings, setting
from baselines_imit.experiments import sweep
from baselines_imit.experiments.config_file import read_config

USAGE = "run.py sweep CONFIG [flags]"


@dataclass
class Options(Settings):
    out: str | None = setting(
        None, "The folder for the trials. None: log/sweeps/<the file's name>.", aliases=["log_path"]
    )
    jobs: int | None = setting(None, "Trials at a time. None: one for each core.", at_least=1)
    shard: str = setting("0/1", "i/n runs every n-th trial from the i-th, counted from 0, as for a job array.")
    dry_run: bool = setting(False, "Check and list the trials, and run none.")


def main(argv: Sequence[str]) -> None:
    (word,), options, _ = parse_command(argv, Options, USAGE, "one file")
    if mpi.world().size > 1:
        raise UserError("A sweep starts its own processes. Leave mpirun out; --shard splits it among machines.")
    shard = re.fullmatch(r"(\d{1,9})/(\d{1,9})", options.shard)
    if shard is None or int(shard[1]) >= int(shard[2]):
        raise UserError(f"shard must be i/n with i from 0 to n - 1, not {options.shard}.")
    source = user_path(word)
    trials = sweep.trials_of(read_config(source), source)[int(shard[1]) :: int(shard[2])]
    folder = user_path(options.out or Path("log", "sweeps", source.stem))
    for trial in trials:
        try:
            plan_from(trial.flags(folder)[:-1])
        except UserError as error:
            raise UserError(f"In the trial {trial.name} of {source}: {error}") from None
    if options.dry_run:
        return say("\n".join(f"{trial.name}: {' '.join(trial.flags(folder))}" for trial in trials))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    say(f"{len(trials)} trial(s), into {folder}")
    with clear_mpi_env_vars():
        failed = sweep.run_trials(trials, folder, options.jobs or cores, say)
    if failed:
        raise TrainingError(f"{failed} of {len(trials)} trials failed. The same command tries them again.")
