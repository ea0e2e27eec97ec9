"""The import hook: `baselines` is this package or the fork's own, and `tensorflow` is the 1.x API."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from baselines_imit.compat import old_tensorflow
from baselines_imit.compat.stand_ins import StandIn, not_supplied
from baselines_imit.runtime import mpi
from baselines_imit.runtime.redirects import Redirect

OURS = "baselines_imit"
ABSENT_LEARNERS = ("a2c.a2c", "acer", "acktr", "ddpg", "deepq", "her", "ppo1")
NO_MUJOCO_PY = (
    "This script uses mujoco_py itself, which is not installed and not supplied. gym.make gives the -v2 tasks without "
    "it, and gym.envs.mujoco.mujoco_env.MujocoEnv is a base for your own XML. Port other uses to the `mujoco` package."
)


class _Alias(Redirect):
    """Another name for one of our modules, by which `python -m` can run it too."""

    def __init__(self, real: Any) -> None:
        super().__init__(lambda: importlib.import_module(real.name))
        self._real = real

    def get_code(self, name: str) -> Any:
        return self._real.loader.get_code(self._real.name)


def _alias(name: str) -> ModuleSpec:
    real = importlib.util.find_spec(name.replace("baselines", OURS, 1))
    if real is None:
        raise ModuleNotFoundError(not_supplied(name), name=name)
    loader: Any = _Alias(real)
    return ModuleSpec(name, loader, origin=real.origin, is_package=real.submodule_search_locations is not None)


class AliasFinder:
    """`near` is where to look for a fork's `baselines`, which is done at its first import. None does not look."""

    def __init__(self, near: Path | None, quiet: bool) -> None:
        self._near, self._quiet = near, quiet
        self._bridges_tensorflow = old_tensorflow.is_needed()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        if self._bridges_tensorflow and "tensorflow" in sys.modules:
            sys.modules["tensorflow"] = self._tensorflow()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, _, rest = name.partition(".")
        if name == "tensorflow" and self._bridges_tensorflow:
            loader: Any = Redirect(self._tensorflow)
            return ModuleSpec(name, loader)
        if name == "baselines":
            return self._baselines()
        if top == "baselines" and getattr(sys.modules.get(top), "__name__", None) == OURS:
            return _alias(name)
        # These errors have no `name`, or `from package import module` would put a vaguer one in their place.
        if top == OURS and rest in ABSENT_LEARNERS:
            raise ModuleNotFoundError(not_supplied(f"The learner baselines.{rest}"))
        if isinstance(sys.modules.get(name.rpartition(".")[0]), StandIn):
            raise ModuleNotFoundError(not_supplied(name))
        if name == "mujoco_py" and self._installed(name) is None:
            raise ModuleNotFoundError(NO_MUJOCO_PY, name=name)
        return None

    def _tensorflow(self) -> ModuleType:
        self._bridges_tensorflow = False
        return old_tensorflow.load()

    def _installed(self, name: str) -> ModuleSpec | None:
        """What the import would give without this hook. A bare folder does not count."""
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        specs = (finder.find_spec(name, None) for finder in others)
        return next((spec for spec in specs if spec is not None and spec.loader is not None), None)

    def _baselines(self) -> ModuleSpec:
        spec = None if self._near is None else self._installed("baselines") or self._above(self._near)
        if spec is None:
            return _alias("baselines")
        if not self._quiet and mpi.launcher_rank() == 0:
            self._quiet = True
            print(
                f"Keeping the `baselines` in {Path(spec.origin or '').parent}: only TensorFlow, NumPy and gym are "
                "bridged. For this project's, give `exec --baselines=ours` or install_aliases('ours').",
                file=sys.stderr,
            )
        return spec

    def _above(self, start: Path) -> ModuleSpec | None:
        """Forks expect `pip install -e .`, which puts their root on the path. It is sought within the repository."""
        for folder in (start, *start.parents):
            package = folder / "baselines" / "__init__.py"
            if package.is_file() and package.stat().st_uid == start.stat().st_uid:  # not a stranger's, as in /tmp
                sys.path.append(str(folder))
                return self._installed("baselines")
            if (folder / ".git").exists():
                break
        return None
