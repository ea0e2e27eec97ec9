"""Finds the run that `--resume` goes on with, checks that it is the same experiment, and rewinds its logs."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from baselines_imit.engine.saving import PREVIOUS_STATE, read_state_here
from baselines_imit.engine.settings import LIMITS
from baselines_imit.runs.config_file import read_config
from baselines_imit.runs.plan import Plan
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError

# These change what is shown, saved or scored, but not what is learned.
FREE = {
    *("resume", "config", "log_path", "save_path", "checkpoint_dir", "log_format", "log_interval", "parallel"),
    *("save_interval", "keep_last", "store_ckpt", "eval_interval", "num_eval"),
    *("render", "play", "save_video_interval", "save_video_length", "expert_trajs_path"),
}
LAST_FILE = "learning_curve.png"  # that a run writes


def latest(folder: Path) -> Path:
    """The last of folder, folder-2, folder-3, ... that exists, or `folder`."""
    numbers = [path.name[len(folder.name) + 1 :] for path in folder.parent.glob(f"{folder.name}-*")]
    taken = [int(number) for number in numbers if number.isdigit()]
    return folder.with_name(f"{folder.name}-{max(taken)}") if taken else folder


def check(plan: Plan, folder: Path, model_folder: Path) -> tuple[str, list[str]]:
    """'new', 'unfinished' or 'finished', and what to tell the user."""
    if not (folder / "config.json").exists():
        if plan.options.resume != "auto":
            raise UserError(
                f"There is no run to resume in {folder}. Give its --log_path, or --resume=auto to start one."
            )
        return "new", []
    saved, now = read_config(folder / "config.json"), plan.as_dict()
    config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
    changed = [name for name in saved if name in now and name not in FREE and saved[name] != now[name]]
    differences = [f"{name}={saved[name]}" for name in changed if name not in LIMITS]
    if (
        not differences
        and plan.settings.uses_demonstrations
        and config["demonstrations"]["sha256"] != plan.settings.demonstrations.sha256
    ):
        differences.append("other demonstrations")
    if differences:
        raise UserError(
            f"The run in {folder} has {', '.join(differences)}. To resume it give the same, or only --resume and "
            "--log_path; for a new run give another folder."
        )
    if not changed and (folder / LAST_FILE).exists() and (model_folder / "model-final").exists():
        return "finished", []
    if not any((model_folder / name).exists() for name in ("state", PREVIOUS_STATE)):
        return "new", ["The earlier run stopped before it saved its state, so this one starts over."]
    notes = ["The budget has changed, so schedules follow the new one from here on."] if changed else []
    if config["ranks"] != mpi.world().size:
        notes.append(
            f"The run had {config['ranks']} rank(s) and now has {mpi.world().size}, "
            "so it will not be identical to an unbroken one."
        )
    return "unfinished", notes


def last_good_state(model_folder: Path) -> list[str]:
    """Puts the state before in the place of one that is missing or torn, and returns what to tell the user."""
    path, previous = model_folder / "state", model_folder / PREVIOUS_STATE
    try:
        read_state_here(path)
        return []
    except UserError:
        if not previous.exists():
            raise
    read_state_here(previous)
    if path.exists():
        path.replace(model_folder / "state-torn")
    previous.replace(path)
    return ["The last state is missing or damaged, so the run goes on from the one before."]


def rewind(folder: Path, state: dict[str, Any]) -> None:
    """Drops the episodes that were logged after the state was saved."""
    for path in folder.glob("*.*.monitor.csv"):
        if path.name.partition(".")[0].isdigit():
            os.truncate(path, min(path.stat().st_size, state["logs"]["sizes"].get(path.name, 0)))
    if (folder / LAST_FILE).exists():
        (folder / LAST_FILE).unlink()


def describe(state: dict[str, Any]) -> list[str]:
    iteration, steps, _ = state["shared"]["counters"]
    notes = [f"Resuming after iteration {iteration:,}, at {steps:,} steps."]
    if state["ranks"][0].get("collector", {"envs": ()})["envs"] is None:
        notes.append(
            "This env cannot be saved, so it starts new episodes: the run will not be identical to an unbroken one."
        )
    return notes
