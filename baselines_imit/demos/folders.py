"""Data sets that lie in several files: a file for each episode or batch, or for each part of a step."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterable

from baselines_imit.demos.names import role_of

__all__ = ["files_of_a_series", "files_of_parts"]

_OF_LIBRARIES = (
    "main_data.hdf5",  # Minari
    "data/main_data.hdf5",
    "*.arrow",  # Hugging Face `datasets`, which imitation uses
    "[0-9]*/*.arrow",
    "data/[0-9]*/*.arrow",
    "output-*.json",  # RLlib
    "data/chunk-*/*.parquet",  # LeRobot
    "*.[cC][sS][vV]",
)
_OF_ARRAYS = (".npy", ".csv", ".tsv", ".txt", ".dat", ".pkl", ".p", ".pickle", ".pt", ".pth", ".json")
_EPISODE_NAME = re.compile(r"(?i)(.*[_-])?(ep|episode|traj|trajectory|demo|rollout)[_-]?\d+\.\w+|\d{8}T\d{6}.*\.npz")


def _in_order(paths: Iterable[Path]) -> list[Path]:
    visible = (path for path in paths if path.is_file() and not path.name.startswith((".", "cache-")))
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))


def files_of_a_series(folder: Path) -> list[Path]:
    """The files that each hold some episodes of one data set, in the order of their numbers."""
    for pattern in _OF_LIBRARIES:
        files = _in_order(folder.glob(pattern))
        if files:
            return files
    files = [path for path in _in_order(folder.iterdir()) if _EPISODE_NAME.fullmatch(path.name)]
    files = [path for path in files if path.suffix in (*_OF_ARRAYS, ".npz", ".h5", ".hdf5", ".parquet")]
    return files if len({re.sub(r"\d+", "", path.name) for path in files}) == 1 else []


def _part_and_rest(path: Path) -> tuple[str, str] | None:
    """For 'expert_actions_3.npy', the role 'acts' and the rest 'expert__3'."""
    words = re.split(r"([^a-z]+)", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path.stem).lower())
    found: list[tuple[str, str, int]] = []  # the role, the rest, and where the role's words end
    for start in range(0, len(words), 2):
        for end in (start + 3, start + 1):  # two words, such as next_obs, or one
            name = "".join(words[start:end])
            role = role_of(name) if len(name) > 2 and not name.startswith(("expert", "demo", "all")) else None
            is_known = role and role != "labels" and name not in ("new", "news") and end <= len(words)
            if is_known and not any(start < taken for _, _, taken in found):
                found.append((str(role), "".join(words[:start] + words[end:]), end))
    return found[0][:2] if len(found) == 1 and path.suffix.lower() in _OF_ARRAYS else None


def files_of_parts(path: Path) -> list[dict[str, Path]]:
    """Files such as observations.csv and actions.csv, by their roles: a folder's, or those that go with one file.

    A folder may have such a set for each episode, with names that differ only in a number.
    """
    own = None if path.is_dir() else _part_and_rest(path)
    if not path.is_dir() and (own is None or not path.is_file()):
        return []
    groups: dict[tuple[str, str], dict[str, Path]] = {}
    for file in _in_order((path.parent if own else path).iterdir()):
        part = _part_and_rest(file)
        if part is not None:
            groups.setdefault((part[1], file.suffix), {}).setdefault(part[0], file)
    whole = {key: group for key, group in groups.items() if "obs" in group and len(group) > 1}
    if own:
        return [group for group in whole.values() if path.name in [file.name for file in group.values()]]
    return list(whole.values()) if len({re.sub(r"(?<!v)\d+", "", rest) + suffix for rest, suffix in whole}) == 1 else []
