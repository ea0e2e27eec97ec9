"""Finds the model that a path stands for. A folder stands for its newest one."""

from __future__ import annotations

import json
import re
import zipfile
from pathlib import Path

import numpy as np

from baselines_imit.formats import model_file
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive, containers

__all__ = ["find_model"]

_MODEL_NAMES = ("checkpoint", "model", "model.zip", "model.pkl", "best_model.zip", "expert")
# Ours, BGAIL's, ppo2's, and those of stable-baselines' CheckpointCallback.
_NUMBERED = re.compile(r"(?:model-|checkpoint-|)(\d+)(?:\.index)?|(.+)_(\d+)_steps\.zip")
_INNER_FOLDERS = ("checkpoints", "policies", "final", "gen_policy")


def find_model(path: Path) -> Path:
    """The file for a checkpoint's prefix, a name that lacks its extension, or a folder."""
    found = containers.checkpoint_index(path) or (_in_folder(path) if path.is_dir() else None)
    if found is not None:
        return found
    if path.is_file():
        return path
    for spelt_out in (Path(f"{path}.zip"), Path(f"{path}.pkl")):
        if spelt_out.is_file():
            return spelt_out
    if (path / "saved_model.pb").is_file():
        raise UserError(f"{path} is a TensorFlow SavedModel, which tf.saved_model.load runs. Give a model file.")
    if path.is_dir():
        raise UserError(f"The folder {path} holds no model, or several. Give a run folder or a model file.")
    return path


def _in_folder(folder: Path) -> Path | None:
    files = [path for path in folder.iterdir() if path.is_file()]
    numbered = _by_number(files)
    last = max(numbered, default=None)
    final = folder / "model-final"
    if final.is_file():
        return numbered[last] if last is not None and _is_stale(final, numbered[last], last) else final
    for name in _MODEL_NAMES:
        found = containers.checkpoint_index(folder / name) or folder / name
        if found.is_file() and found.name != "checkpoint":
            return found
    others = [path for path in files if path.suffix in (".index", ".zip")]
    if last is not None and not (numbered[last].suffix == ".zip" and len(others) > len(numbered)):
        return numbered[last]
    if len(others) == 1:
        return others[0]
    return None if others else _in_inner_folder(folder)


def _by_number(files: list[Path]) -> dict[int, Path]:
    """Empty if the checkpoints of several learners share the folder."""
    matches = [(_NUMBERED.fullmatch(path.name), path) for path in files]
    if len({match[2] for match, _ in matches if match}) > 1:
        matches = [(match, path) for match, path in matches if match and match[1]]
    return {int(match[1] or match[3]): path for match, path in matches if match}


def _in_inner_folder(folder: Path) -> Path | None:
    """As in baselines' checkpoints/, and the imitation library's policies/final and checkpoints/00010/gen_policy."""
    inner = [folder / name for name in _INNER_FOLDERS]
    if folder.name in ("checkpoints", "policies"):
        numbered = [path for path in folder.iterdir() if path.name.isdecimal()]
        inner += sorted(numbered, key=lambda path: int(path.name), reverse=True)
    return next(filter(None, (_in_folder(path) for path in inner if path.is_dir())), None)


def _is_stale(final: Path, latest: Path, index: int) -> bool:
    """Whether a finished run was extended, and has since saved `latest`, the model after iteration `index`.

    Release 0.1.0 left model-final in place then. Contents decide where they can, since copying changes files' times.
    """
    if latest.name != f"model-{index}":
        return False
    final_weights = _checksums(final, "variables/")
    if not final_weights or final_weights == _checksums(latest, "variables/"):
        return False
    state = final.with_name("state")
    iterations = _iterations_in(state)
    if iterations is not None:
        if final_weights <= _checksums(state):  # so model-final is the model after that many iterations
            return index >= iterations and not _finished_after(latest)
        if index + 1 >= iterations:
            return True
    final_count, latest_count = _observations_seen(final), _observations_seen(latest)
    if final_count != latest_count:
        return latest_count > final_count
    if any(final_weights == _checksums(path, "variables/") for path in final.parent.glob("model-[0-9]*")):
        return True
    return iterations is not None and latest.stat().st_mtime > final.stat().st_mtime


def _finished_after(model: Path) -> bool:
    """A resumed run that ends early may leave later models of the attempt before it."""
    last_written = model.with_name("learning_curve.png")
    return last_written.is_file() and last_written.stat().st_mtime > model.stat().st_mtime


def _checksums(path: Path, prefix: str = "") -> set[int]:
    """Those that the zip lists for its arrays. Empty for a missing or damaged file."""
    try:
        with zipfile.ZipFile(path) as file:
            return {it.CRC for it in file.infolist() if it.filename.startswith(prefix) and it.filename.endswith(".npy")}
    except (OSError, zipfile.BadZipFile):
        return set()


def _iterations_in(state: Path) -> int | None:
    try:
        with zipfile.ZipFile(state) as file:
            return int(json.loads(file.read("contents.json"))["shared"]["counters"][0])
    except (OSError, zipfile.BadZipFile, LookupError, ValueError):
        return None


def _observations_seen(path: Path) -> float:
    """By the model's observation normalisation, if it has any."""
    with archive.reading(path, "model", model_file.VERSION) as tree:
        ob_rms = tree["statistics"]["ob_rms"]
        return float(np.sum(tree["variables"].get("count", 0))) + (ob_rms["count"] if ob_rms else 0)
