"""Finds and reads a model of any format, told by its content."""

from __future__ import annotations

import dataclasses
import re
import sys
from pathlib import Path

import numpy as np

from baselines_imit.formats import baselines, model_file, openai_imitation, stable_baselines
from baselines_imit.formats.description import Description, to_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import activations, mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive, containers, recognition, statistics
from baselines_imit.storage.files import PathLike, user_path

_MODEL_NAMES = ("model-final", "checkpoint", "model", "model.zip", "model.pkl", "best_model.zip", "expert")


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
        recognition.expect(contents, "policy")
        if contents.container == "own":
            model = model_file.from_tree(archive.unpack(contents, model_file.VERSION))
        else:
            model = to_model(_describe(contents, snapshot), activation)
            beside = _statistics_beside(path) if not model.scalings or "--stats" in " ".join(model.notes) else []
            if beside:
                files = " or ".join(f"--stats {file}" for file in beside)
                note = f"Statistics lie beside it, and are not applied since they may be stale. To apply them: {files}"
                model.notes = [*(it for it in model.notes if "--stats" not in it), note]
        if model.layers is not None:  # do the shapes agree?
            actions = model.policy().act(np.zeros((1, *model.observation_space.shape)))
            assert actions.shape[1:] == model.action_space.shape, "its layers do not fit its actions"
    model.path = path
    return model


def _describe(contents: containers.Contents, snapshot: str | None) -> Description:
    tree = contents.tree
    if recognition.is_stable_baselines(tree):
        return stable_baselines.read(*tree)
    if not isinstance(tree, list) and any(name in tree for name in ("snapshots", "GaussianPolicy", "GibbsPolicy")):
        return openai_imitation.read(tree, snapshot)
    return baselines.read(tree)


def find_model(path: Path) -> Path:
    """The file for a checkpoint's prefix, a name that lacks its extension, or a folder: its last model."""
    index = containers.checkpoint_index(path)
    if index is not None:
        return index
    if path.is_dir():
        found = _in_folder(path)
        if found is not None:
            return found
    spelt_out = next(
        (it for it in (Path(f"{path}.zip"), Path(f"{path}.pkl")) if it.is_file() and not path.is_file()), None
    )
    if spelt_out is None and path.is_dir():
        raise UserError(f"The folder {path} holds no model, or several. Give a run folder or a model file.")
    return spelt_out or path


def _in_folder(folder: Path) -> Path | None:
    for name in _MODEL_NAMES:
        found = containers.checkpoint_index(folder / name) or folder / name
        if found.is_file() and found.name != "checkpoint":
            return found
    files = [path for path in folder.iterdir() if path.is_file()]
    numbers = {path: re.fullmatch(r"(?:model-|checkpoint-|)(\d+)(?:\.index)?", path.name) for path in files}
    numbered = {int(match[1]): path for path, match in numbers.items() if match}
    others = [path for path in files if path.suffix in (".index", ".zip")]
    if numbered or len(others) == 1:
        return numbered[max(numbered)] if numbered else others[0]
    inner = next((it for it in (folder / "checkpoints", folder / "policies" / "final") if it.is_dir()), None)
    return inner and _in_folder(inner)


def _statistics_beside(path: Path) -> list[Path]:
    """In the model's folder, or in one that has the model's name, as in the stable-baselines zoo."""
    folders = [folder for folder in (path.with_suffix(""), path.parent) if folder.is_dir()]
    found = sorted(file for folder in folders for file in folder.iterdir() if statistics.FILE_NAME.fullmatch(file.name))
    own = [file for file in found if file.name == path.stem.replace("model-", "rms-")]
    return own or found[-3:]
