"""Finds, reads and writes demonstration files. A file's format is told by its content."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Sequence

from baselines_imit.demos import csv_format, layouts, own_format
from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.tidying import tidy
from baselines_imit.demos.trajectory import Demonstrations, Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tasks import task_name
from baselines_imit.storage import containers, recognition
from baselines_imit.storage.files import PathLike, user_path

_SUFFIXES = (".npz", ".pkl", ".h5", ".hdf5", ".pt")
_PACKAGE = Path(__file__).resolve().parents[1]
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"  # installed, or a checkout
BGAIL_FOLDER = Path("expert_trajs")


def load_demonstrations(path: Any, **columns: Any) -> list[Trajectory]:
    """The episodes in a file or folder of any format that is read, or in arrays in memory.

    For CSV, `columns` may give obs_columns, action_columns, reward_column and episode_column.
    """
    if not isinstance(path, (str, os.PathLike)):
        return list(in_memory(path).trajectories)
    named = {name: value if isinstance(value, str) else ",".join(map(str, value)) for name, value in columns.items()}
    return list(read_demonstrations(find_demonstrations(path), Columns(**named)).trajectories)


def in_memory(data: Any) -> Demonstrations:
    if isinstance(data, (list, tuple)) and data and all(isinstance(it, Trajectory) for it in data):
        return Demonstrations(data)
    source: Any = "the given data"
    with containers.explained(source, "demonstrations"):
        trajectories, notes = tidy(*layouts.find_episodes(data), source)
    return Demonstrations(trajectories, notes=notes)


def save_demonstrations(
    path: PathLike,
    trajectories: Sequence[Trajectory],
    env_id: str | None = None,
    deterministic: bool | None = None,
    compact: bool = False,
) -> None:
    """`compact` rounds observations to float32, as networks do, and compresses the file."""
    own_format.write(user_path(path), trajectories, env_id, deterministic, compact)


def read_demonstrations(path: Path, columns: Columns | None = None) -> Demonstrations:
    """From a file, or from a folder whose files make one data set."""
    files, episodes = _files_of_a_data_set(path) if path.is_dir() else [path], []
    for file in files:
        with containers.opened(file, "demonstrations") as contents:
            recognition.expect(contents, "demonstrations")
            if contents.container == "own":
                trajectories, env_id = own_format.read(contents)
                return Demonstrations(trajectories or tidy([], "", path)[0], path, env_id, files, "baselines_imit")
            if contents.container == "text":
                found, name = csv_format.read(file, columns or Columns()), "csv"
            elif contents.container == "arrow" and "terminations" in contents.tree:
                found, name = layouts.find_episodes([_minari_episode(contents.tree)])
            else:
                found, name = layouts.find_episodes(contents.tree)
        episodes += found
    with containers.explained(path, "demonstrations"):
        trajectories, notes = tidy(episodes, name, path)
    return Demonstrations(trajectories, path, None, files, name, notes)


def _minari_episode(table: Any) -> dict[str, Any]:
    """In Minari's Arrow files every column is padded to the length of the observations."""
    names = ("actions", "rewards", "terminations", "truncations")
    return {"observations": table["observations"], **{name: table[name][:-1] for name in names}}


def _files_of_a_data_set(folder: Path) -> list[Path]:
    """Minari's, a folder of Hugging Face `datasets`, or CSV files of an episode each; in the order of their numbers."""
    for pattern in (
        "main_data.hdf5",
        "data/main_data.hdf5",
        "*.arrow",
        "[0-9]*/*.arrow",
        "data/[0-9]*/*.arrow",
        "*.[cC][sS][vV]",
    ):
        files = [path for path in folder.glob(pattern) if not path.name.startswith((".", "cache-"))]
        if files:
            return sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))
    return []


def find_demonstrations(path: PathLike | None, env_id: str | None = None) -> Path:
    """The file that `path` stands for. With no path: the task's file in ./expert_trajs, else the shipped one."""
    if path is None:
        found = _named_for(env_id, BGAIL_FOLDER) or _named_for(env_id, DATA)
        if found is None:
            raise UserError(
                f"No demonstrations of {env_id or 'this env'} are shipped. Give --expert_trajs_path=FILE. "
                "To make one:\n"
                f"  python run.py --alg=trpo_mpi --env={env_id or 'ID'} --save_path=expert\n"
                "  python run.py record expert --out FILE"
            )
        return found
    path = user_path(path)
    if not path.is_dir():
        return path
    files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES and file.name[0] != ".")
    only = files[0] if len(files) == 1 else path if _files_of_a_data_set(path) else None
    found = _named_for(env_id, path) or only
    if found is None:
        wanted = f"trajs_{task_name(env_id).lower()}.pkl or .npz" if env_id else "single file of demonstrations"
        raise UserError(f"The folder {path} has no {wanted}. Give the path of the demonstration file itself.")
    return found


def _named_for(env_id: str | None, folder: Path) -> Path | None:
    if env_id is None:
        return None
    task = task_name(env_id).lower()
    stems = [f"trajs_{task}", f"trajs_{task.replace('walker2d', 'walker')}"]  # BGAIL writes one and reads the other
    names = [f"{env_id}/demonstrations.npz", *(stem + suffix for stem in stems for suffix in (".pkl", *_SUFFIXES))]
    return next((folder / name for name in names if (folder / name).is_file()), None)
