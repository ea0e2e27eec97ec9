"""Demonstrations as CSV: a row for each step, and columns that say where episodes end, or a file for each."""

from __future__ import annotations

import re

import numpy as np

from baselines_imit.demos.columns import COLUMN_FLAGS, Columns, Reading
from baselines_imit.demos.episodes import MARKS, label_cuts, restarts
from baselines_imit.demos.layouts import Runs
from baselines_imit.demos.names import EARLIER, Steps, role_of, select
from baselines_imit.demos.obs_parts import ObsParts
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.tables import Table

__all__ = ["Columns", "read_part", "read_steps"]

_UNIT = re.compile(r"\s*[(\[][^\d)\]][^)\]]*[)\]]$|\s*[(\[]1/\w+[)\]]$")
_NUMBERED = re.compile(r"(.*?)[\W_]*(\d*)[\W_]*")
_VECTORS = ("obs", "acts", "next_obs")
_LABELS = re.compile(r"(episode|ep|traj|trajectory)([\W_]?(id|idx|index|no|num|number))?", re.IGNORECASE)
_TIMES = re.compile(r"t|step|time_?step|time|frame", re.IGNORECASE)
_ENVS = re.compile(r"env[\W_]?(id|idx|index)?", re.IGNORECASE)


def _understood(name: str) -> tuple[str | None, str, str]:
    """The role of a column such as 'obs_2 (rad)', the word that says so, and what follows that word."""
    name = _UNIT.sub("", name)
    if _LABELS.fullmatch(name):
        return "labels", name, ""
    later = re.fullmatch(r"(.+?)(?:[\W_]+next|')", name, re.IGNORECASE)
    name = f"next_{later[1]}" if later else name
    word, number = _NUMBERED.fullmatch(name).groups()  # type: ignore[union-attr]
    if role_of(word) in _VECTORS or (role_of(word) and not number):
        return role_of(word), word.lower(), number
    pieces = re.split(r"([\W_]+)", name)
    for count in (3, 1):  # two words, such as next_obs, or one
        word = "".join(pieces[:count])
        if len(word) > 2 and role_of(word) in _VECTORS:
            return role_of(word), word.lower(), "".join(pieces[count + 1 :])
    return None, "", ""


def _usual_columns(names: list[str], role: str) -> list[str]:
    found = {name: (word, rest) for name in names for its, word, rest in [_understood(name)] if its == role}
    if not found:
        return []
    # Of obs0 and state0, or of action and a, only the first is read.
    best = min((word for word, _ in found.values()), key=lambda word: (len(word) < 2, "state" in word))
    rests = {name: rest for name, (word, rest) in found.items() if word == best}
    numbered = [name for name, rest in rests.items() if rest.isdigit() or not rest]
    if role not in _VECTORS:
        return numbered[:1]
    if role == "acts" and numbered:  # and not action_prob
        rests = {name: rests[name] for name in numbered}
    return sorted(rests, key=lambda name: int(rests[name] or 0)) if len(numbered) == len(rests) else list(rests)


def _chosen_columns(table: Table, columns: Columns) -> dict[str, list[str]]:
    given = {role: flag for role, flag in COLUMN_FLAGS.items() if getattr(columns, flag)}
    chosen = {role: select(table.names, getattr(columns, flag), flag) for role, flag in given.items()}
    free = [name for name in table.names if not any(name in names for names in chosen.values())]
    for role in (*_VECTORS, "rews", *MARKS, "continues", "starts", "labels"):
        if role not in chosen:
            chosen[role] = _usual_columns(free, role)
    earlier = [name for name in free if re.sub(r"\W", "_", _understood(name)[1]) in EARLIER]
    if earlier and not chosen["next_obs"] and "obs" not in given:
        later = _usual_columns([name for name in free if name not in earlier], "obs")
        chosen.update(obs=_usual_columns(earlier, "obs"), next_obs=later)
    if not chosen["obs"]:
        raise Refused(f"say which columns to read with --obs_columns. It has: {', '.join(table.names[:40])[:400]}")
    if not columns.next_obs_columns and columns.obs_columns:
        later = [f"next_{name}" for name in chosen["obs"]]
        chosen["next_obs"] = later if set(later) <= set(free) else []
    # A single letter, such as d or r, is as likely a distance or a radius, unless s and a are used too.
    is_terse = len(_understood(chosen["obs"][0])[1]) == 1 and "obs" not in given
    vague = [role for role, names in chosen.items() if role not in given and names and len(names[0]) == 1]
    return {role: names for role, names in chosen.items() if names and (is_terse or role not in vague)}


def _parts(names: list[str], widths: list[int]) -> ObsParts | None:
    """Columns such as goal_0, goal_1 and obs.position_0 name the parts of a Dict observation."""
    sizes: dict[str, int] = {}
    for name, width in zip(names, widths):
        role, _, rest = _understood(name)
        part = _NUMBERED.fullmatch(rest if role else _UNIT.sub("", name))[1].replace(".", "/")  # type: ignore[index]
        if not part or (part in sizes and part != list(sizes)[-1]):
            return None
        sizes[part] = sizes.get(part, 0) + width
    return ObsParts(tuple(sizes), tuple(sizes.values()), is_ordered=True)


def read_steps(table: Table, reading: Reading) -> Runs:
    if len(table) == 0:
        raise Refused("it is text with no rows of numbers")
    reading.is_format("csv")
    chosen = _chosen_columns(table, reading.columns)
    labels = chosen.pop("labels", None)
    steps: Steps = {}
    for role, names in chosen.items():
        columns = [table.vectors(name) for name in names]
        steps[role] = np.hstack(columns) if role in _VECTORS or len(columns) > 1 else columns[0]
        if role == "obs":
            parts = _parts(names, [column.shape[1] for column in columns])
    for role in (*MARKS, "continues", "starts"):
        if role in steps and not np.isin(np.nan_to_num(steps[role]), (0, 1)).all():
            raise Refused(f"its column {chosen[role][0]} must be 0 or 1, or true or false; check --done_column")
    used = [name for names in chosen.values() for name in names] + (labels or [])
    unused = [name for name in table.names if name and name not in used]
    envs = [name for name in unused if _ENVS.fullmatch(name)][:1]
    times = [name for name in unused if _TIMES.fullmatch(name) and table.is_numeric(name)][:1]
    unused = [name for name in unused if name not in envs + times]
    for role, names in {**chosen, "labels": labels or times}.items():
        if names:
            reading.chose(f"{role}: {', '.join(names if len(names) < 7 else [*names[:2], '...', names[-1]])}.")
    if unused:
        reading.note(f"These columns are not read: {', '.join(unused[:20])[:300]}.")

    steps["lines"] = table.lines
    if labels:
        steps["labels"] = table.labels(labels[0])
    elif times:
        steps["times"] = table.numbers(times[0])
    env_of_row = table.labels(envs[0]) if envs else np.zeros(1, int)
    streams = [steps]
    if env_of_row.any():
        reading.chose(f"The column {envs[0]} tells the envs apart.")
        streams = [{role: rows[env_of_row == env] for role, rows in steps.items()} for env in np.unique(env_of_row)]
    return [({**run, "parts": parts}, extent) for stream in streams for run, extent in _runs(stream)]


def _runs(steps: Steps) -> Runs:
    """One stream, or an item for each episode if an episode's last row holds only an observation."""
    lines, times = steps.pop("lines"), steps.pop("times", None)
    ended = np.zeros(len(lines), bool)
    for role in MARKS:
        ended |= steps.get(role, np.zeros((1, 1)))[:, 0] == 1
    starts = np.zeros(len(lines), bool) if times is None else restarts(times)
    if starts.any() and starts[1:][ended[:-1]].all():
        steps["labels"] = np.cumsum(starts)
    cuts = label_cuts(steps["labels"]) if "labels" in steps else np.zeros(0, int)

    is_last = np.isin(np.arange(len(lines)), [*(cuts - 1), len(lines) - 1]) | np.append(False, ended[:-1])
    first_other = next((steps[role] for role in ("acts", "rews") if role in steps), None)
    is_final = np.zeros(len(lines), bool) if first_other is None else is_last & np.isnan(first_other).all(1)
    for role in (*MARKS, "starts"):
        if role in steps:
            steps[role] = np.nan_to_num(steps[role])
    for role in sorted({"obs", "acts", "rews"} & set(steps)):
        is_needed = (role == "obs") | ~is_final
        bad = np.flatnonzero(is_needed & ~np.isfinite(steps[role]).all(1))
        if len(bad):
            episode = np.searchsorted(cuts, bad[0], "right") if "labels" in steps else ended[: bad[0]].sum()
            raise Refused(f"line {lines[bad[0]]}, in episode {episode}, has a gap or NaN in {role}")
    if not is_final.any():
        return [(steps, "stream")]

    bounds = np.union1d([0, *cuts, len(lines)], np.flatnonzero(is_final) + 1)
    runs = []
    for start, end in zip(bounds, bounds[1:]):
        run = {role: rows[start : end - is_final[end - 1]] for role, rows in steps.items() if role != "labels"}
        runs.append(({**run, "obs": steps["obs"][start:end]}, "episode" if "labels" in steps else "item"))
    return runs


def read_part(table: Table, role: str, reading: Reading) -> Steps:
    """From a file that holds one part of each step, such as actions.csv, and perhaps the episodes' labels."""
    flag = COLUMN_FLAGS.get(role, "")
    labels = [name for name in table.names if name == reading.columns.episode_column or _LABELS.fullmatch(name)]
    # pandas writes its index as a first column with no name.
    names = [name for name in table.names if name and name not in labels and not _TIMES.fullmatch(name)]
    if getattr(reading.columns, flag, None):
        names = select(table.names, getattr(reading.columns, flag), flag)
    if len(table) == 0 or not names:
        raise Refused("it is text with no rows of numbers")
    reading.is_format("csv")
    values = np.hstack([table.vectors(name) for name in names])
    part = {role: values[:, 0] if role not in _VECTORS and values.shape[1] == 1 else values}
    return {**part, "labels": table.labels(labels[0])} if labels else part
