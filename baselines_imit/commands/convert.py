"""Rewrite demonstrations or a model in another format."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from baselines_imit.commands.inspect import kind_at
from baselines_imit.commands.parsing import output_path, parse_command, say
from baselines_imit.demos import Trajectory, npz_formats, save_demonstrations
from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.files import find_demonstrations, read_demonstrations
from baselines_imit.envs.training_envs import make_scoring_env
from baselines_imit.formats import export
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runs.environment import build_scoring_env, options_of_model
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import user_path
from baselines_imit.storage.recognition import NAMES
from baselines_imit.studies.scores import Modules

USAGE = "run.py convert IN OUT --to FORMAT [flags]"
_MODEL_WRITERS: dict[str, Callable[[ModelFile, Path], None]] = {
    "baselines_imit": ModelFile.write,
    "onnx": export.write_onnx,
    "savedmodel": export.write_saved_model,
}


@dataclass
class Options(Columns, Modules):
    to: str = setting(
        "baselines_imit",
        "This project's format; for demonstrations the npz layout of baselines' GAIL or of stable-baselines; or for "
        "a feed-forward policy an ONNX file or a SavedModel folder, with its normalisation and clipping inside.",
        choices=("baselines_imit", "baselines", "stable-baselines", "onnx", "savedmodel"),
    )
    env: str | None = setting(None, "The env to check the input against, and to record in the output.")
    stats: str | None = setting(None, "Statistics to store in the model, in place of its own.")
    activation: str | None = setting(None, "For a model that does not record its activation.")
    truncate: bool = setting(False, "Cut all episodes to the shortest one's length.")
    overwrite: bool = setting(False, "Replace the file if it exists.")


def _convert(source: str, target: str, options: Options) -> str:
    path, out = user_path(source), user_path(target)
    replaces_folder = options.to == "savedmodel" and export.is_saved_model(out)
    if options.to == "savedmodel" and out.exists() and not replaces_folder:
        raise UserError(f"{out} exists, and is not a SavedModel that could be replaced. Choose another name.")
    if not replaces_folder:
        output_path(target, options.overwrite)
    elif not options.overwrite:
        raise UserError(f"{out} exists already. Choose another name, or add --overwrite.")
    kind = kind_at(path)
    if kind in ("policy", "run"):
        return _convert_model(path, out, options)
    if kind != "demonstrations":
        raise UserError(f"{path} holds {NAMES[kind]}. Only demonstrations and models are converted.")
    return _convert_demonstrations(path, out, options)


def _convert_model(path: Path, out: Path, options: Options) -> str:
    if options.to not in _MODEL_WRITERS:
        raise UserError(
            f"{path} holds a model, for which --to is one of {', '.join(_MODEL_WRITERS)}. "
            "`record` makes demonstrations."
        )
    options.import_modules()
    model = announce(read_model(path, options.stats, options.activation))
    if options.env:
        flags = argparse.Namespace(**options_of_model(model, {"env": options.env}))
        with contextlib.closing(build_scoring_env(flags)) as env:
            model = dataclasses.replace(model.fitted_to(env), env_id=env.spec.id, knows_spaces=True)
    _MODEL_WRITERS[options.to](model, out)
    is_unclipped = options.to != "baselines_imit" and not model.knows_spaces and spaces.is_box(model.action_space)
    note = " Its actions are not clipped, since it does not record their bounds: --env gives them."
    return f"Wrote the model {out}.{note if is_unclipped else ''}"


def _convert_demonstrations(path: Path, out: Path, options: Options) -> str:
    if options.to in ("onnx", "savedmodel"):
        raise UserError(f"{path} holds demonstrations, and --to {options.to} takes a model. Train one with --alg=bc.")
    env = options.env and make_scoring_env(options.env)
    env_id = env and env.spec.id
    found = read_demonstrations(find_demonstrations(path), options)
    if env:
        found = found.fitted_to(env)
    episodes, notes, shortest = found.trajectories, list(found.notes), min(map(len, found.trajectories))
    if options.truncate:
        episodes = [it if len(it) == shortest else _cut(it, shortest) for it in episodes]
    if options.to == "baselines_imit":
        save_demonstrations(out, episodes, env_id or found.env_id)
    elif not found.has_actions:
        raise UserError(f"{path} has no actions, which the layout of {options.to} needs. Use --to baselines_imit.")
    else:
        (npz_formats.write_baselines if options.to == "baselines" else npz_formats.write_stable_baselines)(
            out, episodes
        )
        if any(it.rews is None for it in episodes):
            notes.append("That layout needs rewards, so zeros stand for the unknown ones.")
        if options.to == "baselines" and any(len(it) > shortest for it in episodes):
            notes.append("Lengths differ, so baselines must load it with allow_pickle=True. --truncate avoids that.")
    return "\n".join([*notes, f"Wrote {out}: {len(episodes)} episodes, {sum(map(len, episodes)):,} steps."])


def _cut(episode: Trajectory, length: int) -> Trajectory:
    kept = length + len(episode.obs) - len(episode)
    rews = None if episode.rews is None else episode.rews[:length]
    next_obs = None if episode.next_obs is None else episode.next_obs[: kept - 1]
    return Trajectory(episode.obs[:kept], episode.acts[:length], rews, next_obs=next_obs, obs_parts=episode.obs_parts)


def main(argv: Sequence[str]) -> None:
    (source, target), options, _ = parse_command(argv, Options, USAGE, "an input and an output", count=2)
    say(mpi.world().from_root(lambda: _convert(source, target, options)))
