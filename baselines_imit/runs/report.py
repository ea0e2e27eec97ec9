"""What a run says and writes about itself: config.json, the opening lines and the learning curve."""

from __future__ import annotations

import dataclasses
import json
import platform
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

import baselines_imit
from baselines_imit import logger
from baselines_imit.demos.files import DATA
from baselines_imit.demos.rollout import Score
from baselines_imit.engine import advice
from baselines_imit.engine.learner import Learner
from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.runs import config_file, curves
from baselines_imit.runs.plan import Plan
from baselines_imit.runs.resume import LAST_FILE
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import gym
from baselines_imit.runtime.mujoco import mujoco
from baselines_imit.runtime.tasks import task_name
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.files import atomic_write


def write_json(path: Path, contents: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(contents, indent=2).encode() + b"\n")


def write_config(folder: Path, plan: Plan, argv: Sequence[str], resumed: bool, record: Mapping[str, Any]) -> None:
    """A resumed run keeps its first command, and lists the later ones."""
    versions = {"python": platform.python_version(), "baselines_imit": baselines_imit.__version__}
    libraries = {"numpy": np, "tensorflow": tf, "gym": gym}
    libraries.update({"mujoco": mujoco} if "mujoco" in sys.modules else {})
    versions.update({name: library.__version__ for name, library in libraries.items()})
    config = {
        "format": config_file.FORMAT,
        "version": config_file.VERSION,
        "command": " ".join(map(shlex.quote, ["python", "run.py", *argv])),
        "ranks": mpi.world().size,
        "settings": plan.as_dict(),
        "sources": plan.sources,
        "versions": versions,
        **record,
    }
    if plan.settings.uses_demonstrations:
        demos = plan.settings.demonstrations
        config["demonstrations"] = {"sha256": demos.sha256, "episodes": len(demos), "return_mean": demos.return_mean}
    if resumed:
        before = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
        config.update(command=before["command"], resumed_by=[*before.get("resumed_by", []), config["command"]])
        typed = {name: source for name, source in plan.sources.items() if source == "flag"}
        config["sources"] = {**plan.sources, **before.get("sources", {}), **typed}
    write_json(folder / "config.json", config)


def announce(plan: Plan) -> None:
    """The first screen. config.json has every setting."""
    options, settings, ranks = plan.options, plan.settings, mpi.world().size
    logger.info(
        f"Training {options.alg} on {options.env} with the preset '{options.preset}' and the seed {settings.seed}."
    )
    logger.info(_changed_settings(plan))
    batch = settings.batch_size(options.num_env)
    if batch:
        logger.info(
            f"Ranks: {ranks}, each with {options.num_env} env(s) and a batch of {batch:,} steps. "
            f"Total batch: {ranks * batch:,} steps."
        )
    rewards = "VecNormalize" if options.normalize_env_ret else "nothing"
    logger.info(f"Observations are normalised by {_observation_normalizer(plan)}; rewards by {rewards}.")
    if options.reward_type is not None:
        source = "" if options.reward_path is None else f" of {options.reward_path}"
        logger.info(f"It learns from the reward {options.reward_type}{source}. Logged returns are the env's own.")
    if settings.uses_demonstrations:
        _announce_demonstrations(plan)
    advice.check_effects(plan.changed, options.without_effect(settings))
    if not settings.has_budget:
        advice.warn("the budget is 0, so nothing is trained and the saved model is untrained. Give num_timesteps.")


def _changed_settings(plan: Plan) -> str:
    values, said_elsewhere = plan.as_dict(), ("alg", "env", "env_type", "preset", "seed", "log_path")
    changed = [f"{name}={values[name]}" for name in plan.changed if name not in said_elsewhere]
    # No-break spaces keep each setting on one line.
    text = ", ".join(it.replace(" ", "\xa0") for it in changed) or "none"
    lines = textwrap.fill(
        f"Changed settings: {text}. All are in config.json.",
        width=110,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\xa0", " ")


def _observation_normalizer(plan: Plan) -> str:
    settings = plan.settings
    if settings.start_model is not None and not settings.transfer_weights:
        return f"the statistics of {settings.start_model}"
    if plan.options.normalize_env_obs:
        return "VecNormalize"
    if settings.normalize_observations:
        return "running statistics"
    if settings.uses_demonstrations and settings.clones and settings.bc_state_norm:
        return "the demonstrations' statistics, unless they are images"
    return "nothing"


def _announce_demonstrations(plan: Plan) -> None:
    demos = plan.settings.demonstrations
    origin = f"the shipped demonstrations ({demos})" if DATA in demos.path.parents else f"the demonstrations in {demos}"
    score = "unknown" if demos.return_mean is None else f"{demos.return_mean:.1f}"
    logger.info(f"Using {origin}: {len(demos)} episodes, mean return {score}.")
    for note in demos.notes:
        logger.info(f"  {note}")
    if (
        demos.env_id is not None
        and plan.options.env != NO_ENV
        and task_name(demos.env_id) != task_name(plan.options.env)
    ):
        logger.warn(f"Warning: they were recorded on {demos.env_id}, not on {plan.options.env}.")


def conclude(plan: Plan, folder: Path, model: Learner, score: Score | None) -> None:
    expert = plan.settings.demonstrations.return_mean if plan.settings.uses_demonstrations else None
    if expert is not None:
        share = f" The model reaches {score.return_mean / expert:.3f} of that." if score and expert > 0 else ""
        logger.info(f"The expert's demonstrations score {expert:.1f}.{share}")
    if score is not None:
        write_json(folder / "evaluation.json", dataclasses.asdict(score))
    if model.pretrained_score is not None and plan.settings.num_eval:
        write_json(folder / "pretrained.json", dict(zip(("return_mean", "length_mean"), model.pretrained_score)))
    title, losses = f"{plan.options.alg} on {plan.options.env}, seed {plan.settings.seed}", model.loss_curves()
    for name, curve in losses.items():
        curves.draw_losses(folder / f"{name}.png", title, *curve)
    if "learning_curve" not in losses:
        curves.draw_returns(folder / LAST_FILE, title, model.history, score.return_mean if score else None, expert)
