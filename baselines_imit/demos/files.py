"""Finds, reads and writes demonstration files. A file's format is told by its content."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Sequence

from baselines_imit.core.errors import UserError
from baselines_imit.core.files import PathLike, open_input, user_path
from baselines_imit.core.tasks import task_name
from baselines_imit.demos import bgail_format, own_format
from baselines_imit.demos.trajectory import Demonstrations, Trajectory

_PACKAGE = Path(__file__).resolve().parents[1]
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"  # installed, or a checkout
BGAIL_FOLDER = Path("expert_trajs")


def load_demonstrations(path: PathLike) -> list[Trajectory]:
    """The episodes in a file, or in a folder that holds one such file."""
    return list(read_demonstrations(find_demonstrations(path)).trajectories)


def save_demonstrations(
    path: PathLike,
    trajectories: Sequence[Trajectory],
    env_id: str | None = None,
    deterministic: bool | None = None,
    compact: bool = False,
) -> None:
    """`compact` rounds observations to float32, as networks do, and compresses the file."""
    own_format.write(user_path(path), trajectories, env_id, deterministic, compact)


def read_demonstrations(path: Path) -> Demonstrations:
    digest = hashlib.sha256()
    with open_input(path, "demonstrations") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        for block in iter(lambda: file.read(2**20), b""):
            digest.update(block)
    episodes, env_id = own_format.read(path) if is_zip else (bgail_format.read(path), None)
    if not episodes:
        raise UserError(f"{path} holds no episodes. Record some with `record MODEL --out FILE`.")
    trajectories = []
    for number, episode in enumerate(episodes):
        try:
            trajectories.append(Trajectory(**episode))
        except UserError as error:
            raise UserError(f"Episode {number} of {path} is not valid: {error}. Mend or remove it.") from None
    return Demonstrations(trajectories, path, env_id, digest.hexdigest())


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
    files = sorted(file for file in path.iterdir() if file.suffix in (".npz", ".pkl") and file.name[0] != ".")
    found = _named_for(env_id, path) or (files[0] if len(files) == 1 else None)
    if found is None:
        wanted = f"trajs_{task_name(env_id).lower()}.pkl or .npz" if env_id else "single .npz or .pkl file"
        raise UserError(f"The folder {path} has no {wanted}. Give the path of the demonstration file itself.")
    return found


def _named_for(env_id: str | None, folder: Path) -> Path | None:
    if env_id is None:
        return None
    task = task_name(env_id).lower()
    stems = [f"trajs_{task}", f"trajs_{task.replace('walker2d', 'walker')}"]  # BGAIL writes one and reads the other
    names = [f"{env_id}/demonstrations.npz", *(stem + suffix for stem in stems for suffix in (".pkl", ".npz"))]
    return next((folder / name for name in names if (folder / name).is_file()), None)
