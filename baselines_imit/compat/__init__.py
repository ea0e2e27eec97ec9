"""Lets code that was written for `baselines`, TensorFlow 1 and the old gym run unchanged. Only on request."""

from __future__ import annotations

import os
from pathlib import Path

from baselines_imit.compat import children, finder, old_numpy, old_python
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["install_aliases"]

CHOICES = ("auto", "ours")


def install_aliases(baselines: str = "auto", *, near: PathLike | None = None, quiet: bool = False) -> None:
    """From now on `baselines`, `tensorflow`, `gym` and NumPy are what an old script expects, in child processes too.

    Call it before those are imported. It cannot be undone, and a second call does nothing. A fork's own `baselines`,
    on the path or above the folder `near` (by default the working one), is kept unless `baselines` is 'ours'.
    `quiet` leaves that unsaid.
    """
    if baselines not in CHOICES:
        raise UserError(f"baselines must be one of {', '.join(CHOICES)}, not {baselines!r}.")
    if finder.is_installed():
        return
    from baselines_imit.compat import early_baselines, old_gym, stable_baselines

    folder = Path(os.getcwd() if near is None else user_path(near)).resolve()
    old_python.install()
    old_numpy.install()
    old_gym.install()
    early_baselines.install()
    stable_baselines.install()
    finder.AliasFinder(folder if baselines == "auto" else None, quiet).install()
    children.pass_on(baselines, folder)
