"""The usual names of `pkg_resources`, which setuptools has dropped. Sacred and PyBullet's tasks import it."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from importlib import metadata
from pathlib import Path
from typing import IO, Any, Iterator

from packaging.requirements import Requirement
from packaging.version import parse as parse_version

__all__ = [
    "DistributionNotFound",
    "EntryPoint",
    "VersionConflict",
    "declare_namespace",
    "get_distribution",
    "iter_entry_points",
    "parse_version",
    "require",
    "resource_exists",
    "resource_filename",
    "resource_listdir",
    "resource_stream",
    "resource_string",
    "working_set",
]

DistributionNotFound = metadata.PackageNotFoundError


class VersionConflict(Exception):
    """A package is installed, but not in a version that was asked for."""


class Distribution:
    def __init__(self, installed: metadata.Distribution) -> None:
        self._installed = installed
        self.project_name, self.version = installed.metadata["Name"], installed.version
        self.key, self.location = self.project_name.lower(), str(installed.locate_file(""))

    @property
    def parsed_version(self) -> Any:
        return parse_version(self.version)

    def _get_metadata(self, name: str) -> list[str]:
        """Sacred reads `top_level.txt` through it."""
        return (self._installed.read_text(name) or "").splitlines()


class WorkingSet:
    """Every installed package. Sacred records them with each run."""

    def __iter__(self) -> Iterator[Distribution]:
        return (Distribution(it) for it in metadata.distributions() if it.metadata["Name"])

    @property
    def by_key(self) -> dict[str, Distribution]:
        return {it.key: it for it in reversed(list(self))}  # the first on the path counts


working_set = WorkingSet()


class EntryPoint:
    """Copies of gym's registry load an env's class with it."""

    def __init__(self, target: str) -> None:
        self._target = target

    @classmethod
    def parse(cls, text: str) -> EntryPoint:
        """From 'name=module:attribute'."""
        return cls(text.partition("=")[2].strip())

    def load(self, require: bool = True) -> Any:
        return metadata.EntryPoint("", self._target, "").load()

    resolve = load


def get_distribution(requirement: str) -> Distribution:
    """From a name, or a requirement such as 'numpy>=1.14'."""
    wanted = Requirement(requirement)
    found = Distribution(metadata.distribution(wanted.name))
    if not wanted.specifier.contains(found.version, prereleases=True):
        raise VersionConflict(f"{requirement} is asked for, and {found.version} is installed.")
    return found


def require(*requirements: str) -> list[Distribution]:
    """Without the packages that these depend on."""
    return [get_distribution(it) for it in requirements]


def resource_filename(module: str, path: str) -> str:
    return os.path.join(os.path.dirname(str(importlib.import_module(module).__file__)), path)


def resource_exists(module: str, path: str) -> bool:
    return os.path.exists(resource_filename(module, path))


def resource_listdir(module: str, path: str) -> list[str]:
    return os.listdir(resource_filename(module, path))


def resource_stream(module: str, path: str) -> IO[bytes]:
    return open(resource_filename(module, path), "rb")


def resource_string(module: str, path: str) -> bytes:
    return Path(resource_filename(module, path)).read_bytes()


def iter_entry_points(group: str, name: str | None = None) -> Any:
    return (point for point in metadata.entry_points(group=group) if name in (None, point.name))


def declare_namespace(name: str) -> None:
    package = sys.modules[name]
    package.__path__ = pkgutil.extend_path(package.__path__, name)
