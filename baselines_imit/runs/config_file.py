"""Reads the settings in a `--config` file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Dict, Mapping, Sequence

import yaml

from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage.files import read_text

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

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items = super().construct_sequence(node, deep)
        is_dict = node.tag.endswith("collections.OrderedDict")  # as the stable-baselines zoo wrote its settings
        return _without_repeats(items[0]) if is_dict else items

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return _without_repeats(self.construct_pairs(node, deep))


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if str(key) in mapping:
            raise ValueError(f"'{key}' is set twice")
        mapping[str(key)] = value
    return mapping


class SettingsOfRun(Dict[str, Any]):
    """From a run's config.json. `known` names every setting that there was when the run was made."""

    known: set[str]


def read_config(path: Path, same_run: bool = False) -> dict[str, Any]:
    """A YAML or JSON mapping of names to values. A run's config.json gives that run's settings, less its paths.

    For going on with the `same_run`, its `save_path` is kept.
    """
    text = read_text(path, "settings", MAX_BYTES)
    try:
        try:
            values = json.loads(text, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError:
            values = yaml.load(text.expandtabs(), _Loader)
    except (yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML or JSON: {' '.join(str(error).split())}. Mend the file.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} must map settings to values, with lines such as 'max_kl: 0.01'.")
    if values.get("format") != FORMAT:
        return values
    if values.get("version") != VERSION or not isinstance(values.get("settings"), dict):
        raise UserError(f"{path} is not a run's config.json of version {VERSION}. Upgrade baselines_imit.")
    outputs = ["log_path", "checkpoint_dir", "config", "resume", *([] if same_run else ["save_path"])]
    settings = SettingsOfRun({name: value for name, value in values["settings"].items() if name not in outputs})
    settings.known = {*outputs, *values["settings"], *(values.get("sources") or ())}
    return settings


def check_keys(mapping: Mapping[str, Any], known: Sequence[str], where: str) -> None:
    for key in set(mapping) - set(known):
        raise UserError(f"Unknown key '{key}' in {where}.{did_you_mean(key, known)}")
