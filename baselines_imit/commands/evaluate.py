"""Evaluate saved policies, every checkpoint of a run, or a scripted controller."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.demos import rollout
from baselines_imit.formats import load_policy
from baselines_imit.formats.files import read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runs.environment import EnvOptions, build_scoring_env, options_of_model
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import user_path
from baselines_imit.storage.video import VideoWriter, frame_rate
from baselines_imit.studies import controllers
from baselines_imit.studies.runs import natural_order, run_in, runs_below
from baselines_imit.studies.scores import Modules, model_of

USAGE = "run.py evaluate MODEL... [flags], where a MODEL is a model file, a run folder or module:function"


@dataclass
class TaskOptions(Modules, EnvOptions):
    env: str | None = setting(None, "The env. None: the one that the model was trained on.")
    episodes: int = setting(50, "The number of episodes.", at_least=1)
    seed: int = setting(0, "Episode k has the seed seed + k.", at_least=0)


@dataclass
class EpisodeOptions(TaskOptions):
    stochastic: bool = setting(False, "Sample actions instead of taking the most likely ones.")
    stats: str | None = setting(None, "A file of observation normalisation statistics, in place of the model's own.")
    activation: str | None = setting(None, "For another project's model that does not record its activation.")
    clip_actions: bool = setting(True, "Clip Box actions to their bounds. Unclipped ones have a higher control cost.")
    render: bool = setting(False, "Show the episodes in a window.")
    video: str | None = setting(None, "Record the first episode into this .mp4, .mkv, .webm or .gif file.")


@dataclass
class Options(EpisodeOptions):
    all: bool = setting(False, "Evaluate every saved model of the run folders, in the order of training.")
    json: bool = setting(False, "Print one JSON object and nothing else.")


@contextlib.contextmanager
def opened(path: str, options: EpisodeOptions, flags: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the arguments of `rollout.evaluate`. `flags` are the options that were typed."""
    options.import_modules()
    model = None
    if controllers.is_reference(path):
        _check_for_a_controller(path, options, flags)
    else:
        model = mpi.world().from_root(lambda: _read(path, options))
        options = _with_the_models_env(model, options, flags)

    with contextlib.ExitStack() as stack:
        env = stack.enter_context(contextlib.closing(build_scoring_env(options)))
        policy: Any
        if model is None:
            policy = controllers.Controller(path, env, options.clip_actions)
        else:
            policy = load_policy(model.fitted_to(env))
            policy.clips = options.clip_actions
        watchers: list[rollout.Watcher] = [rollout.show] if options.render else []
        if options.video is not None:
            video = VideoWriter(user_path(options.video), frame_rate(env.metadata))
            stack.callback(video.close)
            watchers.append(lambda env, seed: video.capture(env) if seed == options.seed else None)
        how = dict(episodes=options.episodes, seed=options.seed, deterministic=not options.stochastic)
        yield dict(policy=policy, env=env, watchers=watchers, **how)


def _check_for_a_controller(reference: str, options: EpisodeOptions, flags: Mapping[str, Any]) -> None:
    if options.env is None:
        raise UserError(f"There is no file {reference}. If it is a scripted controller, give its env with --env.")
    for name in {"stochastic", "stats", "activation"} & set(flags):
        raise UserError(f"{name} is for a saved model, and {reference} is a scripted controller. Leave it out.")


def _read(word: str, options: EpisodeOptions) -> ModelFile:
    """Says on standard error if the model is not the result of a finished training."""
    path = user_path(word)
    try:
        model = read_model(_last_model(path), options.stats, options.activation)
    except UserError:
        inner = runs_below(path) if path.is_dir() and run_in(path) is None else []
        if inner:
            raise UserError(
                f"The folder {path} holds no model itself, but {len(inner)} run(s), such as {inner[0]}. "
                f"Give one or more of those, or compare them with `table {path}`."
            ) from None
        raise
    caveat = _caveat(path, model)
    if caveat is not None:
        print(f"Warning: {caveat}: {model}", file=sys.stderr)
    return model


def _last_model(path: Path) -> Path:
    """The file that a run's folder stands for. Any other path is left to the reader."""
    with contextlib.suppress(UserError):
        run = run_in(path)
        if run is not None and run.config:
            return model_of(run)
    return path


def where_models_are(path: Path) -> Path:
    """`path`, unless it is the folder of a run that saved its models in the folder of its `save_path`."""
    model = _last_model(path)
    return model.parent if path.is_dir() and model.is_file() and model.name.startswith("model-") else path


def _caveat(path: Path, model: ModelFile) -> str | None:
    """None for a checkpoint that the user chose by its name."""
    with contextlib.suppress(UserError):  # a model needs no readable config.json
        run = run_in(path.parent if path.name == "model-final" else path)
        if run is not None and run.config:
            return run.caveat
    is_checkpoint = model.origin == "baselines_imit" and re.search(r"model-\d+$", str(model))
    return "The folder stands for a checkpoint, not for a final model" if path.is_dir() and is_checkpoint else None


def _with_the_models_env(model: ModelFile, options: EpisodeOptions, flags: Mapping[str, Any]) -> EpisodeOptions:
    """A model's own `module:Id` is used only if the user has named that module."""
    module = (model.env_id or "").rpartition(":")[0]
    if module and not flags.get("env"):
        if module not in options.module_names:
            raise UserError(f"Give the env of the model {model} with --env={model.env_id}, or --modules={module}.")
        flags = {**flags, "env": model.env_id}
    remembered = options_of_model(model, flags)
    return type(options)(**{**remembered, **flags, "env": remembered["env"]})


def _checkpoints(word: str) -> list[str]:
    folder = where_models_are(user_path(word))
    names = [path.name for path in folder.glob("model-*")] if folder.is_dir() else []
    numbered = sorted((name for name in names if name[len("model-") :].isdigit()), key=natural_order)
    in_order = [name for name in ("model-pretrained", *numbered, "model-final") if name in names]
    if not in_order:
        raise UserError(f"--all takes run folders, and there is no model-<i> or model-final in {word}.")
    return [str(folder / name) for name in in_order]


def _evaluate(path: str, options: Options, flags: Mapping[str, Any]) -> rollout.Score:
    with contextlib.redirect_stdout(sys.stderr), opened(path, options, flags) as arguments:  # an env may print
        return rollout.evaluate(**arguments)


def main(argv: Sequence[str]) -> None:
    words, options, flags = parse_command(argv, Options, USAGE, "one model or more", count=None)
    if len(words) == 1 and not options.all:
        score = _evaluate(words[0], options, flags)
        return say(json.dumps(dataclasses.asdict(score)) if options.json else f"Return {score}.")

    if options.video is not None:
        raise UserError("A video shows one model. Give one, or leave --video out.")
    if options.all:
        paths = mpi.world().from_root(lambda: [path for word in words for path in _checkpoints(word)])
    else:  # the shell puts model-10 before model-2
        paths = sorted(words, key=natural_order) if words == sorted(words) else words
    results = []
    for path in paths:
        score = _evaluate(path, options, flags)
        results.append({"model": path, **dataclasses.asdict(score)})
        if not options.json:
            say(f"{path}: return {score}.")
    if options.json:
        say(json.dumps({"models": results}))
