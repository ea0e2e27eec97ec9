"""Reads a model of any format, told by its content."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Any, Mapping

from baselines_imit.formats import baselines, deepq, model_file, openai_imitation, stable_baselines, stable_baselines3
from baselines_imit.formats.description import Description, to_model
from baselines_imit.formats.folders import find_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import activations, mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive, containers, model_marks, recognition, statistics
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.limits import Refused

__all__ = ["announce", "find_model", "read_model"]

# What a reader raises when weights that were read whole are not laid out as it expects.
_MISFITS = (LookupError, AttributeError, TypeError, ValueError, StopIteration)


def read_model(source: PathLike | ModelFile, stats: PathLike | None = None, activation: str | None = None) -> ModelFile:
    """`stats` replaces the model's own statistics. `activation` is for another project's file that does not say."""
    if activation is not None and activations.name_of(activation) is None:
        raise UserError(f"activation must be one of {', '.join(activations.NUMPY)}, not {activation!r}.")
    model = (
        source
        if isinstance(source, ModelFile)
        else _read(user_path(source), activation and activations.name_of(activation))
    )
    return model if stats is None else model.with_statistics(statistics.read_statistics(user_path(stats))[0], stats)


def announce(model: ModelFile) -> ModelFile:
    """Says on standard error what was assumed about the model, which then has no more to say."""
    if mpi.launcher_rank() == 0:
        for note in model.notes:
            print(f"{model}: {note}", file=sys.stderr)
    return dataclasses.replace(model, notes=())


def _read(path: Path, activation: str | None) -> ModelFile:
    snapshot = None
    if path.parent.name == "snapshots" and path.parent.parent.is_file():
        path, snapshot = path.parent.parent, path.name
    path = find_model(path)
    with containers.opened(path, "a model") as contents:
        if contents.container == "own" or not model_marks.why_unusable(contents.tree):
            recognition.expect(contents, "policy")
        if contents.container == "own":
            model = model_file.from_tree(archive.unpack(contents, model_file.VERSION))
            _check_shapes(model)
        else:
            model = _of_another_project(path, contents.tree, snapshot, activation)
    model.path = path
    return model


def _of_another_project(path: Path, tree: Any, snapshot: str | None, activation: str | None) -> ModelFile:
    try:
        found = _describe(tree, snapshot)
        model = to_model(found, activation)
        _check_shapes(model)
    except UserError:
        raise
    except _MISFITS as error:
        reason = (
            error if isinstance(error, Refused) else "its weights are laid out for a custom network, not a known one"
        )
        raise UserError(f"Cannot use the model {path}: {reason}. docs/other-models.md lists what is read.") from None

    normalises = found.statistics["ob_rms"] is not None or found.filter is not None
    beside = _statistics_beside(path) if not normalises or "--stats" in " ".join(model.notes) else []
    if beside:
        files = " or ".join(f"--stats {file}" for file in beside)
        note = f"Statistics lie beside it, and are not applied since they may be stale. To apply them: {files}"
        model.notes = [*(it for it in model.notes if "--stats" not in it), note]
    return model


def _describe(tree: Any, snapshot: str | None) -> Description:
    reason = model_marks.why_unusable(tree)
    if recognition.is_stable_baselines(tree):
        settings, weights = tree
        is_third = isinstance(weights, Mapping) and not any("/" in name for name in weights)
        return (stable_baselines3 if is_third else stable_baselines).read(settings, weights)
    if reason is not None:
        raise Refused(reason)
    if model_marks.is_saved_policy(tree):
        return stable_baselines3.read({**tree["data"], "policy_kwargs": tree["data"]}, tree["state_dict"])
    if model_marks.is_saved_act(tree):
        return baselines.read(deepq.unzip_variables(tree[0]))
    if not isinstance(tree, list) and any(name in tree for name in ("snapshots", "GaussianPolicy", "GibbsPolicy")):
        return openai_imitation.read(tree, snapshot)
    return baselines.read(tree)


def _check_shapes(model: ModelFile) -> None:
    if model.numpy_layers is not None and not model.runs_on(model.observation_space, model.action_space):
        raise ValueError("its layers do not fit its observations and actions")


def _statistics_beside(path: Path) -> list[Path]:
    """In the model's folder, or in one that has the model's name, as in the stable-baselines zoo."""
    folders = [folder for folder in (path.with_suffix(""), path.parent) if folder.is_dir()]
    found = sorted(file for folder in folders for file in folder.iterdir() if statistics.FILE_NAME.fullmatch(file.name))
    own = [
        file
        for file in found
        if path.stem in (file.name.replace("rms-", "model-"), file.stem.replace("_vecnormalize", ""))
    ]
    return own or found[-3:]
