"""Runs many trials, each in a process of its own."""

from __future__ import annotations

import concurrent.futures
import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import baselines_imit
from baselines_imit.runs.resume import LAST_FILE
from baselines_imit.runtime import expressions

__all__ = ["MAX_TRIALS", "Trial", "as_flag_value", "run_trials", "safe_name"]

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


def as_flag_value(value: Any) -> Any:
    """The file's lists and mappings hold text, which a flag gives without quotes where it is a number."""
    if isinstance(value, list):
        return [expressions.parse(it) if isinstance(it, str) else as_flag_value(it) for it in value]
    return expressions.parse_within(value) if isinstance(value, dict) else value


def safe_name(text: str) -> str:
    """Safe as a folder's name, and different for different texts."""
    safe = re.sub(r"[^\w.,=+-]|^\.", "_", text)[:100]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def run_trials(trials: Sequence[Trial], folder: Path, jobs: int, say: Callable[[str], Any]) -> int:
    """Each resumes from where it was. Returns how many failed.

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
