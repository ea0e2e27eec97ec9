"""Replay buffers and recordings of a VecEnv: which rows are in use, in what order, and which axis is time."""

from __future__ import annotations

import numbers
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.demos.columns import Reading
from baselines_imit.demos.names import Steps
from baselines_imit.demos.obs_parts import join
from baselines_imit.demos.values import as_arrays, is_sequence, leaves, over_leaves, same_rows, shape_of, take
from baselines_imit.storage.limits import Refused

__all__ = ["by_env", "first_axis_is_time", "in_order", "steps_in_use"]

# What buffers call the next row to write, the number of rows in use, and the number of all writes.
_POINTERS = ("pos", "ptr", "position", "pointer", "next_idx", "top", "cursor")
_VAGUE_POINTERS = ("idx", "index", "p")  # which count only beside `full`, or a size that agrees
_SIZES = ("size", "current_size", "curr_size", "cur_size", "real_size", "n", "count")
_TOTALS = ("mem_cntr", "mem_counter", "memory_counter", "cntr")


def _number(fields: Mapping[Any, Any], names: Sequence[str]) -> int | None:
    for key in (spelling for name in names for spelling in (name, f"_{name}") if spelling in fields):
        value = fields[key]
        value = value.item() if isinstance(value, (np.ndarray, np.generic)) and value.size == 1 else value
        if isinstance(value, numbers.Integral):
            return int(value)
    return None


def _is_blank(rows: Any) -> bool:
    if isinstance(rows, Mapping):
        return all(map(_is_blank, leaves(rows).values()))
    if is_sequence(rows):
        return all(row is None or (isinstance(row, int) and row == 0) for row in rows)
    return not np.any(rows)


def in_order(fields: Mapping[Any, Any], rows: Any, reading: Reading) -> np.ndarray | None:
    """The rows in use, oldest first, if `fields` are those of a ring buffer that keeps these `rows`."""
    capacity = shape_of(rows)[0]
    size, total, is_full = _number(fields, _SIZES), _number(fields, _TOTALS), _number(fields, ["full"])
    pointer, vague = _number(fields, _POINTERS), _number(fields, _VAGUE_POINTERS)
    if pointer is None and (is_full is not None or size in (vague, capacity)):
        pointer = vague
    written = next((count for count in (total, pointer, size) if count is not None), None)
    if written is None or written < 0 or capacity == 0:
        return None
    if written < capacity:
        is_stated = total is not None or is_full == 0 or pointer == size
        if is_stated or (not is_full and _is_blank(take(rows, slice(written, None)))):
            reading.note(f"It is a buffer of {capacity:,} rows, of which the {written:,} in use are read.")
            return np.arange(written)
    if (total is None and pointer is None) or written % capacity == 0:
        return None
    reading.note(f"It is a buffer that has wrapped around, and is read from its oldest row, {written % capacity:,}.")
    return np.roll(np.arange(capacity), -(written % capacity))


def steps_in_use(fields: Mapping[Any, Any], steps: Steps, reading: Reading) -> Steps:
    """`steps` without the unused rows, if `fields` are those of a buffer."""
    is_of_sb3 = "optimize_memory_usage" in fields
    if is_of_sb3:
        reading.format = "stable-baselines3"
        steps = _as_the_env_had_them(fields, steps, reading)
    capacity = shape_of(steps["obs"])[:1]
    order = in_order(fields, steps["obs"], reading) if capacity else None
    if is_of_sb3 and fields["optimize_memory_usage"]:  # then each next observation is the following row
        order = np.arange(capacity[0]) if order is None else order
        order = order[1:] if fields["full"] else order  # whose oldest has been overwritten
        steps = {**steps, "next_obs": np.roll(steps["obs"], -1, 0)}
    if order is None:
        return steps

    def rows_in_use(leaf: Any) -> Any:
        if shape_of(leaf)[:1] != capacity:
            return leaf
        return [leaf[row] for row in order] if is_sequence(leaf) else leaf[order]

    return over_leaves(rows_in_use, steps)


def _as_the_env_had_them(fields: Mapping[Any, Any], steps: Steps, reading: Reading) -> Steps:
    """stable-baselines3's buffers hold Box actions scaled to [-1, 1], and may have time limits switched off."""
    steps = dict(steps)
    if not fields.get("handle_timeout_termination", True):
        steps.pop("timeouts", None)
    space = getattr(fields.get("action_space"), "fields", None) or getattr(fields.get("action_space"), "__dict__", {})
    low, high = space.get("low"), space.get("high")
    if low is None or high is None or not np.isfinite(high - low).all() or np.abs(steps["acts"]).max() > 1:
        return steps
    if np.any(low != -1) or np.any(high != 1):
        reading.note("Its actions were scaled from [-1, 1], as stable-baselines3 stores them, to the env's bounds.")
        steps["acts"] = low.ravel() + (steps["acts"] + 1) / 2 * (high - low).ravel()
    return steps


def first_axis_is_time(rows: Sequence[Steps], reading: Reading) -> bool:
    """Whether each of these rows is one step of several envs, and not an episode."""
    if reading.columns.leading_axes:
        return reading.columns.leading_axes == "steps,envs"
    lengths = {shape_of(row[role])[:1] for row in rows for role in ("obs", "acts") if role in row}
    if len(rows) < 3 or len(lengths) > 1 or lengths <= {(), (1,)} or {"lengths", "returns"} & set(rows[0]):
        return False
    try:
        obs, next_obs = _grid(rows, "obs"), _grid(rows, "next_obs")
        marks = [_grid(rows, role) for role in ("ends", "terminals", "timeouts")]
        starts = _grid(rows, "starts")
    except (Refused, ValueError):  # which the checks of an episode will explain
        return False
    assert obs is not None
    if next_obs is not None and next_obs.shape == obs.shape:
        down, across = _share_equal(next_obs[:-1], obs[1:]), _share_equal(next_obs[:, :-1], obs[:, 1:])
        if max(down, across) > 0.5:
            return down > across
    if starts is not None and starts[0].all() != starts[:, 0].all():
        return bool(starts[0].all())
    ended = np.any([it[..., 0] for it in marks if it is not None and it.shape[:2] == obs.shape[:2]], 0)
    if ended.ndim and ended[:, -1].all():
        return False
    is_smooth_down, is_smooth_across = _is_smooth(obs), _is_smooth(obs.swapaxes(0, 1))
    if is_smooth_down != is_smooth_across:
        return is_smooth_down
    if not ended.any():
        return False
    if np.array_equal(ended.all(1), ended.any(1)):  # all envs reach their time limit together
        return True
    is_padded = not np.any(obs[:, 1:][ended[:, :-1] & ~ended[:, 1:]])
    if is_padded and len(obs) <= obs.shape[1]:
        return False
    raise Refused(
        f"its arrays start with axes of {len(rows)} and {obs.shape[1]}, and either could count steps. Give "
        "--leading_axes=episodes,steps or, if it was recorded from several envs at once, --leading_axes=steps,envs"
    )


def _grid(rows: Sequence[Steps], role: str) -> np.ndarray | None:
    """[rows, their length, up to 64 of the numbers]."""
    if any(shape_of(row.get(role)) == () for row in rows):
        return None
    arrays = (join(as_arrays(row[role], role))[0] for row in rows)
    flat = (array.reshape(len(array), -1) for array in arrays)
    return np.stack([array[:, :: -(-array.shape[1] // 64)] for array in flat]).astype(np.float32)


def _share_equal(first: np.ndarray, second: np.ndarray) -> float:
    return float(same_rows(np.concatenate(first), np.concatenate(second)).mean())


def _is_smooth(values: np.ndarray) -> bool:
    """Whether neighbours along the first axis are much more alike than other pairs, as successive steps are."""
    if len(values) < 8:
        return False
    shuffled = values[np.random.RandomState(0).permutation(len(values))]
    return bool(np.abs(np.diff(values, axis=0)).mean() < 0.6 * np.abs(np.diff(shuffled, axis=0)).mean())


def by_env(steps: Steps, reading: Reading) -> list[Steps]:
    """The steps of each env, from arrays [steps, envs, ...]."""
    arrays = {role: as_arrays(value, role) for role, value in steps.items() if shape_of(value) and role != "returns"}
    length, count = shape_of(arrays.get("acts", arrays["obs"]))[:2]
    if shape_of(arrays["obs"])[0] == length + 1:  # an env resets itself, so a row after an end starts the next episode
        arrays["obs"] = take(arrays["obs"], slice(-1))
    reading.chose(f"The arrays hold {length:,} steps of {count} env(s): --leading_axes=steps,envs.")
    of_each_env = {role: value for role, value in arrays.items() if shape_of(value)[:2] == (length, count)}
    of_all = {role: value for role, value in arrays.items() if shape_of(value) == (length,)}
    return [{**of_all, **take(of_each_env, (slice(None), env))} for env in range(count)]
