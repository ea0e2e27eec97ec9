"""Finds the steps in a tree of dicts, lists and arrays, however it lays them out.

It may be a list of episodes or of steps, arrays with a row for each episode or for each step, or a buffer or a dict
that wraps one of those. Each episode or step has named parts or is a tuple.
"""

from __future__ import annotations

import fnmatch
import itertools
import numbers
import re
from typing import Any, List, Mapping, Sequence, Tuple

import numpy as np

from baselines_imit.demos import buffers
from baselines_imit.demos.columns import COLUMN_FLAGS, Columns, Reading
from baselines_imit.demos.names import Steps, fields_of, has_observations, named, role_of, select
from baselines_imit.demos.tuples import named_by_order
from baselines_imit.demos.values import as_array, as_rows, is_sequence, shape_of, take
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.recognition import describe
from baselines_imit.storage.unpickle import Record

__all__ = ["Runs", "as_items", "find_steps", "from_arrays"]

# Runs of steps, each with its extent as `episodes.cut` takes it.
Runs = List[Tuple[Steps, str]]

_LONGEST_TUPLE = 8
_SAMPLE = 50  # how many items are looked at to tell a layout
_LONG_SAMPLE = 2000


def find_steps(tree: Any, reading: Reading, name: str = "") -> Runs:
    """`name` is the file's, which may say what a bare array holds."""
    if isinstance(tree, Record) and tree.name.startswith("pandas."):
        raise Refused("it is a pickled object of pandas; save it with to_csv or to_parquet")
    if has_observations(tree, reading.columns):
        return from_arrays(named(tree, reading), reading, fields_of(tree) or {})
    if fields_of(tree) is not None:
        return _from_wrapper(tree, reading)
    items = _items_of(tree)
    if items is None and not shape_of(tree):
        raise Refused(f"it holds {describe(tree)} where episodes should be")
    if items is None:
        return _from_bare_array(tree, reading, name)
    if not items:
        return []
    if _are_records(items, reading.columns):
        return _from_records(items, reading)
    if all(_are_records(_items_of(item), reading.columns) for item in items[:_SAMPLE] if _items_of(item) != []):
        return _from_lists(items, reading)
    if _is_tuple_of_columns(tree, reading.columns):
        return _from_columns(items, reading)
    if fields_of(items[0]) is not None:
        return [run for item in items for run in as_items(find_steps(item, reading))]
    if not shape_of(items[0]):
        raise Refused(f"it holds {describe(items[0])} where episodes should be")
    return _from_bare_array(items, reading, name)


def _items_of(node: Any) -> list[Any] | None:
    """The elements of a list, a tuple, or a record of a subclass of either."""
    if isinstance(node, Record) and not node.fields and (node.items or len(node.args or ()) > 1):
        return list(node.items or node.args)
    return list(node) if is_sequence(node) else None


def as_items(runs: Runs) -> Runs:
    return [(steps, "item" if extent == "stream" else extent) for steps, extent in runs]


def _are_records(items: list[Any] | None, columns: Columns) -> bool:
    return bool(items) and all(_is_record(item, columns) for item in (items or [])[:_SAMPLE])


def _is_record(node: Any, columns: Columns) -> bool:
    """Whether it holds the parts of one step or one episode, and is neither an array nor a list of records."""
    if fields_of(node) is not None:
        return has_observations(node, columns)
    parts = _items_of(node)
    if parts is None or not 2 <= len(parts) <= _LONGEST_TUPLE or _are_records(parts, columns):
        return False
    shapes = [shape_of(part) for part in parts]
    if isinstance(node, Record) or any(isinstance(part, Mapping) for part in parts):
        return True
    if not any(shapes):  # Discrete observations
        is_tuple = isinstance(node, tuple) or isinstance(parts[-1], (bool, np.bool_))
        return is_tuple and isinstance(parts[0], numbers.Integral) and len(parts) > 2
    if isinstance(node, tuple):
        return True
    if len({shape[1:] for shape in shapes}) == 1 and len(shapes[0]) > 1:  # such as the observations of each episode
        return False
    return len(set(shapes)) > 1 or (len(parts) == 2 and isinstance(parts[0], np.ndarray))


def _is_tuple_of_columns(node: Any, columns: Columns) -> bool:
    """Whether it is (observations, actions, ...) itself."""
    shapes = [shape_of(part) for part in _items_of(node) or []]
    lengths = [shape[0] for shape in shapes if shape]
    if not 2 <= len(shapes) <= _LONGEST_TUPLE or not shapes[0] or columns.obs_columns:
        return False
    are_alike = len({shape[1:] for shape in shapes}) == 1 and not isinstance(node, tuple) and len(shapes) > 2
    return bool(columns.tuple_order) or (not are_alike and len(lengths) > 1 and max(lengths) - min(lengths) <= 1)


def _are_steps(rows: Sequence[Steps], reading: Reading) -> bool:
    """Whether each of these rows is one step, and not an episode or a step of several envs."""
    if reading.columns.leading_axes:
        return reading.columns.leading_axes == "steps"
    obs, acts, rews = ([shape_of(row[role]) for row in rows if role in row] for role in ("obs", "acts", "rews"))
    if not all(obs) or not all(acts):
        return True
    if len({shape[0] for shape in obs}) > 1:
        return False
    length, has_rows = obs[0][0], len(obs[0]) > 1
    if length == 1 and isinstance(rows[0]["obs"], list) and isinstance(rows[0]["obs"][0], np.ndarray):
        return False  # episodes of one step; a spare axis would be the array's own
    has_matching_actions = bool(acts) and has_rows and length > 1 and length - acts[0][0] in (0, 1)
    if rews and not rews[0]:  # one number is a step's reward, unless it is the return of a long episode
        return not (has_matching_actions and length >= 10)
    if rews:
        has_matching_rewards = length > 2 and length - rews[0][0] in (0, 1)
        return length == 1 or not (has_matching_rewards or (has_rows and (length == 2 or rews[0][0] > 1)))
    if acts:
        return not has_matching_actions
    is_picture = len(obs[0]) == 3 and getattr(rows[0]["obs"], "dtype", None) == np.uint8
    return is_picture or not has_rows or length == 1


def _roughly_named(parts: Sequence[Any]) -> Steps:
    """Enough of a tuple to tell whether it is a step: the part with the fewest numbers stands for the reward."""
    others = [part for part in parts[1:] if part is not None and not isinstance(part, Mapping)]
    smallest = min(others, key=lambda part: len(shape_of(part)), default=parts[0])
    return {"obs": parts[0], "acts": others[0] if others else parts[0], **({"rews": smallest} if others[1:] else {})}


def _from_records(records: list[Any], reading: Reading, extent: str = "stream") -> Runs:
    """Each record is a step, an episode, or a step of several envs."""
    is_named = fields_of(records[0]) is not None
    if not is_named:
        records = [_items_of(record) or [] for record in records]
    scratch = Reading(reading.columns)
    sample = [named(record, scratch) if is_named else _roughly_named(record) for record in records[:_SAMPLE]]
    if _are_steps(sample, reading):
        reading.is_format("list")
        reading.chose("It is a list of steps.")
        return [(_stacked([records], reading)[0], extent)]
    rows = [named(record, reading) for record in records] if is_named else named_by_order(records, reading)
    if buffers.first_axis_is_time(rows[:_LONG_SAMPLE], reading):
        stacked = {role: [row[role] for row in rows] for role in rows[0]}
        return [(steps, "stream") for steps in buffers.by_env(stacked, reading)]
    reading.chose("It is a list of episodes.")
    return [(row, "item") for row in rows]


def _from_lists(lists: list[Any], reading: Reading) -> Runs:
    """A list of steps for each episode, or of episodes for each batch."""
    groups = [records for records in map(_items_of, lists) if records]
    if not groups:
        return []
    scratch = Reading(reading.columns)
    is_named = fields_of(groups[0][0]) is not None
    sample = [named(it, scratch) if is_named else _roughly_named(_items_of(it) or []) for it in groups[0][:_SAMPLE]]
    if not _are_steps(sample, reading):
        return _from_records(list(itertools.chain(*groups)), reading)
    reading.is_format("list")
    reading.chose("It is a list of episodes, each a list of steps.")
    return [(steps, "item") for steps in _stacked(groups, reading)]


def _stacked(groups: list[list[Any]], reading: Reading) -> list[Steps]:
    """The columns of each list of steps."""
    if fields_of(groups[0][0]) is None:
        tuples = [[_items_of(step) or [] for step in steps] for steps in groups]
        if len({len(step) for steps in tuples for step in steps}) > 1:
            raise Refused("its steps differ in their number of parts")
        return named_by_order([[list(column) for column in zip(*steps)] for steps in tuples], reading)
    stacked = []
    for steps in groups:
        rows = [fields_of(step) or {} for step in steps]
        stacked.append(named({key: [row.get(key) for row in rows] for key in rows[0]}, reading))
    return stacked


def _from_columns(columns: list[Any], reading: Reading) -> Runs:
    """(observations, actions, ...), each with a row for each step or for each episode."""
    arrays = [column for column in columns if shape_of(column)]
    count = min(shape_of(column)[0] for column in arrays)
    sample = [_roughly_named([take(column, row) for column in arrays]) for row in range(min(count, _SAMPLE))]
    if not sample or _are_steps(sample, reading):
        reading.chose("It is a tuple of arrays with a row for each step.")
        return [(named_by_order([columns], reading)[0], "stream")]
    return _from_records([tuple(take(column, row) for column in arrays) for row in range(count)], reading)


def from_arrays(steps: Steps, reading: Reading, fields: Mapping[Any, Any]) -> Runs:
    """Named arrays with a row for each step, for each episode, or for each step of several envs."""
    if not shape_of(steps["obs"]):
        as_array(steps["obs"] if isinstance(steps["obs"], Record) else [0], "obs")
        raise Refused("its observations are not an array")
    steps = buffers.steps_in_use(fields, steps, reading)
    count = (shape_of(steps.get("acts")) or shape_of(steps["obs"]))[0]
    if count == 0:
        return []
    if "n_envs" in fields and shape_of(steps["obs"])[1:2] == (fields["n_envs"],):
        return [(stream, "stream") for stream in buffers.by_env(steps, reading)]
    of_rows = {role: value for role, value in steps.items() if shape_of(value)[:1] in ((count,), (count + 1,))}

    def rows(limit: int) -> list[Steps]:
        return [take(of_rows, row) for row in range(min(count, limit))]

    is_flat = "obs" not in of_rows or "indices" in steps or len(shape_of(steps.get("starts"))) == 1
    has_totals = "starts" not in steps and {"lengths", "returns"} & set(of_rows) and len(shape_of(steps["obs"])) > 2
    if is_flat or len(shape_of(steps["obs"])) < 2 or (not has_totals and _are_steps(rows(_SAMPLE), reading)):
        reading.chose("The arrays have a row for each step.")
        return [(steps, "stream")]
    if shape_of(steps["obs"])[0] == count + 1 or buffers.first_axis_is_time(rows(_LONG_SAMPLE), reading):
        return [(stream, "stream") for stream in buffers.by_env(steps, reading)]
    for role in ("acts", "rews", "next_obs", "lengths", "returns"):
        if shape_of(steps.get(role)) and role not in of_rows:
            raise Refused(f"it has {count} episodes but {shape_of(steps[role])[0]} rows of {role}")
    if count > 10 * shape_of(steps["obs"])[1] and not has_totals and not reading.columns.leading_axes:
        reading.note("It is read as many short episodes. If it is from several envs, give --leading_axes=steps,envs.")
    reading.chose("The arrays have a row for each episode: --leading_axes=episodes,steps.")
    return [(row, "episode" if "lengths" in row else "item") for row in rows(count)]


def _from_wrapper(node: Any, reading: Reading) -> Runs:
    """A dict or an object with no observations of its own: numbered episodes, or one entry that has the data."""
    fields = fields_of(node) or {}
    if fields and list(fields) == [f"arr_{number}" for number in range(len(fields))]:  # numpy.savez's unnamed arrays
        values = tuple(fields.values())
        return find_steps(values if len(values) > 1 else values[0], reading)
    episodes = _numbered(fields)
    if episodes:
        reading.chose(f"The entries {episodes[0]} to {episodes[-1]} are read in the order of their numbers.")
        return [run for key in episodes for run in _as_episode(fields[key], key, reading)]
    pattern = reading.columns.data_key
    keys = [key for key in fields if _may_hold_steps(fields[key], reading.columns)]
    chosen = [key for key in keys if pattern and fnmatch.fnmatch(str(key), pattern)]
    if not chosen and len(keys) > 1:
        names = ", ".join(str(key)[:30] for key in keys[:8])
        raise Refused(f"it holds several data sets ({names}). Choose one with --data_key, or all with --data_key='*'")
    if not keys:
        named(node, reading)  # which says what is missing
    runs = []
    for key in chosen or keys:
        reading.chose(f"The data is in the entry {key}.")
        value = fields[key]
        if is_sequence(value):
            order = buffers.in_order(fields, value, reading)
            value = [it for it in (value if order is None else [value[row] for row in order]) if it is not None]
        elif has_observations(value, reading.columns):
            runs += from_arrays(named(value, reading), reading, fields)
            continue
        runs += find_steps(value, reading)
    return runs


def _numbered(fields: Mapping[Any, Any]) -> list[Any]:
    """The keys such as demo_0, demo_1, ... in the order of their numbers, if they hold more than arrays."""
    matches = {key: re.fullmatch(r"(\D*)(\d+)", str(key)) for key in fields}
    numbered = {key: (match[1], int(match[2])) for key, match in matches.items() if match}
    if len({prefix for prefix, _ in numbered.values()}) != 1:
        return []
    keys = sorted(numbered, key=numbered.__getitem__)
    first = fields[keys[0]]
    return keys if fields_of(first) is not None or is_sequence(first) else []


def _as_episode(node: Any, key: Any, reading: Reading) -> Runs:
    if str(key).startswith("demo_") and "num_samples" in getattr(node, "attributes", ()):
        reading.is_format("robomimic")
        if "states" in node and "obs" not in node and not reading.columns.obs_columns:
            raise Refused(
                "it has the simulator's states but no observations. Add those with robomimic's "
                "dataset_states_to_obs.py, or give --obs_columns=states"
            )
    if not has_observations(node, reading.columns):
        return as_items(find_steps(node, reading))
    is_episode = re.match(r"demo|ep|traj", str(key))  # and not a worker's or a batch's steps
    return [(named(node, reading), "episode" if is_episode else "item")]


def _may_hold_steps(value: Any, columns: Columns) -> bool:
    if fields_of(value) is not None:
        return has_observations(value, columns) or bool(_numbered(fields_of(value) or {}))
    items = [item for item in (_items_of(value) or [])[:1] if item is not None]
    return _are_records(items, columns) or any(_are_records(_items_of(item), columns) for item in items)


def _from_bare_array(rows: Any, reading: Reading, name: str) -> Runs:
    """[steps, columns] or [episodes, steps, columns], whose columns are named 0, 1, ..."""
    columns, shape = reading.columns, shape_of(rows)
    if not columns.obs_columns:
        if any(role_of(word) == "obs" for word in re.findall(r"[a-z]{3,}", name.lower())) and "act" not in name.lower():
            reading.chose("It is a bare array, which its name says holds observations.")
            return from_arrays({"obs": rows}, reading, {})
        raise Refused(
            f"it holds a bare array of the shape {shape}. Say which of its columns 0 to {shape[-1] - 1} are what, as "
            f"in --obs_columns=0:{max(0, shape[-1] - 2)} --action_columns={shape[-1] - 1}, or give --obs_columns='*' "
            "if it has only observations"
        )
    names = [str(number) for number in range(shape[-1] if len(shape) > 1 else 1)]
    given = {role: flag for role, flag in COLUMN_FLAGS.items() if getattr(columns, flag)}
    chosen = {role: list(map(int, select(names, getattr(columns, flag), flag))) for role, flag in given.items()}
    reading.chose(f"It is a bare array of the shape {shape}, read by the given columns.")

    def split(table: Any) -> Steps:
        array = as_rows(as_array(table, "the array"))
        return {role: array[:, numbers] for role, numbers in chosen.items()}

    if len(shape) < 3:
        return [(split(rows), "stream")]
    tables = [split(table) for table in rows]
    return from_arrays({role: [table[role] for table in tables] for role in chosen}, reading, {})
