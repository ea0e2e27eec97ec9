"""The import hook: `baselines` is this package or the fork's own, and `tensorflow` is the 1.x API."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

from baselines_imit.compat import old_tensorflow
from baselines_imit.compat.stand_ins import OFFERED, WAITING, StandIn, forget, not_supplied
from baselines_imit.runtime import mpi
from baselines_imit.runtime.redirects import Redirect

__all__ = ["OVERLAYS", "AliasFinder", "is_a_fork", "is_installed", "keep_own_gym"]

OURS = "baselines_imit"
KERAS = re.compile(r"(tensorflow\.(contrib\.|compat\.v1\.)?)?keras(\.|$)")
OVERLAYS: dict[str, str] = {}  # for a package, a folder whose files count as copied into it


def is_installed() -> bool:
    return any(isinstance(finder, AliasFinder) for finder in sys.meta_path)


def is_a_fork(folder: Path) -> bool:
    """Whether a folder called `baselines` is a package. Some forks have no __init__.py."""
    return any((folder / name).exists() for name in ("__init__.py", "logger.py", "common/tf_util.py"))


def keep_own_gym(folder: Path, quiet: bool) -> None:
    """Repositories that added tasks to gym have a copy of it beside their scripts. Our own code keeps the usual one."""
    own = folder / "gym" / "__init__.py"
    if own.is_file() and not own.samefile(str(sys.modules["gym"].__file__)):
        forget("gym")
        if not quiet and mpi.launcher_rank() == 0:
            print(f"Keeping the `gym` in {own.parent}, with its own tasks in place of this project's.", file=sys.stderr)


def _made_by(name: str, make: Callable[[], ModuleType]) -> ModuleSpec:
    loader: Any = Redirect(make)
    return ModuleSpec(name, loader, is_package=True)


class _Followed:
    """A real module's loader, followed by the actions that wait for that module."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        for action in WAITING.pop(module.__name__, []):
            action(sys.modules[module.__name__])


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


def _overlaid(name: str) -> ModuleSpec | None:
    folder = OVERLAYS.get(name.rpartition(".")[0])
    return None if folder is None else PathFinder.find_spec(name, [folder])


def _own_copy(name: str) -> ModuleType:
    """One of our packages as a script with an overlay sees it. Our own code keeps the modules that it had."""
    package = ModuleType(name)
    ours = importlib.import_module(name.replace("baselines", OURS, 1))

    def find(key: str) -> Any:
        return importlib.import_module(f"{name}.{key}") if _overlaid(f"{name}.{key}") else getattr(ours, key)

    vars(package).update(__getattr__=find, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
    return package


class AliasFinder:
    """`near` is where to look for a fork's `baselines`, which is done at its first import. None does not look."""

    def __init__(self, near: Path | None, quiet: bool) -> None:
        self._near, self._quiet = near, quiet
        self._bridges_tensorflow = old_tensorflow.is_needed()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        if self._bridges_tensorflow and "tensorflow" in sys.modules:
            for name in [name for name in sys.modules if name.partition(".")[0] == "keras"]:
                del sys.modules[name]  # Keras 3, which TensorFlow's import has loaded
            sys.modules["tensorflow"] = self._tensorflow()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if name == "tensorflow" and self._bridges_tensorflow:
            return _made_by(name, self._tensorflow)
        if KERAS.match(name) and old_tensorflow.is_needed():
            return _made_by(name, lambda: old_tensorflow.keras_module(name))
        public = old_tensorflow.public_module(name) if top == "tensorflow" else None
        if public is not None:
            return _made_by(name, lambda: public)
        overlaid = _overlaid(name)
        if overlaid is not None:
            return overlaid
        if name == "baselines":
            return self._baselines()
        if top == "baselines" and getattr(sys.modules.get(top), "__name__", None) == OURS:
            return _made_by(name, lambda: _own_copy(name)) if name in OVERLAYS else _alias(name)
        if name in OFFERED or name in WAITING:
            real = self._installed(name, path)
            if real is not None:
                real.loader = _Followed(real.loader)  # type: ignore[assignment]
                return real
            if name in OFFERED:
                return _made_by(name, OFFERED[name])
        parent = sys.modules.get(name.rpartition(".")[0])
        if isinstance(parent, StandIn):
            # This error has no `name`, or `from package import module` would put a vaguer one in its place.
            raise ModuleNotFoundError(not_supplied(name.replace(OURS, "baselines")))
        return None

    def _tensorflow(self) -> ModuleType:
        self._bridges_tensorflow = False
        return old_tensorflow.load()

    def _installed(self, name: str, path: Any = None) -> ModuleSpec | None:
        """What the import would give without this hook. A bare folder does not count."""
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        specs = (finder.find_spec(name, path) for finder in others)
        return next((spec for spec in specs if spec is not None and spec.loader is not None), None)

    def _baselines(self) -> ModuleSpec:
        spec = None if self._near is None else self._installed("baselines") or self._above(self._near)
        if spec is None:
            return _alias("baselines")
        if not self._quiet and mpi.launcher_rank() == 0:
            self._quiet = True
            folder = next(iter(spec.submodule_search_locations or []), spec.origin)
            print(
                f"Keeping the `baselines` in {folder}: only TensorFlow, NumPy and gym are "
                "bridged. For this project's, give `exec --baselines=ours` or install_aliases('ours').",
                file=sys.stderr,
            )
        return spec

    def _above(self, start: Path) -> ModuleSpec | None:
        """Forks expect `pip install -e .`, which puts their root on the path. It is sought within the repository."""
        for folder in (start, *start.parents):
            package = folder / "baselines"
            if is_a_fork(package) and package.stat().st_uid == start.stat().st_uid:  # not a stranger's, as in /tmp
                sys.path.append(str(folder))
                return PathFinder.find_spec("baselines", [str(folder)])
            if (folder / ".git").exists():
                break
        return None
