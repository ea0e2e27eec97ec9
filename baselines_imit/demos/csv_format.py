"""Demonstrations as CSV: a row for each step, and either a column that names the episode or a file for each."""

from __future__ import annotations

import fnmatch
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_imit.demos.layouts import Episode
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.tables import Table, read_table

_USUAL = {
    "obs_columns": r"(obs|observation|state)s?[\W_]*\d*",
    "action_columns": r"(act|action)s?[\W_]*\d*",
    "reward_column": r"rew(ard)?s?",
    "episode_column": r"(episode|ep|traj|trajectory)([\W_]?id)?",
}


@dataclass
class Columns(Settings):
    obs_columns: str | None = setting(
        None, "In a CSV file: names, patterns such as 'q*', or ranges such as 'x:z', with commas. None: obs0, obs1, ..."
    )
    action_columns: str | None = setting(None, "The same for the actions. None: act0, act1, ... or action, if any.")
    reward_column: str | None = setting(None, "None: 'reward', if there is one.")
    episode_column: str | None = setting(
        None, "A new value starts a new episode. None: 'episode', or else each file is one."
    )


def _select(table: Table, columns: Columns, flag: str, path: Path) -> list[str]:
    given, names = getattr(columns, flag), table.names
    if given is None:
        found = [name for name in names if re.fullmatch(_USUAL[flag], name, re.IGNORECASE)]
        if not found and flag == "obs_columns":
            raise UserError(
                f"Say which columns of {path} to read with --{flag}. It has: {', '.join(names[:40])[:400]}."
            )
        return sorted(found, key=lambda name: int(re.sub(r"\D", "", name) or 0))
    by_lower_case, chosen = {name.lower(): name for name in names}, []
    for word in (word.strip() for word in given.split(",")):
        ends = [word] if word in names else [by_lower_case.get(end.strip().lower(), "") for end in word.split(":")]
        found = names[names.index(ends[0]) : names.index(ends[-1]) + 1] if all(ends) else fnmatch.filter(names, word)
        if not found:
            raise UserError(f"{path} has no column '{word}'.{did_you_mean(word, names)} Check --{flag}.")
        chosen += found
    return chosen


def read(path: Path, columns: Columns) -> list[Episode]:
    table = read_table(path)
    if not table.rows:
        raise Refused("it is text with no rows of numbers")
    chosen = {flag: _select(table, columns, flag, path) for flag in _USUAL}
    arrays = {}
    for name, flag in (("obs", "obs_columns"), ("acts", "action_columns"), ("rews", "reward_column")):
        if chosen[flag]:
            arrays[name] = np.column_stack([table.numbers(column) for column in chosen[flag]])
    labels = table.texts(chosen["episode_column"][0]) if chosen["episode_column"] else [""] * len(table.rows)
    cuts = [row for row in range(1, len(labels)) if labels[row] not in ("", labels[row - 1])]
    starts = [labels[row] for row in (0, *cuts)]
    if len(set(starts)) < len(starts):
        raise Refused("the rows of its episodes are mixed; sort them by episode")

    episodes: list[Episode] = []
    for start, end in zip([0, *cuts], [*cuts, len(labels)]):
        others = [array[end - 1] for name, array in arrays.items() if name != "obs"]
        steps = (
            end - start - bool(np.isnan(others[0]).all() if others else 1)
        )  # a last row may hold only the observation
        episode = {name: array[start : end if name == "obs" else start + steps] for name, array in arrays.items()}
        for name, array in episode.items():
            bad = np.flatnonzero(~np.isfinite(array).all(1))
            if len(bad):
                raise Refused(
                    f"line {table.lines[start + bad[0]]}, in episode {len(episodes)}, has a gap or NaN in {name}"
                )
        episodes.append(episode)
    return episodes
