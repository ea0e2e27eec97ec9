"""Finds the run that `--resume` continues, checks that it is the same experiment, and rewinds its folder."""

from __future__ import annotations

import contextlib
import json
import os
from pathlib import Path
from typing import Any, Mapping

from baselines_imit.engine import state_file
from baselines_imit.engine.saving import PREVIOUS_STATE
from baselines_imit.engine.settings import LIMITS
from baselines_imit.runs import run_folder
from baselines_imit.runs.config_file import read_config
from baselines_imit.runs.plan import Plan
from baselines_imit.runtime import expressions, mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import to_json

# These change what is shown, saved or evaluated, but not what is learned.
FREE = {
    *("resume", "config", "log_path", "save_path", "checkpoint_dir", "log_format", "log_interval", "parallel"),
    *("save_interval", "keep_last", "store_ckpt", "eval_interval", "num_eval"),
    *("render", "play", "save_video_interval", "save_video_length", "expert_trajs_path", "modules"),
}
LAST_FILE = "learning_curve.png"  # that a run writes
_RESULTS = (LAST_FILE, "evaluation.json", "inverse_model_loss.png")


def latest(folder: Path) -> Path:
    """The last of folder, folder-2, folder-3, ... that exists, or `folder`."""
    numbers = [path.name[len(folder.name) + 1 :] for path in folder.parent.glob(f"{folder.name}-*")]
    taken = [int(number) for number in numbers if number.isdigit()]
    return folder.with_name(f"{folder.name}-{max(taken)}") if taken else folder


def check(plan: Plan, folder: Path, model_folder: Path, inputs: Mapping[str, Any]) -> tuple[str, list[str]]:
    """'new', 'unfinished' or 'finished', and what to tell the user. `inputs` are the plan's fingerprints."""
    if not (folder / "config.json").exists():
        if plan.options.resume != "auto":
            raise UserError(
                f"There is no run to resume in {folder}. Give its --log_path, or --resume=auto to start one."
            )
        return "new", []
    config = _saved_config(folder)
    has_state = any((model_folder / name).exists() for name in ("state", PREVIOUS_STATE))
    _check_same_experiment(plan, folder, config, inputs, has_state)
    notes = _unverified_inputs(config, inputs)

    is_extended = _budget(config["settings"]) != _budget(plan.as_dict())
    if _is_finished(folder, model_folder) and not is_extended:
        return "finished", notes
    if not has_state:
        if not _is_finished(folder, model_folder):
            return "new", ["The earlier run has no saved state to resume from, so this one starts over."]
        if plan.options.resume != "auto":
            raise UserError(
                f"The run in {folder} is finished and has no saved state, so its budget cannot change. To train on "
                f"from its model, give --init_path={model_folder} and another --log_path."
            )
        return "new", ["The earlier run had another budget and has no saved state, so this one starts over."]

    if is_extended:
        notes.append("The budget has changed, so schedules follow the new one from here on.")
    if config["ranks"] != mpi.world().size:
        notes.append(
            f"The run had {config['ranks']} rank(s) and now has {mpi.world().size}, "
            "so it will not be identical to an uninterrupted one."
        )
    return "unfinished", notes


def _saved_config(folder: Path) -> dict[str, Any]:
    read_config(folder / "config.json")  # which explains a damaged file
    config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
    if not isinstance(config.get("settings"), dict):
        raise UserError(f"{folder / 'config.json'} was not written by a run. Give another folder with --log_path.")
    return config


def _is_finished(folder: Path, model_folder: Path) -> bool:
    return (folder / LAST_FILE).exists() and (model_folder / "model-final").exists()


def _budget(settings: Mapping[str, Any]) -> dict[str, int]:
    """The one limit that is set, or none."""
    return {name: settings[name] for name in LIMITS if settings.get(name)}


def _check_same_experiment(
    plan: Plan, folder: Path, config: Mapping[str, Any], inputs: Mapping[str, Any], has_state: bool
) -> None:
    """A file may have moved, if its contents are the same. Files that config.json has no hash of are not compared."""
    recorded = config.get("inputs", {})
    saved_files, files = dict(recorded.get("files", {})), dict(inputs["files"])
    if plan.settings.uses_demonstrations and config.get("demonstrations"):
        saved_files["expert_trajs_path"] = config["demonstrations"]["sha256"]
        files["expert_trajs_path"] = plan.settings.demonstrations.sha256
    same_files = {name for name, digest in saved_files.items() if files.get(name) == digest}

    saved, now = {**_defaults_of_changed_settings(plan), **config["settings"]}, plan.as_dict()
    free = {*FREE, *LIMITS, *same_files}
    if not has_state and plan.settings.save_path_is_folder:
        free.remove("save_path")  # the state is in the folder that it names
    differences = [f"{name}={saved[name]}" for name in saved if name not in free and not _same(saved, now, name)]
    if differences:
        raise UserError(
            f"The run in {folder} has {', '.join(differences)}. To resume it give the same, or only --resume and "
            "--log_path; for a new run give another folder."
        )

    changes = [_other_file(name, now) for name in saved_files if name not in same_files]
    saved_env, env = recorded.get("env", inputs["env"]), inputs["env"]
    for name in sorted({*saved_env, *env}):
        if saved_env.get(name) != env.get(name):
            before, after = (it.get(name, "nothing")[:80] for it in (saved_env, env))
            changes.append(f"an env whose {name} was {before}, and is now {after}")
    if changes:
        raise UserError(
            f"The run in {folder} has {', and '.join(changes)}. To resume it, restore what it was trained with; for "
            "a new run give another folder."
        )


def _defaults_of_changed_settings(plan: Plan) -> dict[str, Any]:
    """A run that is older than a setting was trained with its default."""
    defaults = {**plan.settings.default_values(), **plan.options.default_values()}
    return {name: to_json(defaults[name]) for name in plan.changed}


def _same(saved: Mapping[str, Any], now: Mapping[str, Any], name: str) -> bool:
    if name not in now or saved[name] == now[name]:
        return True
    # A mapping is stored as text, in which the order of its keys means nothing.
    before, after = (expressions.parse(str(it[name])) for it in (saved, now))
    return isinstance(before, dict) and before == after


def _other_file(name: str, settings: Mapping[str, Any]) -> str:
    if name == "expert_trajs_path":
        return f"other demonstrations than {settings[name]} holds now"
    return f"another file for {name} than " + (f"{settings[name]} holds now" if name in settings else "it names now")


def _unverified_inputs(config: Mapping[str, Any], inputs: Mapping[str, Any]) -> list[str]:
    """Changed code is no reason to refuse: a hash cannot tell a new comment from a new reward."""
    if "inputs" not in config:
        names = ", ".join(inputs["files"])
        return [f"Warning: this run is too old to tell whether the files of {names} have changed."] if names else []
    saved = config["inputs"].get("code", {})
    return [
        f"Warning: the module {name} has changed since the run began. If it behaves differently, start a new run."
        for name, digest in inputs["code"].items()
        if saved.get(name, digest) != digest
    ]


def last_good_state(model_folder: Path) -> tuple[dict[str, Any], list[str]]:
    """The state's outline, and what to tell the user. The state before replaces one that is missing or corrupt."""
    path, previous = model_folder / "state", model_folder / PREVIOUS_STATE
    try:
        return state_file.read_outline(path), []
    except UserError:
        if not previous.exists():
            raise
    state = state_file.read_outline(previous)
    if path.exists():
        path.replace(model_folder / "state-torn")
    previous.replace(path)
    return state, ["The last state is missing or damaged, so the run resumes from the one before."]


def check_budget(plan: Plan, folder: Path, model_folder: Path, state: Mapping[str, Any]) -> None:
    """Refuses a new budget that would label the model with less training than it has had."""
    before, budget = _budget(_saved_config(folder)["settings"]), _budget(plan.as_dict())
    if budget == before:
        return
    iteration, steps, episodes = state["shared"]["counters"]
    steps = plan.settings.budget_spent(iteration, steps, plan.options.num_env)
    used = {"total_timesteps": steps, "max_iters": iteration, "max_episodes": episodes}
    name, limit = next(iter(budget.items()), (next(iter(before), "max_iters"), 0))
    least = max(used[name], before.get(name, 0)) if _is_finished(folder, model_folder) else used[name]
    if limit < least:
        raise UserError(
            f"The run in {folder} has been trained to {name}={least} already, which is more than {limit}. Give at "
            "least that, or leave the budget out; for a shorter run give another folder."
        )


def record(plan: Plan, folder: Path, inputs: Mapping[str, Any], state: Mapping[str, Any] | None) -> dict[str, Any]:
    """For config.json: the inputs that the run began with, and each budget or number of ranks that it has left."""
    if state is None:
        return {"inputs": inputs}
    config = _saved_config(folder)
    parts = config.get("earlier_parts", [])
    budget = _budget(config["settings"])
    if (budget, config["ranks"]) != (_budget(plan.as_dict()), mpi.world().size):
        parts = [*parts, {**budget, "ranks": config["ranks"], "until_iteration": state["shared"]["counters"][0]}]
    return {"inputs": config.get("inputs", inputs), **({"earlier_parts": parts} if parts else {})}


def rewind(folder: Path, model_folder: Path, state: Mapping[str, Any]) -> None:
    """Makes the folder that of an unfinished run, with no results and no episodes from after the state."""
    was_finished = _is_finished(folder, model_folder)
    for name in _RESULTS:
        _remove(folder / name)

    last_index = state["shared"]["counters"][0] - 1
    state_time = (model_folder / "state").stat().st_mtime
    for name in run_folder.SAVED_FILES:
        final, numbered = model_folder / f"{name}-final", model_folder / f"{name}-{last_index}"
        if not final.exists():
            continue
        is_of_this_state = was_finished or final.stat().st_mtime >= state_time
        if is_of_this_state and last_index >= 0 and not numbered.exists():
            final.rename(numbered)  # it may be the folder's only model
        else:
            final.unlink()

    for path in folder.glob("*.*.monitor.csv"):
        if path.name.partition(".")[0].isdigit():
            os.truncate(path, min(path.stat().st_size, state["logs"]["sizes"].get(path.name, 0)))


class AbandonedModels:
    """The models that were saved after the state, before a crash. They stay until the run has a newer state."""

    def __init__(self, model_folder: Path, state: Mapping[str, Any]) -> None:
        iteration = state["shared"]["counters"][0]
        self._files = {}
        for path in model_folder.iterdir():
            name, _, index = path.name.rpartition("-")
            if name in run_folder.SAVED_FILES and index.isdigit() and int(index) >= iteration:
                self._files[path] = path.stat().st_mtime_ns

    def remove(self) -> None:
        """Those that the resumed run has not written again, which would pass for its newest."""
        for path, modified in self._files.items():
            if path.exists() and path.stat().st_mtime_ns == modified:
                path.unlink()
        self._files = {}


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.unlink()


def describe(state: Mapping[str, Any]) -> list[str]:
    iteration, steps, _ = state["shared"]["counters"]
    notes = [f"Resuming after iteration {iteration:,}, at {steps:,} steps."]
    if _lacks_env_snapshots(state["ranks"][0]):
        notes.append(
            "This env cannot be saved and starts new episodes: the run will not be identical to an uninterrupted one."
        )
    return notes


def _lacks_env_snapshots(own: Any) -> bool:
    """Of a collector, however deep in the learner's parts it lies."""
    if not isinstance(own, dict):
        return False
    return own.get("envs", ()) is None or any(map(_lacks_env_snapshots, own.values()))
