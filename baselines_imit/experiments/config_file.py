"""Reads the settings in a `--config` file."""

from __future__ import annotations

import codecs
import json
from pathlib import Path
from typing import Any

import yaml

from baselines_imit.core.errors import UserError
from baselines_imit.core.files import open_input

FORMAT, VERSION = "baselines_imit.config", 1  # of the config.json in a run folder
MAX_BYTES = 2**20


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, so that it is read as on the command line: YAML itself takes 010 for 8."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent) and not isinstance(
            self.anchors.get(self.peek_event().anchor), yaml.ScalarNode
        ):
            raise yaml.YAMLError("an alias may stand only for a single value")  # nested ones can fill the memory
        return super().compose_node(parent, index)

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return _without_repeats(self.construct_pairs(node, deep))


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if str(key) in mapping:
            raise ValueError(f"'{key}' is set twice")
        mapping[str(key)] = value
    return mapping


def read_config(path: Path, same_run: bool = False) -> dict[str, Any]:
    """A YAML or JSON mapping of names to values. A run's config.json gives that run's settings, less its paths.

    For going on with the `same_run`, its `save_path` is kept.
    """
    with open_input(path, "settings") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of 1 MiB for settings. Check the path.")
    try:
        text = _decode(data)
        try:
            values = json.loads(text, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError:
            values = yaml.load(text.expandtabs(), _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML or JSON: {' '.join(str(error).split())}. Mend the file.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} must map settings to values, with lines such as 'max_kl: 0.01'.")
    if values.get("format") != FORMAT:
        return values
    if values.get("version") != VERSION or not isinstance(values.get("settings"), dict):
        raise UserError(f"{path} is not a run's config.json of version {VERSION}. Upgrade baselines_imit.")
    outputs = ["log_path", "checkpoint_dir", "config", "resume", *([] if same_run else ["save_path"])]
    return {name: value for name, value in values["settings"].items() if name not in outputs}


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")
