"""Reads monitor and progress files: this project's, baselines', stable-baselines', Spinning Up's and rllab's."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage import containers, limits
from baselines_imit.storage.files import FORMULA_STARTS, PathLike, read_text, user_path
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.tables import read_table

# The mean return of an iteration's episodes. Where a log has several, the env's own comes before a learned one.
RETURN_COLUMNS = (
    *("EpTrueRewMean", "EpRewMean", "eprewmean", "rollout/return_history", "mean 100 episode reward"),  # baselines
    *("ep_reward_mean", "ep_rewmean", "rollout/ep_rew_mean"),  # stable-baselines
    *("AverageEpRet", "AverageTestEpRet"),  # Spinning Up
    *("OriginalTaskAverageReturn", "AverageReturn", "Evaluation/AverageReturn"),  # rllab's imitation, rllab, garage
)


class LoadMonitorResultsError(UserError):
    pass


@dataclass
class Log:
    header: dict[str, Any]  # a monitor's t_start and env_id
    columns: dict[str, Any]  # arrays, or lists of text
    torn: bool  # whether an unfinished last line was dropped

    @property
    def is_monitor(self) -> bool:
        return {"r", "l"} <= set(self.columns)

    @property
    def return_column(self) -> str | None:
        return next((name for name in RETURN_COLUMNS if name in self.columns), None)


def progress_file(folder: Path) -> Path | None:
    """The folder's table of metrics, if it has one that is not empty."""
    for name in ("progress.json", "progress.csv"):
        if (folder / name).is_file() and (folder / name).stat().st_size:
            return folder / name
    spinning_up = folder / "progress.txt"  # which is a common name for notes too
    if not spinning_up.is_file():
        return None
    with spinning_up.open("rb") as file:
        return spinning_up if b"\t" in file.readline(2**16).strip() else None


def read_log(path: PathLike) -> Log:
    path = user_path(path)
    with containers.explained(path, "a log"):
        text = read_text(path, "a log", limits.MAX_BYTES)
        if text.lstrip().startswith("{"):
            return _json_lines(text)
        table = read_table(path, may_be_torn=True)
        columns: dict[str, Any] = {}
        for name in table.names:
            try:
                columns[name] = table.numbers(name)
            except Refused:
                if name in ("r", "l", "t"):
                    raise
                columns[name] = table.texts(name)
        try:
            header = json.JSONDecoder().raw_decode(text.lstrip("# \r\n"))[0] if table.comments else {}
        except ValueError:  # a spreadsheet has quoted it
            header = {}
        return Log(header if isinstance(header, dict) else {}, columns, table.torn)


def _json_lines(text: str) -> Log:
    lines = [line for line in text.splitlines() if line.strip()]
    torn = not lines[-1].rstrip().endswith("}")
    rows = [json.loads(line) for line in lines[: len(lines) - torn]]
    header = rows.pop(0) if "t_start" in rows[0] else {}
    names = dict.fromkeys(name for row in rows for name in row)
    return Log(
        header,
        {name: np.array([np.nan if row.get(name) is None else row[name] for row in rows]) for name in names},
        torn,
    )


def read_frame(fname: PathLike) -> Any:
    """A progress file, CSV or JSON lines, as a DataFrame. Text is given as it was logged."""

    def as_logged(cell: Any) -> Any:
        return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell

    columns = read_log(fname).columns
    plain = {as_logged(name): [*map(as_logged, it)] if isinstance(it, list) else it for name, it in columns.items()}
    return _pandas().DataFrame(plain)


def _pandas() -> Any:
    return import_extra("pandas", "pandas", "Reading logs as DataFrames")


def get_monitor_files(dir: PathLike) -> list[str]:
    return sorted(str(path) for path in user_path(dir).iterdir() if path.name.endswith("monitor.csv"))


def load_results(dir: PathLike) -> Any:
    """A DataFrame of the episodes in all the folder's monitor files, in order of time since the earliest start."""
    pandas, folder = _pandas(), user_path(dir)
    paths = [*map(Path, get_monitor_files(folder)), *sorted(folder.glob("*monitor.json"))] if folder.is_dir() else []
    if not paths:
        raise LoadMonitorResultsError(f"There is no monitor file in {dir}. Give a run's folder.")
    logs = [read_log(path) for path in paths]
    first = min((log.header["t_start"] for log in logs if "t_start" in log.header), default=0)
    frames = [
        pandas.DataFrame(
            {**log.columns, "t": log.columns.get("t", np.zeros(0)) + log.header.get("t_start", first) - first}
        )
        for log in logs
    ]
    frame = pandas.concat(frames).sort_values("t", kind="mergesort").reset_index().astype({"l": int})
    frame.attrs["headers"] = [log.header for log in logs]
    return frame
