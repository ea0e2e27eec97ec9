"""Lets code that was written for `baselines`, TensorFlow 1 and the old gym run unchanged. Only on request."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Mapping

from baselines_imit.compat import children, finder, old_libraries, old_numpy, old_python
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["install_aliases"]

CHOICES = ("auto", "ours")


def install_aliases(
    baselines: str = "auto",
    *,
    near: PathLike | None = None,
    quiet: bool = False,
    overlays: Mapping[str, PathLike] | None = None,
) -> None:
    """From now on `baselines`, `tensorflow`, `gym` and NumPy are what an old script expects, in child processes too.

    Call it before those are imported. It cannot be undone, and a second call does nothing. A fork's own `baselines`,
    on the path or above the folder `near` (by default the working one), is kept unless `baselines` is 'ours'.
    `quiet` leaves that unsaid. `overlays` gives for a package, such as 'baselines.ppo1', a folder whose files count as
    copied into it.
    """
    if baselines not in CHOICES:
        raise UserError(f"baselines must be one of {', '.join(CHOICES)}, not {baselines!r}.")
    if finder.is_installed():
        return
    finder.OVERLAYS.update({package: _overlay(package, folder) for package, folder in (overlays or {}).items()})
    from baselines_imit.compat import early_baselines, early_stable_baselines, old_gym, retired_tasks, stable_baselines

    folder = Path(os.getcwd() if near is None else user_path(near)).resolve()
    old_python.install()
    old_numpy.install()
    old_libraries.install()
    old_gym.install()
    retired_tasks.install()
    early_baselines.install()
    stable_baselines.install()
    early_stable_baselines.install()
    finder.keep_own_gym(folder, quiet)
    finder.AliasFinder(folder if baselines == "auto" else None, quiet).install()
    children.pass_on(baselines, folder, finder.OVERLAYS)


def _overlay(package: str, folder: PathLike) -> str:
    if not all(part.isidentifier() for part in package.split(".")) or not user_path(folder).is_dir():
        raise UserError(
            f"An overlay is a package and a folder that exists, as in baselines.ppo1=., not {package}={folder}."
        )
    if package == "baselines":
        raise UserError(f"Name the package that the files go into, as in baselines.ppo1={folder}.")
    return str(user_path(folder).resolve())
