"""Fingerprints of what a run learns from besides its settings, by which `--resume` notices a change."""

from __future__ import annotations

import dataclasses
import os
import re
import sys
from pathlib import Path
from typing import Any, Container, Iterator, Sequence

import numpy as np

from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runs.plan import Plan
from baselines_imit.runs.resume import FREE
from baselines_imit.runtime import tasks
from baselines_imit.runtime.gym import registered_kwargs
from baselines_imit.storage.files import sha256_of, user_path

__all__ = ["fingerprints", "follow_moved_files"]

# The demonstrations are among the free settings: config.json has their hash in a place of its own.
_NO_INPUT_FILES = {"alg", "env", "env_type", "preset", *FREE}
_OVERWRITTEN_IF = {"bco_expl_load": "bco_expl_refresh"}
_MODULE_OF_A_NAME = re.compile(r"([\w.]+):\w")


def fingerprints(plan: Plan, opened: Sequence[Path]) -> dict[str, dict[str, Any]]:
    """The `inputs` of config.json. `opened` are the files that were read to prepare the run.

    files: for each setting or env keyword that names a file, its SHA-256; for a folder, that of what was read in it.
    env: what the env's id is registered with, unless the task is built in.
    code: the SHA-256 of each module that is named as `module:name`, or in the setting modules.
    """
    values = {name: getattr(owner, name) for owner, name in _settings(plan)}
    env = _registration(plan)
    outputs = {Path(os.path.realpath(user_path(values["save_path"])))} if values.get("save_path") else set()

    files = {}
    for name, text in _texts({**values, "env_kwargs": env.get("keywords", values["env_kwargs"])}):
        if name in _NO_INPUT_FILES or values.get(_OVERWRITTEN_IF.get(name, "")):
            continue
        paths = [path for path in _files_named_by(text, opened) if path not in outputs]
        if paths:
            files[name] = sha256_of(paths)

    names = " ".join(map(str, [*plan.as_dict().values(), env.get("entry_point")]))
    modules = [*_MODULE_OF_A_NAME.findall(names), *plan.options.module_names]
    sources = {name: getattr(sys.modules.get(name), "__file__", None) for name in modules}
    code = {name: sha256_of([Path(source)]) for name, source in sources.items() if source and os.path.isfile(source)}

    described = {**env.pop("keywords", {}), **env}
    return {"files": files, "env": {name: _as_text(value) for name, value in described.items()}, "code": code}


def follow_moved_files(plan: Plan, names: Container[str], folder: Path, aside: Path) -> None:
    """Of the settings in `names`, points those that name the earlier run in `folder`, or a file of it, to `aside`."""
    for owner, name in _settings(plan):
        value = getattr(owner, name)
        if name not in names or not isinstance(value, (str, ModelFile)):
            continue
        path = user_path(str(value)).resolve()
        if path == folder.resolve():
            moved = aside
        elif path.parent == folder.resolve() and (aside / path.name).exists():
            moved = aside / path.name
        else:
            continue
        setattr(owner, name, str(moved) if isinstance(value, str) else dataclasses.replace(value, path=moved))


def _settings(plan: Plan) -> Iterator[tuple[Any, str]]:
    """The owner and the name of each setting that takes more than a fixed choice of words."""
    for owner in (plan.settings, plan.options):
        for field in dataclasses.fields(owner):
            if field.metadata and not field.metadata["choices"]:
                yield owner, field.name


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """All that could be a path, with a name such as 'reward_path' or 'env_kwargs.maze'."""
    if isinstance(value, (str, os.PathLike, ModelFile)):
        yield name, str(value)
    elif isinstance(value, (dict, list, tuple)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, f"{name}.{key}" if name else str(key))


def _files_named_by(text: str, opened: Sequence[Path]) -> list[Path]:
    """The file itself; or the opened files in that folder, or with that name before their extension."""
    if not text or "\0" in text:
        return []
    named = Path(os.path.realpath(user_path(text)))
    if os.path.isfile(named):
        return [named]
    return sorted({path for path in opened if named in path.parents or named == path.with_suffix("")})


def _registration(plan: Plan) -> dict[str, Any]:
    options = plan.options
    if options.env in tasks.BUILT_IN or options.env == NO_ENV:
        return {}
    _, spec = tasks.find_spec(options.env)
    entry_point = spec.entry_point
    return {
        "entry_point": entry_point if isinstance(entry_point, str) else _qualified_name(entry_point),
        "max_episode_steps": options.max_episode_steps or spec.max_episode_steps,
        "keywords": {**registered_kwargs(spec), **(options.env_kwargs or {})},
    }


def _qualified_name(thing: Any) -> str:
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}:{named.__qualname__}"


def _as_text(value: Any) -> str:
    """The same in every process, which a repr is not if it holds an address or a set."""
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{key!r}: {_as_text(item)}" for key, item in value.items())) + "}"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(_as_text, value))) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_as_text, value)) + "]"
    if isinstance(value, (np.ndarray, np.generic)):
        return _as_text(value.tolist())
    return re.sub(r" at 0x\w+", "", repr(value))
