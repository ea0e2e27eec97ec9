"""Many runs from one file: grids, random search and seeds."""

from __future__ import annotations

import concurrent.futures
import hashlib
import itertools
import math
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

import baselines_imit
from baselines_imit.runs.resume import LAST_FILE
from baselines_imit.runtime import expressions
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import Settings, setting

KEYS = ("settings", "grid", "random", "samples", "seeds")
MAX_TRIALS = 100_000


class Trial(NamedTuple):
    name: str  # its folder within the sweep's
    settings: dict[str, Any]

    def flags(self, folder: Path) -> list[str]:
        values = {"keep_last": 1, **self.settings, "log_path": folder / self.name, "resume": "auto"}
        return [f"--{name}={value}" for name, value in values.items()]

    def start(self, folder: Path, errors: Any) -> subprocess.Popen[str]:
        home = str(Path(baselines_imit.__file__).parents[1])  # for a checkout that is not installed
        environment = {**os.environ, "BASELINES_IMIT_LONE": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))
        command = [sys.executable, "-m", "baselines_imit.run", *self.flags(folder)]
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=errors, text=True, errors="replace"
        )

    def outcome(self, folder: Path, status: int, errors: str) -> str:
        if status == 0 and (folder / self.name / LAST_FILE).exists():
            return "finished"
        return f"FAILED: {(errors.strip() or f'status {status}').splitlines()[-1]}"


@dataclass
class _Counts(Settings):
    samples: int = setting(1, "Draws of the random settings, for each point of the grid.", at_least=1)


def trials_of(config: Mapping[str, Any], source: Path) -> list[Trial]:
    """In a fixed order. A draw depends only on its setting and number, so more samples keep the earlier ones."""
    for key in set(config) - set(KEYS):
        raise UserError(
            f"Unknown key '{key}' in {source}.{did_you_mean(key, KEYS)} Put a run's settings under `settings`."
        )
    fixed, grid, random = (config.get(key) or {} for key in KEYS[:3])
    if not all(isinstance(it, dict) for it in (fixed, grid, random)):
        raise UserError(f"In {source}, settings, grid and random must each map settings to values.")
    seeds = {"seed": config["seeds"]} if "seeds" in config else {}
    for name, values in {**grid, **seeds}.items():
        if not isinstance(values, list) or not values or len(set(map(str, values))) < len(values):
            raise UserError(f"In {source}, {name} must be a list of different values, such as [0, 1, 2].")
    names = [*fixed, *grid, *random, *seeds]
    for name in {it for it in names if names.count(it) > 1} | ({"log_path", "resume", "save_path"} & set(names)):
        raise UserError(f"In {source}, {name} is given twice, or is the sweep's to set. Remove one.")
    samples = _Counts(config.get("samples", 1)).samples
    if samples > 1 and not random:
        raise UserError(f"In {source}, samples needs settings under `random`. For repeats, give seeds.")
    if samples * np.prod([float(len(it)) for it in {**grid, **seeds}.values()]) > MAX_TRIALS:
        raise UserError(f"{source} asks for more than the limit of {MAX_TRIALS:,} trials. Make it smaller.")

    trials = []
    for point, sample, seed in itertools.product(
        itertools.product(*grid.values()), range(samples), seeds.get("seed", [None])
    ):
        varied = {**dict(zip(grid, point)), **{name: _draw(name, it, sample, source) for name, it in random.items()}}
        parts = [
            _folder_name(dict(zip(grid, point))),
            *([f"sample_{sample}"] if random else []),
            *([] if seed is None else [_folder_name({"seed": seed})]),
        ]
        settings = {**fixed, **varied, **({} if seed is None else {"seed": seed})}
        trials.append(
            Trial("/".join(filter(None, parts)) or "run", {name: as_flag_value(it) for name, it in settings.items()})
        )
    return trials


def as_flag_value(value: Any) -> Any:
    """The file's lists and mappings hold text, which a flag gives without quotes where it is a number."""
    if isinstance(value, list):
        return [expressions.parse(it) if isinstance(it, str) else as_flag_value(it) for it in value]
    return expressions.parse_within(value) if isinstance(value, dict) else value


def _folder_name(values: Mapping[str, Any]) -> str:
    return safe_name(",".join(f"{name}={value}" for name, value in values.items()))


def safe_name(text: str) -> str:
    """Safe as a folder's name, and different for different texts."""
    safe = re.sub(r"[^\w.,=+-]|^\.", "_", text)[:100]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _draw(name: str, rule: Any, sample: int, source: Path) -> Any:
    share = int(hashlib.sha256(f"{name} {sample}".encode()).hexdigest()[:13], 16) / 16**13
    try:
        ((kind, values),) = rule.items()
        if kind == "choice" and isinstance(values, list):
            return values[int(share * len(values))]
        low, high = map(float, values)
        draws: dict[str, Callable[[], Any]] = {
            "uniform": lambda: float(f"{low + share * (high - low):.4g}"),
            "loguniform": lambda: float(f"{math.exp(math.log(low) + share * math.log(high / low)):.4g}"),
            "randint": lambda: int(low + share * (high - low + 1) // 1),
        }
        if low <= high:
            return draws[kind]()
    except (AttributeError, ValueError, TypeError, LookupError, ArithmeticError):
        pass
    raise UserError(
        f"In {source}, the random setting {name} must be {{choice: [...]}}, or uniform, loguniform or randint with "
        "[low, high]."
    )


def run_trials(trials: Sequence[Trial], folder: Path, jobs: int, say: Callable[[str], Any]) -> int:
    """Each in a process of its own, which goes on from where it was. Returns how many failed.

    SIGINT or SIGTERM lets the running trials save, starts no more, and raises KeyboardInterrupt.
    """
    running: list[subprocess.Popen[str]] = []
    stopped: list[int] = []

    def stop(number: int, _: Any) -> None:
        stopped.append(number)
        for process in running:
            process.terminate()

    def run(trial: Trial) -> bool:
        if stopped:
            return True
        process = trial.start(folder, subprocess.PIPE)
        running.append(process)
        if stopped:
            process.terminate()
        errors = process.communicate()[1]
        running.remove(process)
        outcome = trial.outcome(folder, process.returncode, errors)
        say(f"{trial.name}: {'stopped' if stopped and outcome != 'finished' else outcome}")
        return outcome == "finished" or bool(stopped)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
            failed = list(pool.map(run, trials)).count(False)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if stopped:
        raise KeyboardInterrupt
    return failed
