"""Tells which part of an unnamed tuple is which, from the data: people store (s, a, r, s', done) in every order."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.demos.columns import Reading, words_of
from baselines_imit.demos.names import Steps, role_of
from baselines_imit.demos.obs_parts import join
from baselines_imit.demos.values import as_arrays, as_rows, is_sequence, same_rows, shape_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.limits import Refused

__all__ = ["named_by_order"]

_WORDS = {
    "obs": "obs",
    "acts": "action",
    "rews": "reward",
    "next_obs": "next_obs",
    "ends": "done",
    "continues": "not_done",
    "terminals": "terminated",
    "timeouts": "truncated",
    None: "_",
}


class _Unclear(Exception):
    """Says, in a clause, why the data does not settle the order."""


def named_by_order(groups: Sequence[Sequence[Any]], reading: Reading) -> list[Steps]:
    """Each group is a tuple of columns with a row for each step. All groups have the same order."""
    widths = {len(group) for group in groups}
    if len(widths) > 1:
        raise Refused(f"some of its tuples have {min(widths)} parts and some {max(widths)}")
    if reading.columns.tuple_order:
        roles = _given_order(reading.columns.tuple_order, len(groups[0]))
    else:
        groups = [[_converted(group, position) for position in range(len(group))] for group in groups]
        try:
            roles = _order_of([_joined(columns) for columns in zip(*groups)])
        except _Unclear as reason:
            shapes = ", ".join(str(shape_of(column)[1:]) for column in groups[0])
            raise Refused(
                f"the order of its tuples, whose parts have the shapes {shapes}, is not clear: {reason}. Name each "
                "part, as in --tuple_order=obs,action,reward,next_obs,done, with _ for one to skip"
            ) from None
    reading.is_format("list")
    reading.chose(f"Tuples are read as --tuple_order={','.join(_WORDS[role] for role in roles)}.")
    return [{role: column for role, column in zip(roles, group) if role} for group in groups]


def _given_order(text: str, width: int) -> list[str | None]:
    words = words_of(text)
    roles = [role_of(word) for word in words]
    known = [role for role in roles if role]
    is_valid = all(role in _WORDS and (role or word in ("_", "info")) for role, word in zip(roles, words))
    if not is_valid or "obs" not in known or len(set(known)) < len(known):
        raise UserError(f"tuple_order must have obs, and may have any of {', '.join(_WORDS.values())}; not {text!r}.")
    if len(roles) != width:
        raise Refused(f"its tuples have {width} parts, but --tuple_order names {len(roles)}")
    return roles


def _converted(group: Sequence[Any], position: int) -> Any:
    """None for a column of `info` dicts, of None, or of one value for the whole episode."""
    column, name = group[position], f"part {position} of its tuples"
    if position > 0:
        rows = column if is_sequence(column) else [column]
        sample = next((row for row in reversed(rows) if row is not None), None)
        first = group[0][-1] if is_sequence(group[0]) else group[0]
        is_info = isinstance(sample, Mapping) and not (isinstance(first, Mapping) and set(first) == set(sample))
        if sample is None or is_info or shape_of(column) == ():
            return None
    return as_arrays(column, name)


def _joined(columns: Sequence[Any]) -> np.ndarray | None:
    arrays = [join(column)[0] for column in columns if column is not None]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise Refused("its episodes differ in the shapes of their parts")
    return np.concatenate(arrays) if arrays else None


def _order_of(parts: list[np.ndarray | None]) -> list[str | None]:
    columns = {position: part for position, part in enumerate(parts) if part is not None}
    obs, next_obs = _observations(columns)
    roles = {obs: "obs"} if next_obs is None else {obs: "obs", next_obs: "next_obs"}
    rest = [position for position in columns if position not in roles]
    vectors = [position for position in rest if _width(columns[position]) > 1]
    if len(vectors) > 1:
        raise _Unclear(f"parts {vectors[0]} and {vectors[1]} could both be the actions")
    if vectors and next_obs is None and _is_more_like_observations(columns[vectors[0]], columns[obs]):
        raise _Unclear(f"part {vectors[0]} looks more like the observations than part 0 does")
    if rest:
        acts = vectors[0] if vectors else _scalar_actions(columns, rest)
        roles[acts] = "acts"
        breaks = None if next_obs is None else ~same_rows(columns[next_obs][:-1], columns[obs][1:])
        roles.update(_rewards_and_ends({it: columns[it].ravel() for it in rest if it != acts}, breaks))
    return [roles.get(position) for position in range(len(parts))]


def _is_more_like_observations(other: np.ndarray, first: np.ndarray) -> bool:
    """Whether it is the wider, and `first` is a choice or jumps about while it does not."""
    if _width(first) == 1 and first.dtype.kind != "f":
        return True
    is_smooth = [len(it) > 10 and _is_near(it[:-1], it[1:]) for it in (other, first)]
    return _width(other) > _width(first) and is_smooth == [True, False]


def _width(column: np.ndarray) -> int:
    return as_rows(column).shape[1]


def _observations(columns: dict[int, np.ndarray]) -> tuple[int, int | None]:
    """The positions of the observations and of the next ones, if there are any."""
    widest_first = sorted(columns, key=lambda position: -_width(columns[position]))
    for obs in widest_first:
        may_be_obs = obs == 0 or _width(columns[obs]) > 1
        for other in columns:
            if may_be_obs and other != obs and _leads_to(columns[obs], columns[other]):
                return obs, other

    # The rows are shuffled or thinned, or there are no next observations.
    first = columns[0]
    alike = [it for it in columns if it and len(columns[it]) == len(first) and _width(columns[it]) == _width(first)]
    if _width(first) == 1:
        alike = [it for it in alike if len(columns) > 4 and _has_values_of(columns[it], first)]
    near = [position for position in alike if _is_near(first, columns[position])]
    if len(alike) > 1 and len(near) != 1:
        if alike == [1, 3] and len(columns) > 4:
            return 0, 3
        raise _Unclear(f"parts {alike[0]} and {alike[1]} could both be the next observations")
    if alike == [1] and len(columns) < 5:  # then the actions may merely have the observations' shape
        has_other_actions = any(_width(columns[position]) > 1 for position in columns if position > 1)
        if near and len(columns) > 2 and not has_other_actions:
            raise _Unclear("part 1 could be the actions or the next observations")
        return 0, 1 if has_other_actions else None
    scalars = [position for position in columns if _width(columns[position]) == 1]
    if alike == [1] and not near and scalars == [2, 3, 4] and _is_flag(columns[3]) and _is_flag(columns[4]):
        return 0, None  # (s, a, r, terminated, truncated)
    return 0, next(iter(near or alike), None)


def _leads_to(obs: np.ndarray, other: np.ndarray) -> bool:
    """Whether most rows of `other` are the next row of `obs`, and not merely because nothing changes."""
    if len(obs) < 2 or len(obs) != len(other) or _width(obs) != _width(other):
        return False
    moves = ~same_rows(obs[:-1], obs[1:])
    share = 0.5 if _width(obs) > 1 else 0.75
    return bool(moves.any() and same_rows(other[:-1], obs[1:])[moves].mean() >= share)


def _has_values_of(column: np.ndarray, obs: np.ndarray) -> bool:
    return column.dtype.kind == obs.dtype.kind and np.ptp(column.astype(float)) >= np.ptp(obs.astype(float)) / 2


def _is_near(obs: np.ndarray, other: np.ndarray) -> bool:
    """Whether each row of `other` is much closer to its own row of `obs` than to one far away."""
    obs, other = as_rows(obs)[:2000].astype(float), as_rows(other)[:2000]
    own, far = np.abs(other - obs), np.abs(other - np.roll(obs, len(obs) // 2, 0))
    return bool(np.nansum(own) < 0.5 * np.nansum(far))


def _is_flag(column: np.ndarray) -> bool:
    return bool(np.isin(column, (0, 1)).all())


def _scalar_actions(columns: dict[int, np.ndarray], rest: list[int]) -> int:
    """The first of the remaining parts, unless it looks like a reward and the second like an action."""
    first, second = columns[rest[0]], columns[rest[1]] if len(rest) > 1 else None
    if second is not None and first.dtype.kind == "f" and first.ndim == 1:
        is_choice = second.dtype.kind in "iu" and 0 <= second.min() < second.max()
        if is_choice or second.ndim > 1:
            raise _Unclear(f"parts {rest[0]} and {rest[1]} could each be the action or the reward")
    return rest[0]


def _rewards_and_ends(columns: dict[int, np.ndarray], breaks: np.ndarray | None) -> dict[int, str]:
    """The roles of the parts that are left. `breaks` is true where the next row does not follow."""
    flags = [position for position, column in columns.items() if _is_flag(column)]
    numbers = [position for position in columns if position not in flags]
    if len(numbers) > 1:
        raise _Unclear(f"parts {numbers[0]} and {numbers[1]} could both be the rewards")
    untyped = [position for position in flags if columns[position].dtype != bool]
    if not numbers and untyped:  # rewards that are all 0 or 1
        numbers = [max(untyped, key=lambda position: _unlike_ends(columns[position], breaks))]
        flags.remove(numbers[0])
    if len(flags) > 2:
        raise _Unclear(f"parts {', '.join(map(str, flags))} could all mark the ends of episodes")
    roles = dict.fromkeys(numbers, "rews")
    if len(flags) == 2:
        return {**roles, flags[0]: "terminals", flags[1]: "timeouts"}
    for position in flags:
        column = columns[position]
        is_mostly_set = len(column) > 4 and column.mean() > 0.75
        if is_mostly_set and (breaks is None or breaks.mean() > 0.5):
            raise _Unclear(f"part {position} is mostly 1, so it could be done or not_done")
        roles[position] = "continues" if is_mostly_set else "ends"
    return roles


def _unlike_ends(column: np.ndarray, breaks: np.ndarray | None) -> int:
    """In how many rows the column disagrees with the ends, whether it is read as done or as not done."""
    if breaks is None or breaks.mean() > 0.5:
        return int(column.all())
    return int(min(np.sum(column[:-1] != breaks), np.sum(column[:-1] == breaks)))
