"""One run of the command line: read the inputs, claim a folder, train, score, and report."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Sequence

import numpy as np

from baselines_imit import logger, registry
from baselines_imit.common.vec_env import VecVideoRecorder
from baselines_imit.demos import rollout
from baselines_imit.engine import advice
from baselines_imit.engine.discriminator.reward_file import load_reward
from baselines_imit.engine.learner import Learner
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.envs.stand_in import NO_ENV, StandIn
from baselines_imit.envs.threads import default_threads
from baselines_imit.runs import folder_watch, inputs, report, resume, run_folder
from baselines_imit.runs.environment import build_env, build_scoring_env
from baselines_imit.runs.plan import Plan
from baselines_imit.runs.relay import Relay
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.terminal import terminal_width
from baselines_imit.runtime.tf import prepare_for_images
from baselines_imit.storage.files import check_writable, noting_inputs, user_path
from baselines_imit.storage.log_formats import MessageOutputFormat
from baselines_imit.storage.video import VideoWriter


def run(plan: Plan, argv: Sequence[str]) -> Learner | None:
    """`argv` is only recorded. Nothing is created or moved until every input has been read and checked.

    Returns the model, or None if the run that was to be resumed is finished.
    """
    options, world = plan.options, mpi.world()
    made = plan.settings.stand_in() if options.env == NO_ENV else build_scoring_env(options)
    with contextlib.closing(made) as eval_env:
        if spaces.is_image(eval_env.observation_space):
            prepare_for_images(threads=1 if options.parallel is False else default_threads())
        with noting_inputs() as opened:
            plan = with_inputs(plan, eval_env)
        is_file = options.save_path is not None and not plan.settings.save_path_is_folder
        model_path = user_path(options.save_path or "") if is_file else None
        if model_path is not None:
            world.from_root(lambda: check_writable(model_path))
        world.from_root(lambda: _check_rendering(plan, eval_env))

        if plan.trains:
            fingerprints = world.from_root(lambda: inputs.fingerprints(plan, opened))
            model = _train(plan, argv, eval_env, model_path, fingerprints)
        else:
            model = _only_load(plan, eval_env, model_path)
        if model is not None and options.play and world.rank == 0:
            _play(model.agent.actor(), eval_env)
    return model


def with_inputs(plan: Plan, env: Env) -> Plan:
    options = plan.options
    names = {name: getattr(env, name) for name in ("observation_space", "action_space", "spec")}
    settings = plan.settings.with_inputs(SimpleNamespace(num_envs=options.num_env, **names))
    if options.reward_type is not None:
        settings.reward_fn = load_reward(options.reward_type, options.reward_path, env)
    return dataclasses.replace(plan, settings=settings)


class Folders(NamedTuple):
    logs: Path
    models: Path
    status: str  # of the run in them: new, unfinished or finished
    notes: list[str]  # to tell the user
    rows: int = 0  # of the logs, that a resumed run keeps
    record: Any = None  # what config.json says of the inputs and of earlier budgets
    abandoned: resume.AbandonedModels | None = None


def _train(
    plan: Plan, argv: Sequence[str], eval_env: Env, model_path: Path | None, fingerprints: dict[str, Any]
) -> Learner | None:
    world = mpi.world()
    with contextlib.ExitStack() as stack:
        folders = world.from_root(lambda: _prepare_folders(plan, fingerprints, stack))
        if folders.status == "finished":
            if world.rank == 0:
                print(*folders.notes, f"The run in {folders.logs} is finished already.", sep="\n", flush=True)
            return None
        state_path = folders.models / "state" if folders.status == "unfinished" else None
        relay = Relay(folders.logs, stack)
        _configure_logger(relay.folder, plan.options.log_formats, folders.rows)
        stack.callback(logger.get_current().close_trackers)
        if world.rank == 0:
            report.announce(plan)
            for note in folders.notes:
                logger.info(note)
            report.write_config(folders.logs, plan, argv, state_path is not None, folders.record)

        def before_state() -> None:
            relay.send()
            if world.rank == 0 and folders.abandoned is not None:
                folders.abandoned.remove()

        envs = {"scoring_env": eval_env, **({"eval_env": eval_env} if plan.settings.eval_interval else {})}
        with folder_watch.watching(folders.logs, folders.models, plan.settings.save_path_is_folder):
            saved = {"checkpoint_dir": folders.models, "resume_from": state_path, "before_state": before_state}
            model = _learn(plan, model_path, **saved, **envs)
            score = _score(plan, model, eval_env)
            if world.rank == 0:
                report.conclude(plan, folders.logs, model, score)
        if world.rank == 0:
            elsewhere = "" if folders.models == folders.logs else f", its models in {folders.models}"
            logger.info(f"The run is in {folders.logs}{elsewhere}")
    return model


def _only_load(plan: Plan, eval_env: Env, model_path: Path | None) -> Learner:
    """Scores a saved model, with no run folder."""
    logger.Logger.CURRENT = logger.Logger(None, [MessageOutputFormat(sys.stdout)] if mpi.world().rank == 0 else [])
    logger.info(
        f"Loaded {plan.settings.start_model}. Nothing is trained; to train on from it, give --init_path and a budget."
    )
    model = _learn(plan, model_path, eval_interval=0, scoring_env=eval_env, **plan.settings.without_budget())
    _score(plan, model, eval_env, render=plan.settings.render)
    return model


def _learn(plan: Plan, model_path: Path | None, **overrides: Any) -> Learner:
    options = plan.options
    resumes = overrides.get("resume_from") is not None
    args = SimpleNamespace(seed=plan.settings.seed, continue_monitor=resumes, batched=True, **vars(options))
    if plan.settings.needs_env:
        venv = build_env(args, options.normalize_env_obs, options.normalize_env_ret)
    else:  # only its spaces are used
        env = overrides["scoring_env"]
        venv = as_vec_env(StandIn(env.observation_space, env.action_space, env_id_of(env), env_kwargs_of(env)))
    if options.save_video_interval and mpi.world().rank == 0 and logger.get_dir() is not None:
        folder, every = Path(logger.get_dir() or "", "videos"), options.save_video_interval
        venv = VecVideoRecorder(venv, folder, lambda step: step % every == 0, options.save_video_length)
    with contextlib.closing(venv):
        model = registry.get_learn_function(options.alg)(env=venv, **{**plan.settings.as_kwargs(), **overrides})
    if model_path is not None and mpi.world().rank == 0:
        model.save(model_path)
        logger.info(f"Saved the model as {model_path}")
    return model


def _choose_folders(plan: Plan) -> tuple[Path, Path]:
    """For the logs, and for the models."""
    options = plan.options
    models = options.save_path if plan.settings.save_path_is_folder else None
    named = options.log_path or os.environ.get("OPENAI_LOGDIR") or models
    choose = resume.latest if options.resume else run_folder.create_new
    logs = user_path(named) if named else choose(run_folder.default_folder(plan))
    if models is None or user_path(models).resolve() == logs.resolve():
        return logs, logs
    return logs, user_path(models)


def _prepare_folders(plan: Plan, fingerprints: dict[str, Any], locks: contextlib.ExitStack) -> Folders:
    """On rank 0: locks them, and then rewinds the run that is resumed, or sets an earlier one aside."""
    logs, models = _choose_folders(plan)
    status, notes = resume.check(plan, logs, models, fingerprints) if plan.options.resume else ("new", [])
    for folder in sorted({logs, models}):
        locks.enter_context(run_folder.claim(folder))
    if status == "finished":
        return Folders(logs, models, status, notes)

    if status == "new":
        for folder in sorted({logs, models}):
            aside = run_folder.set_aside(folder)
            if aside is not None:
                inputs.follow_moved_files(plan, fingerprints["files"], folder, aside)
                notes.append(f"An earlier run was moved to {aside}")
        return Folders(logs, models, status, notes, record=resume.record(plan, logs, fingerprints, None))

    state, about_state = resume.last_good_state(models)
    resume.check_budget(plan, logs, models, state)
    record = resume.record(plan, logs, fingerprints, state)
    resume.rewind(logs, models, state)
    notes = [*notes, *about_state, *resume.describe(state)]
    return Folders(logs, models, status, notes, state["logs"]["rows"], record, resume.AbandonedModels(models, state))


def _configure_logger(folder: Path, formats: list[str] | None, keep_rows: int) -> None:
    if mpi.world().rank > 0:
        formats = os.environ.get("OPENAI_LOG_FORMAT_MPI", "").split(",")
    elif formats is None:
        formats = ["stdout" if terminal_width() is None else "messages", "log", "csv"]
    elif "stdout" not in formats and "messages" not in formats:
        formats = ["messages", *formats]
    logger.configure(folder, formats, keep_rows=keep_rows)


def _score(plan: Plan, model: Learner, env: Env, render: bool = False) -> rollout.Score | None:
    """On the episodes that `evaluate` runs by default."""
    if plan.settings.num_eval == 0 or plan.options.env == NO_ENV:
        return None
    if not plan.settings.needs_env:  # it has seen no episode yet
        episodes = rollout.run_episodes(model.agent.actor(), env, min(plan.settings.num_eval, 3))
        model.compare_with_demonstrations(np.concatenate([it.obs for it in episodes]))
    score = rollout.evaluate(
        model.agent.actor(), env, plan.settings.num_eval, watchers=[rollout.show] if render else []
    )
    settings: Any = model.settings
    if plan.trains and settings.uses_demonstrations:
        first, second = (next(rollout.play(model.agent.actor(), env, seed))[0] for seed in (0, 1))
        advice.check_starts(settings.demonstrations, np.asarray(first), np.asarray(second))
    logger.info(f"The model scores {score}.")
    return score


def _check_rendering(plan: Plan, env: Env) -> None:
    if plan.settings.render:
        env.reset()
        env.render()
    if plan.options.save_video_interval:
        env.reset()
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(
            VideoWriter(Path(folder, "a.mp4"), 1)
        ) as video:
            video.capture(env)


def _play(policy: Policy, env: Env) -> None:
    print("Playing; press Ctrl-C to stop.", flush=True)
    watchers = [rollout.show]
    with contextlib.suppress(KeyboardInterrupt):
        try:
            env.reset()
            env.render()
        except UserError as error:
            print(f"{error} Going on without a window.", flush=True)
            watchers = []
        for seed in itertools.count():
            print(f"episode_rew={rollout.run_episode(policy, env, seed, watchers=watchers).episode_return}", flush=True)
