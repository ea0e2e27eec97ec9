"""The usual names of `pkg_resources`, which setuptools has dropped. PyBullet's tasks import it."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from importlib import metadata
from types import SimpleNamespace
from typing import Any

from packaging.version import parse as parse_version

__all__ = [
    "DistributionNotFound",
    "EntryPoint",
    "declare_namespace",
    "get_distribution",
    "iter_entry_points",
    "parse_version",
    "resource_filename",
]

DistributionNotFound = metadata.PackageNotFoundError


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


def get_distribution(name: str) -> Any:
    version = metadata.version(name)
    return SimpleNamespace(project_name=name, version=version, parsed_version=parse_version(version))


def resource_filename(module: str, path: str) -> str:
    return os.path.join(os.path.dirname(str(importlib.import_module(module).__file__)), path)


def iter_entry_points(group: str, name: str | None = None) -> Any:
    return (point for point in metadata.entry_points(group=group) if name in (None, point.name))


def declare_namespace(name: str) -> None:
    package = sys.modules[name]
    package.__path__ = pkgutil.extend_path(package.__path__, name)
