"""Chooses the runs of a table or a plot, and gives each a row and a column."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from baselines_imit.runs.config_file import check_keys
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.studies import wandb_runs
from baselines_imit.studies.runs import Run, check_names, find_runs, name_methods, natural_order

__all__ = ["Entry", "Selection", "entries_of_sections", "entries_of_sources", "ignored_with", "renamed"]

_SECTION_KEYS = ("name", "runs", "where", "methods", "group", "tag")


@dataclass
class Selection(wandb_runs.WandbOptions):
    where: dict | None = setting(None, """Only the runs with these settings, as in '{"alg": ["bc", "gail"]}'.""")
    rows: str | None = setting(
        None, "A setting, such as num_expert_trajs, whose values get rows or panels of their own."
    )
    rename: dict | None = setting(
        None,
        """New names for tasks, methods, learners and settings, as in '{"gail": "GAIL", "lam": "λ"}'.""",
        aliases=["rename_sections"],
    )


class Entry(NamedTuple):
    row: str  # a task or a section, with its level
    column: str  # a method
    run: Run
    level: str = ""  # 'name=value' for the setting that `rows` names


def ignored_with(name: str | None) -> list[str]:
    """The settings that do not make another method when runs are spread out by the setting `name`."""
    if name == "num_expert_trajs":
        return [name, "traj_frac", "max_iters"]  # cloning sets its number of epochs by the size of the data
    return [] if name is None else [name]


def entries_of_sources(sources: Sequence[str], selection: Selection, ignored: Sequence[str] = ()) -> list[Entry]:
    """A row for each task. The sources are folders, and addresses in W&B."""
    found = _find(sources, selection, selection.group, selection.tag)
    found = _filtered(found, selection.where or {}, "`where`")
    return _entries(found, None, {}, selection, ignored)


def entries_of_sections(sections: Any, source: Path, selection: Selection, ignored: Sequence[str] = ()) -> list[Entry]:
    """A row for each section of the file `source`. Patterns are relative to the file."""
    if not isinstance(sections, list) or not sections or not all(isinstance(it, dict) for it in sections):
        raise UserError(f"{source} needs a list of `sections`, each with a name and runs.")
    entries = []
    for section in sections:
        check_keys(section, _SECTION_KEYS, f"a section of {source}")
        where, methods = section.get("where") or {}, section.get("methods") or {}
        filters: list[Any] = [where, *methods.values()] if isinstance(methods, dict) else [None]
        if "name" not in section or not section.get("runs") or not all(isinstance(it, dict) for it in filters):
            raise UserError(
                f"A section of {source} needs name and runs; `where`, and each of `methods`, maps settings to values."
            )
        place = f"the section '{section['name']}' of {source}"
        sources = _expanded(section["runs"], source.parent, place)
        found = _find(sources, selection, section.get("group", selection.group), section.get("tag", selection.tag))
        check_names([run for _, run in found], [name for wanted in filters for name in wanted])
        found = _filtered(_filtered(found, where, place), selection.where or {}, f"{place} and `where`")
        for method, wanted in methods.items():
            if not any(run.matches(wanted) for _, run in found):
                raise UserError(f"No run of {place} matches {method}. Check its settings.")
        entries += _entries(found, str(section["name"]), methods, selection, ignored)
    return entries


def _expanded(patterns: Any, start: Path, place: str) -> list[str]:
    sources = []
    for pattern in map(str, patterns if isinstance(patterns, list) else [patterns]):
        if wandb_runs.is_address(pattern):
            sources.append(pattern)
            continue
        full = Path(glob.escape(str(start)), Path(pattern).expanduser())
        folders = [it for it in glob.glob(str(full)) if Path(it).is_dir()]
        if not folders:
            raise UserError(f"No folder matches '{pattern}', in {place}. Check the pattern.")
        sources += sorted(folders, key=natural_order)
    return sources


def _find(sources: Sequence[str], selection: Selection, group: Any, tag: Any) -> list[tuple[str | None, Run]]:
    """Each run, after the name of its run set if it came from a W&B report."""
    addresses = [it for it in dict.fromkeys(sources) if wandb_runs.is_address(it)]
    if (group or tag) and not addresses:
        raise UserError("group and tag choose among runs in W&B. Give wandb:ENTITY/PROJECT, or use `where`.")
    folders = [it for it in sources if it not in addresses]
    found: list[tuple[str | None, Run]] = [(None, run) for run in find_runs(folders)]
    for address in addresses:
        found += wandb_runs.fetch(address, group, tag, selection.offline)
    return found


def _filtered(found: list[tuple[Any, Run]], wanted: Mapping[str, Any], place: str) -> list[tuple[Any, Run]]:
    check_names([run for _, run in found], list(wanted))
    kept = [(run_set, run) for run_set, run in found if run.matches(wanted)]
    if not kept:
        raise UserError(f"No run matches the settings of {place}. Check them.")
    return kept


def _entries(
    found: list[tuple[str | None, Run]],
    section: str | None,
    methods: Mapping[str, Any],
    selection: Selection,
    ignored: Sequence[str],
) -> list[Entry]:
    runs = [run for _, run in found]
    check_names(runs, [selection.rows] if selection.rows else [])
    if methods:
        named = [(method, run) for method, wanted in methods.items() for run in runs if run.matches(wanted)]
    else:
        named = _named(found, [*ignored, *ignored_with(selection.rows)])

    entries = []
    for method, run in named:
        value = run.settings.get(selection.rows or "")
        level = "" if value is None else f"{selection.rows}={value}"
        row = " ".join(filter(None, [section or run.task, level]))
        entries.append(Entry(row, method, run, level))
    return entries


def _named(found: list[tuple[str | None, Run]], ignored: Sequence[str]) -> list[tuple[str, Run]]:
    """A run set of a report is a method, unless its runs differ in more than their seed."""
    named: list[tuple[str, Run]] = []
    for run_set in dict.fromkeys(name for name, _ in found):
        runs = [run for name, run in found if name == run_set]
        methods = name_methods(runs, ignored)
        if run_set is not None:
            methods = [run_set if len(set(methods)) == 1 else f"{run_set}: {it}" for it in methods]
        named += zip(methods, runs)
    return named


def renamed(name: str, new_names: Mapping[str, Any]) -> str:
    """Replaces the whole name, or else each word of it that is a task, a learner, `setting=value` or a setting."""
    if name in new_names:
        return str(new_names[name])

    def new_word(match: Any) -> str:
        word = match[0]
        key, equals, value = word.partition("=")
        return str(new_names[word]) if word in new_names else f"{new_names.get(key, key)}{equals}{value}"

    return re.sub(r"\S+", new_word, name)
