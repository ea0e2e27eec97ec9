"""A sweep's trials on Ray Tune, which places them on a cluster and stops the weak ones early."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Sequence

from baselines_imit.runs.resume import LAST_FILE
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.files import atomic_write
from baselines_imit.studies.logs import learning_curve
from baselines_imit.studies.runs import find_runs
from baselines_imit.studies.sweep import Trial

STOPPED_EARLY = "stopped-early"  # a file in the trial's folder
POLL_SECONDS = 1.0


@dataclass
class RayOptions(Settings):
    ray_address: str | None = setting(None, "HOST:PORT or auto, for a cluster that is running. None: a local one.")
    cpus_per_trial: float = setting(1.0, "The cores that Ray sets aside for a trial.", at_least=0.01)
    gpus_per_trial: float = setting(0.0, "Likewise the GPUs.", at_least=0)
    early_stopping: int | None = setting(
        None, "After this many steps, twice as many, and so on, stop the worse half by training return.", at_least=1
    )


def _train(trial: Trial, folder: Path, first_rung: float) -> None:
    """Runs on a node, and reports the return at each rung. Tune ends it by an exception from `report`."""
    from ray import tune

    rung = first_rung
    with tempfile.TemporaryFile("w+", errors="replace") as errors, trial.start(folder, errors) as process:
        try:
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                tune.report({"running": True})
                with contextlib.suppress(UserError):  # nothing is logged yet
                    steps, returns = learning_curve(find_runs([folder / trial.name])[0])
                    while rung <= steps[-1]:
                        tune.report({"steps": rung, "return": float(returns[steps >= rung][0])})
                        rung *= 2
        finally:
            process.terminate()
        errors.seek(0)
        tune.report({"outcome": trial.outcome(folder, process.returncode, errors.read())})


def run_trials(
    trials: Sequence[Trial], folder: Path, options: RayOptions, jobs: int | None, say: Callable[[str], Any]
) -> int:
    """As `sweep.run_trials`. Every node must see `folder`, and the working folder, at the same path."""
    folder = folder.absolute()
    trials = [it for it in trials if not (folder / it.name / STOPPED_EARLY).exists()]
    if not trials:
        return 0
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.update(TUNE_DISABLE_STRICT_METRIC_CHECKING="1", TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1")
    ray = import_extra("ray", "ray", "--ray")
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler

    outcomes: list[str] = []

    class Narrator(tune.Callback):
        def on_trial_complete(self, trial: Any, **_: Any) -> None:
            self.tell(trial, trial.last_result.get("outcome", "stopped early"))

        def on_trial_error(self, trial: Any, **_: Any) -> None:
            self.tell(trial, f"FAILED: {str(trial.get_error()).strip().splitlines()[-1]}")

        def tell(self, tuned: Any, outcome: str) -> None:
            name = trials[tuned.config["number"]].name
            if outcome == "stopped early" and (folder / name / LAST_FILE).exists():
                outcome = "finished"
            if outcome == "stopped early":
                with atomic_write(folder / name / STOPPED_EARLY) as file:
                    file.write(b"Remove this file to let the trial resume.\n")
            outcomes.append(outcome)
            say(f"{name}: {outcome}")

    grace, home = options.early_stopping, os.getcwd()
    halving = dict(time_attr="steps", metric="return", mode="max", max_t=2**60, reduction_factor=2)
    resources = {"CPU": options.cpus_per_trial, "GPU": options.gpus_per_trial}

    def train(config: dict[str, Any]) -> None:
        os.chdir(home)  # where the settings' relative paths start
        _train(trials[config["number"]], folder, grace or math.inf)

    with contextlib.ExitStack() as stack:
        try:
            local = {} if options.ray_address else {"include_dashboard": False}
            ray.init(options.ray_address or "local", logging_level="error", log_to_driver=False, **local)
        except (ConnectionError, ValueError) as error:
            raise UserError(f"Cannot reach Ray at {options.ray_address}: {error} Check --ray_address.") from None
        stack.callback(ray.shutdown)
        if not any(all(node["Resources"].get(key, 0) >= it for key, it in resources.items()) for node in ray.nodes()):
            say(f"No node has {resources} for a trial. The sweep waits until one joins.")
        before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        stack.callback(signal.signal, signal.SIGTERM, before)
        say(f"{len(trials)} trial(s) on {len(ray.nodes())} Ray node(s), into {folder}")
        tune.run(
            train,
            config={"number": tune.grid_search(list(range(len(trials))))},
            resources_per_trial={name.lower(): amount for name, amount in resources.items()},
            scheduler=None if grace is None else ASHAScheduler(grace_period=grace, **halving),
            max_concurrent_trials=jobs,
            callbacks=[Narrator()],
            storage_path=stack.enter_context(tempfile.TemporaryDirectory()),
            raise_on_failed_trial=False,
            verbose=0,
        )
    if len(outcomes) < len(trials):
        raise KeyboardInterrupt
    return sum(it.startswith("FAILED") for it in outcomes)
