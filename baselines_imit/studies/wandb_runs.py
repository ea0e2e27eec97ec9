"""Chooses runs in Weights & Biases, and keeps a local copy of each: its settings, metrics and final evaluation."""

from __future__ import annotations

import contextlib
import csv
import hashlib
import io
import json
import os
import re
import urllib.parse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

from baselines_imit.runs.report import write_json
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.imports import import_extra
from baselines_imit.runtime.settings import Settings, setting, to_json
from baselines_imit.storage.files import atomic_write, spreadsheet_cell, user_path
from baselines_imit.storage.trackers import ABOUT_THE_RUN, EVALUATION
from baselines_imit.studies.runs import Run, TrackedRun

__all__ = ["WandbOptions", "fetch", "is_address"]

FORMAT, VERSION = "baselines_imit.wandb", 1
MAX_ROWS = 10_000  # of a run's history; W&B samples a longer one
_ADDRESS = re.compile(
    r"(?:wandb:|https?://[^/]+/)([^/?#]+)/([^/?#]+)(?:/reports/([^/?#]+)|/workspace|/table)?/?(\?.*)?"
)
_OTHER_SPELLINGS = {"env": ("env_id", "env_name"), "alg": ("algo", "exp_name")}  # as CleanRL and the SB3 zoo have them


@dataclass
class WandbOptions(Settings):
    group: str | None = setting(None, "Of the runs in W&B, only those in one of these groups, with commas.")
    tag: str | None = setting(None, "Of the runs in W&B, only those that have all of these tags, with commas.")
    offline: bool = setting(False, "Use the local copies of the runs in W&B, and ask the server nothing.")


class _RunSet(NamedTuple):
    name: str | None  # None for a whole project
    project: str  # 'entity/project'
    filters: list[dict[str, Any]]  # in MongoDB's form; a run must pass all


def is_address(source: str) -> bool:
    return source.startswith(("wandb:", "https://", "http://"))


def fetch(address: str, group: Any = None, tag: Any = None, offline: bool = False) -> list[tuple[str | None, Run]]:
    """The runs of a project or a report, each after the name of its run set.

    The server is the one that the W&B client is set up for, whatever host a pasted link names.
    """
    match = _ADDRESS.fullmatch(address)
    if match is None:
        raise UserError(f"Cannot use '{address}'. Give wandb:ENTITY/PROJECT, or the link of a W&B project or report.")
    project, report = f"{match[1]}/{match[2]}", match[3] and urllib.parse.unquote(match[3])
    filters: list[dict[str, Any]] = [{"tags": {"$in": [name]}} for name in _listed(tag)]
    filters += [{"group": {"$in": _listed(group)}}] if group else []
    listing = _cache() / f"choice-{_digest([project, report, filters])}.json"
    if not offline:
        chosen = _download(project, report, filters)
        write_json(listing, {"format": FORMAT, "version": VERSION, "runs": chosen})

    saved = _read(listing)
    copies = [
        (run_set, _cache() / name, _read(_cache() / name / "run.json")) for run_set, name in saved.get("runs", [])
    ]
    if not saved or not all(config for _, _, config in copies):
        raise UserError(f"There is no local copy of this choice of runs from {address}. Leave offline out once.")
    if not copies:
        raise UserError(f"No run of {address} was chosen. Check the group, the tags and the report's filters.")
    return [(run_set, TrackedRun(folder, config)) for run_set, folder, config in copies]


def _listed(names: Any) -> list[str]:
    words = names if isinstance(names, list) else str(names or "").split(",")
    return [str(word).strip() for word in words if str(word).strip()]


def _cache() -> Path:
    home = user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return home / "baselines_imit" / "wandb" / _digest(os.environ.get("WANDB_BASE_URL"))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _read(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, damaged or of another version, all of which a new download mends."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(path.read_text(encoding="utf-8"))
        if (saved["format"], saved["version"]) == (FORMAT, VERSION):
            return saved
    return {}


def _download(project: str, report: str | None, filters: list[dict[str, Any]]) -> list[tuple[str | None, str]]:
    """Brings the copies up to date, and returns the run set and the folder's name of each."""
    wandb = import_extra("wandb", "wandb", "Choosing runs from W&B")
    chosen = []
    try:
        api = wandb.Api()
        run_sets = [_RunSet(None, project, [])] if report is None else _run_sets_of(api, project, report)
        for run_set in run_sets:
            conditions = [*run_set.filters, *filters]
            for run in api.runs(run_set.project, {"$and": conditions} if conditions else None, lazy=False):
                chosen.append((run_set.name, _copy(run, run_set.project)))
    except UserError:
        raise
    except (wandb.Error, ValueError, ConnectionError, TimeoutError) as error:
        reason = str(error).strip().rstrip(".")
        raise UserError(
            f"Cannot read {project} from W&B: {reason}. Check the name and `wandb login`; --offline uses local copies."
        ) from None
    return list(dict.fromkeys(chosen))


def _copy(run: Any, project: str) -> str:
    """The history is fetched only if the run has changed."""
    address = f"wandb:{project}/{run.id}"
    folder = _cache() / f"run-{_digest(address)}"
    stamp = [run.state, run.heartbeat_at, run.history_line_count]
    if _read(folder / "run.json").get("stamp") != stamp or not (folder / "progress.csv").exists():
        _write_history(folder / "progress.csv", run.history(samples=MAX_ROWS, pandas=False))

    settings = {name: to_json(value) for name, value in run.config.items() if name != ABOUT_THE_RUN}
    for name, spellings in _OTHER_SPELLINGS.items():
        others = [settings.pop(spelling) for spelling in spellings if spelling in settings and name not in settings]
        settings.setdefault(name, next(iter(others), None))
    settings["alg"] = settings["alg"] or run.group or project
    about = run.config.get(ABOUT_THE_RUN) or {}
    config = {key: about[key] for key in ("command", "ranks", "demonstrations") if key in about}
    config.update(settings=settings, evaluation=run.summary_metrics.get(EVALUATION))
    config.update(format=FORMAT, version=VERSION, address=address, state=run.state, stamp=stamp)
    write_json(folder / "run.json", config)
    return folder.name


def _write_history(path: Path, rows: list[dict[str, Any]]) -> None:
    """As a progress.csv of the numbers in the history. W&B gives NaN as text, which becomes an empty cell."""
    rows = sorted(rows, key=lambda row: row.get("_step", 0))
    numbers = [{name: it for name, it in row.items() if isinstance(it, (int, float))} for row in rows]
    names = list(dict.fromkeys(name for row in rows for name, it in row.items() if not isinstance(it, (dict, list))))
    text = io.StringIO()
    if names:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(spreadsheet_cell, names))
        writer.writerows([row.get(name, "nan") for name in names] for row in numbers)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def _run_sets_of(api: Any, project: str, wanted: str) -> list[_RunSet]:
    """`wanted` is the report's title, or the end of its link: Title--ID."""
    reports = list(api.reports(project))
    wanted_id = wanted.rpartition("--")[2].rstrip("=")
    found = [it for it in reports if it.id.rstrip("=") == wanted_id]
    found = found or [it for it in reports if it.display_name == wanted]
    if len(found) != 1:
        hint = did_you_mean(wanted, [str(it.display_name) for it in reports]) if not found else ""
        raise UserError(f"{project} has {len(found)} reports called '{wanted}'.{hint} Give the report's link.")

    run_sets = []
    for spec in _run_set_specs(found[0].spec):
        if spec.get("enabled", True):
            own = spec.get("project") or {}
            own_project = f"{own['entityName']}/{own['name']}" if own.get("entityName") and own.get("name") else project
            name = str(spec.get("name") or "Run set")
            try:
                run_sets.append(_RunSet(name, own_project, _filters_of(spec, found[0].query_generator)))
            except (LookupError, TypeError, ValueError) as error:
                raise UserError(
                    f"The run set '{name}' chooses runs in a way that is not understood ({error}). "
                    "Tag its runs, and give the project with --tag."
                ) from None
    if not run_sets:
        raise UserError(f"The report '{wanted}' has no run set that is switched on.")
    return run_sets


def _run_set_specs(node: Any) -> Iterator[dict[str, Any]]:
    """The run sets of all panel grids, which may lie within collapsed headings."""
    if isinstance(node, dict):
        yield from node.get("runSets") or []
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _run_set_specs(child)


def _filters_of(spec: Mapping[str, Any], generator: Any) -> list[dict[str, Any]]:
    """What the report shows of a run set: the runs that pass its filters and its search, and are not hidden."""
    filters = [_condition(spec.get("filters") or {"filters": []}, generator)]
    search = (spec.get("search") or {}).get("query")
    if search:
        filters.append({"displayName": {"$regex": search}})
    selections = spec.get("selections") or {}
    toggled = selections.get("tree") or []
    if not all(isinstance(it, str) for it in toggled) or (toggled and spec.get("grouping")):
        raise ValueError("some of its groups are hidden")
    shows_only_those = selections.get("root", 1) == 0
    if toggled or shows_only_those:
        filters.append({"name": {"$in" if shows_only_those else "$nin": toggled}})
    return [it for it in filters if it]


def _condition(node: Mapping[str, Any], generator: Any) -> dict[str, Any] | None:
    """A tree of filters in MongoDB's form, without those that are switched off. None lets every run pass."""
    if "filters" not in node:
        return generator.filter_to_mongo(node)
    if any(str(child.get("connector", "AND")).upper() != "AND" for child in node["filters"][1:]):
        raise ValueError("its filters are joined by OR")
    children = [_condition(child, generator) for child in node["filters"] if not node.get("disabled")]
    kept = [child for child in children if child]
    return {{"AND": "$and", "OR": "$or"}[node.get("op", "AND")]: kept} if kept else None
