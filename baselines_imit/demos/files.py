"""Finds, reads and writes demonstration files. A file's format is told by its content."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Sequence

from baselines_imit.demos import csv_format, folders, json_format, layouts, own_format
from baselines_imit.demos.columns import Columns, Reading
from baselines_imit.demos.tidying import tidy
from baselines_imit.demos.trajectory import Demonstrations, Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tasks import task_name
from baselines_imit.storage import containers, recognition
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.tables import Table, parse_table

_SUFFIXES = (".npz", ".pkl", ".h5", ".hdf5", ".pt")
_PACKAGE = Path(__file__).resolve().parents[1]
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"  # installed, or a checkout
BGAIL_FOLDER = Path("expert_trajs")


def load_demonstrations(path: Any, **columns: Any) -> list[Trajectory]:
    """The episodes in a file or folder of any format that is read, or in arrays in memory.

    `columns` are settings of the class `Columns`, such as obs_columns or tuple_order, which say how to read it.
    """
    texts = {name: ",".join(map(str, it)) for name, it in columns.items() if isinstance(it, (list, tuple, range))}
    settings = Columns(**{**columns, **texts})
    if not isinstance(path, (str, os.PathLike)):
        return list(in_memory(path, settings).trajectories)
    return list(read_demonstrations(find_demonstrations(path), settings).trajectories)


def in_memory(data: Any, columns: Columns | None = None) -> Demonstrations:
    if isinstance(data, (list, tuple)) and data and all(isinstance(it, Trajectory) for it in data):
        return Demonstrations(data)
    source: Any = "the given data"
    reading = Reading(columns or Columns())
    with containers.explained(source, "demonstrations", is_sound=True):
        trajectories = tidy(layouts.find_steps(data, reading), reading, source)
    return Demonstrations(trajectories, notes=reading.notes, reading=reading.choices)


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
    reading, runs = Reading(columns or Columns()), []
    groups = folders.files_of_parts(path)
    if groups:
        files = [file for group in groups for file in group.values()]
        for group in groups:
            runs += _read_parts(group, reading)
        reading.note(f"The files {', '.join(file.name for file in groups[0].values())} are read side by side.")
    else:
        files = folders.files_of_a_series(path) if path.is_dir() else [path]
        batches = []
        for file in files:
            with containers.opened(file, "demonstrations") as contents:
                recognition.expect(contents, "demonstrations")
                if contents.container == "own":
                    return _read_own(files if len(files) > 1 else [], contents, path)
                tree = _tree_of(contents)
                if json_format.is_rllib(tree):  # whose episodes go on from one file to the next
                    batches += tree
                elif isinstance(tree, Table):
                    runs += csv_format.read_steps(tree, reading)
                else:
                    runs += layouts.find_steps(tree, reading, file.stem)
        with containers.explained(path, "demonstrations", is_sound=True):
            runs += layouts.find_steps(json_format.rllib_steps(batches, reading), reading) if batches else []
    if len(groups or files) > 1 and reading.format != "rllib":
        reading.chose(f"It is {len(files):,} files, in the order of their numbers.")
        runs = layouts.as_items(runs)
    with containers.explained(path, "demonstrations", is_sound=True):
        trajectories = tidy(runs, reading, path)
    name = reading.format or "arrays"
    return Demonstrations(trajectories, path, None, files, name, reading.notes, reading=reading.choices)


def _read_own(files: list[Path], first: containers.Contents, path: Path) -> Demonstrations:
    trajectories, env_id = own_format.read(first)
    for file in files[1:]:
        trajectories += read_demonstrations(file).trajectories
    trajectories = trajectories or tidy([], Reading(), path)
    return Demonstrations(trajectories, path, env_id, files or [first.path], "baselines_imit")


def _tree_of(contents: containers.Contents) -> Any:
    if contents.container == "text":
        is_json = contents.tree.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] in (b"{", b"[")
        return json_format.read_json(contents.file) if is_json else parse_table(contents.file)
    if contents.container == "arrow" and "terminations" in contents.tree:
        return [_minari_episode(contents.tree)]
    later = contents.later_values()
    return [contents.tree, *later] if later else contents.tree


def _read_parts(files: dict[str, Path], reading: Reading) -> layouts.Runs:
    """From a file of observations, one of actions, and so on."""
    steps: dict[str, Any] = {}
    for role, file in sorted(files.items(), key=lambda item: item[0] != "obs"):
        with containers.opened(file, "demonstrations") as contents:
            tree = _tree_of(contents)
            steps.update(csv_format.read_part(tree, role, reading) if isinstance(tree, Table) else {role: tree})
    with containers.explained(files["obs"], "demonstrations", is_sound=True):
        return layouts.from_arrays(steps, reading, {})


def _minari_episode(table: Any) -> dict[str, Any]:
    """In Minari's Arrow files every column is padded to the length of the observations."""
    names = ("actions", "rewards", "terminations", "truncations")
    return {"observations": table["observations"], **{name: table[name][:-1] for name in names}}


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
    only = files[0] if len(files) == 1 else None
    if folders.files_of_parts(path) or (not only and folders.files_of_a_series(path)):
        only = path
    found = _named_for(env_id, path) or only
    if found is None:
        wanted = f"trajs_{task_name(env_id).lower()}.pkl or .npz" if env_id else "single file of demonstrations"
        raise UserError(
            f"The folder {path} has no {wanted}. Give the path of the demonstration file itself. Several files are "
            "read as one data set if they are named like observations.npy and actions.npy, or episode_0.npz and so on."
        )
    return found


def _named_for(env_id: str | None, folder: Path) -> Path | None:
    if env_id is None:
        return None
    task = task_name(env_id).lower()
    stems = [f"trajs_{task}", f"trajs_{task.replace('walker2d', 'walker')}"]  # BGAIL writes one and reads the other
    names = [f"{env_id}/demonstrations.npz", *(stem + suffix for stem in stems for suffix in (".pkl", *_SUFFIXES))]
    return next((folder / name for name in names if (folder / name).is_file()), None)
