"""From the steps as a file had them to checked trajectories."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Sequence

import numpy as np

from baselines_imit.demos import episodes
from baselines_imit.demos.columns import Reading
from baselines_imit.demos.episodes import has_rows
from baselines_imit.demos.layouts import Runs
from baselines_imit.demos.names import Steps
from baselines_imit.demos.obs_parts import join
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.demos.values import as_array, as_arrays, as_rows, is_sequence, same_rows, shape_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.limits import Refused

__all__ = ["tidy"]

_PAD_WITH_ZEROS = ("bgail", "baselines")  # and do not record the lengths
_DATA = ("obs", "acts", "rews", "next_obs")


def tidy(runs: Runs, reading: Reading, source: Any) -> list[Trajectory]:
    trajectories: list[Trajectory] = []
    for steps, extent in runs:
        try:
            arrays = _without_padding(_without_dummy_row(_as_arrays(steps, reading), reading), reading)
            for episode in episodes.cut(arrays, reading, extent):
                trajectories.append(_like(trajectories[:1], _trajectory(episode, reading)))
        except (UserError, Refused) as error:
            if isinstance(error, Refused) and len(runs) == 1:
                raise
            raise UserError(f"Episode {len(trajectories)} of {source} cannot be used: {error}.") from None
    if not trajectories:
        raise UserError(f"{source} holds no episodes. Record some with `record MODEL --out FILE`.")
    if not trajectories[0].has_actions:
        reading.note("It has no actions, or none under a name such as acts or actions.")
    if _are_indices([trajectory.acts for trajectory in trajectories]):
        are_floats = trajectories[0].acts.dtype.kind == "f"
        if are_floats:
            reading.note("The actions are whole numbers stored as floats, and are read as Discrete ones.")
        if are_floats or trajectories[0].acts.ndim > 1:
            trajectories = [dataclasses.replace(it, acts=it.acts.ravel().astype(np.int64)) for it in trajectories]
    return trajectories


def _like(earlier: Sequence[Trajectory], trajectory: Trajectory) -> Trajectory:
    for first in earlier:
        for name in ("obs", "acts"):
            expected, found = (getattr(it, name).shape[1:] for it in (first, trajectory))
            if found != expected:
                raise UserError(f"its {name} have the shape {found}, but those of episode 0 have {expected}")
        if first.obs_parts != trajectory.obs_parts:
            raise UserError("its observations have other parts than those of episode 0")
    return trajectory


def _are_indices(actions: Sequence[np.ndarray]) -> bool:
    return all(acts.size == len(acts) and np.all((acts >= 0) & (acts < 2**31) & (acts % 1 == 0)) for acts in actions)


def _as_arrays(given: Steps, reading: Reading) -> Steps:
    """Every value as an array with no spare axes, and Dict observations joined."""
    steps: Steps = {}
    for role, value in _without_empty_last_step(given).items():
        if role in ("obs", "next_obs"):
            steps[role], parts = join(as_arrays(value, role), is_ordered=bool(reading.columns.obs_columns))
            steps.setdefault("parts", parts or given.get("parts"))
            if parts and steps["parts"] and parts.names != steps["parts"].names:
                raise Refused("its observations and its next observations differ in their parts")
        elif role == "parts":
            continue
        elif role in ("labels", "masks", "times"):  # which need not be numbers
            steps[role] = np.asarray(value, None if shape_of(value)[1:] in ((), (1,)) else object)
        elif role == "rews" and not shape_of(value):
            steps.setdefault("returns", as_array([value], role)[0])
        else:
            steps[role] = as_array(value, role) if role == "acts" or shape_of(value) else as_array([value], role)[0]
    if steps["parts"]:
        reading.chose(f"An observation is the parts {', '.join(steps['parts'].names[:20])}, side by side.")
    steps.update(_implied_marks(steps))

    spare = [role for role in _DATA if np.ndim(steps.get(role, 0)) in (3, 5) and steps[role].shape[1] == 1]
    if spare:
        reading.note("A spare axis was dropped from the observations or actions.")
        steps.update({role: steps[role][:, 0] for role in spare})
    if "rews" in steps and steps["rews"].shape[1:] == (1,):
        steps["rews"] = steps["rews"][:, 0]
    return steps


def _implied_marks(steps: Steps) -> Steps:
    """The ends or starts of episodes, if the file says them in another way."""
    if "continues" in steps and "ends" not in steps:
        return {"ends": steps["continues"] == 0}
    if {*episodes.MARKS, "starts", "labels", "indices", "lengths"} & set(steps):
        return {}
    if "next_obs" in steps and steps["next_obs"].dtype.kind == "f":
        is_missing = np.isnan(as_rows(steps["next_obs"])[:, :1]).all(1)  # None, for the end of an episode
        return {"terminals": is_missing} if is_missing.any() else {}
    count = episodes.count_steps(steps)
    masks, times = (
        steps[role].ravel()
        if role in steps and steps[role].size == count and steps[role].dtype.kind in "biuf"
        else None
        for role in ("masks", "times")
    )
    if times is not None and count and episodes.restarts(times).any():
        return {"starts": episodes.restarts(times)}
    if (
        masks is not None
        and np.isin(masks, (0, 1)).all()
        and not masks.all()
        and np.maximum(masks[1:], masks[:-1]).all()
    ):
        return {"ends" if masks[0] else "starts": masks == 0}  # single zeros, unlike those of a mask for padding
    return {}


def _without_dummy_row(steps: Steps, reading: Reading) -> Steps:
    """dm_env's time steps, as DrQ and Dreamer save them, hold the action and reward that led to each observation."""
    length = len(steps["obs"])
    if "discounts" not in steps or "next_obs" in steps or not {"acts", "rews"} <= set(steps):
        return steps
    if len(steps["acts"]) != length or length < 2 or steps["acts"].ndim < 2:
        return steps
    if steps["acts"][0].any() or steps["rews"][0].any():
        return steps
    if np.any(np.ravel(steps.get("starts", [0]))[1:]):
        raise Refused("its episodes start with dummy actions, as dm_env's do. Save each in a file of its own")
    reading.note("The first action and reward of {count} episode(s) are dummies, as in dm_env, and are left out.")
    shifted = {role: steps[role][1:] for role in episodes.OF_STEPS if has_rows(steps, role)}
    return {**steps, **shifted}


def _without_empty_last_step(steps: Steps) -> Steps:
    """A list of steps may end with one that has only the last observation. A column may be all None."""
    lists = {role: value for role, value in steps.items() if is_sequence(value) and len(value)}
    steps = {role: value for role, value in steps.items() if not all(row is None for row in lists.get(role, [0]))}
    if "acts" not in steps or "acts" not in lists or lists["acts"][-1] is not None:
        return steps
    return {role: list(value)[:-1] if role in lists and role != "obs" else value for role, value in steps.items()}


def _without_padding(steps: Steps, reading: Reading) -> Steps:
    count = length = episodes.count_steps(steps)
    if "lengths" in steps and np.ndim(steps["lengths"]) == 0:
        counts_observations = "acts" not in steps and len(steps["obs"]) > count
        length = int(steps["lengths"]) - counts_observations
        if not 0 <= length <= count:
            raise UserError(f"its length is given as {length}, but it has {count} rows")
    elif count and "indices" not in steps:
        length = _rows_before_padding(steps, count, reading.format in _PAD_WITH_ZEROS)
    if length == count:
        return steps
    reading.note("Rows of padding were cut from the end of {count} episode(s).")
    padded = [role for role in ("obs", *episodes.OF_STEPS) if has_rows(steps, role) and len(steps[role]) >= count]
    return {**steps, **{role: steps[role][: len(steps[role]) - (count - length)] for role in padded}}


def _rows_before_padding(steps: Steps, count: int, pads_with_zeros: bool) -> int:
    """Padding is NaN, or zeros in every part of a step where the data cannot have come to rest there by itself."""
    arrays = [as_rows(steps[role]) for role in _DATA if role in steps]
    obs = arrays[0]
    extra = len(obs) - count
    if extra not in (0, 1) or any(len(array) != count for array in arrays[1:]):
        return count
    if obs.dtype.kind == "f" and np.isnan(obs[-1]).all() and not np.isnan(obs[0]).any():
        return int(np.flatnonzero(~np.isnan(obs).all(1))[-1]) + 1 - extra
    if any(array[-1].any() for array in arrays):
        return count
    filled = np.any([array[-count:].any(1) for array in arrays], axis=0)
    length = int(np.max(np.flatnonzero(filled), initial=-1)) + 1
    if pads_with_zeros and not extra:
        return length
    if length == 0:
        return count
    last = obs[length - 1 + extra]
    has_ended = any(has_rows(steps, role) and np.any(steps[role][length - 1 : length]) for role in episodes.MARKS)
    leads_elsewhere = "next_obs" in steps and steps["next_obs"][length - 1].any()
    is_abrupt = np.sum(last % 1 != 0) > 1 and np.abs(last).max() > 0.01 * np.abs(obs[:length]).max()
    return length if (has_ended and obs.shape[1] > 1) or leads_elsewhere or is_abrupt else count


def _trajectory(episode: Steps, reading: Reading) -> Trajectory:
    count = episodes.count_steps({role: value for role, value in episode.items() if role != "labels"})
    acts = episode["acts"] if "acts" in episode else np.zeros((count, 0), np.float32)
    obs, next_obs = _observations(episode, count)
    if next_obs is not None:
        reading.note(
            "The rows of {count} episode(s) do not follow on, as if shuffled or subsampled. Each step keeps its stored "
            "next observation, and the returns are not known."
        )
    trajectory = Trajectory(obs, acts, episode.get("rews"), _is_terminal(episode), None, next_obs, episode.get("parts"))
    if "returns" not in episode:
        return trajectory

    stored, rews = float(np.ravel(episode["returns"])[0]), trajectory.rews
    if not math.isfinite(stored):
        raise UserError("its return is NaN or infinite")
    if rews is not None and math.isclose(stored, trajectory.episode_return or 0, rel_tol=1e-4, abs_tol=1e-4):
        return trajectory
    is_filler = rews is not None and rews.min() == rews.max()
    if rews is not None:
        problem = "are a filler that disagrees with" if is_filler else "do not add up to"
        reading.note(f"The rewards of {{count}} episode(s) {problem} the stored returns, which are used.")
    return dataclasses.replace(trajectory, rews=None if is_filler else rews, stored_return=stored)


def _observations(episode: Steps, count: int) -> tuple[np.ndarray, np.ndarray | None]:
    """With the last one, if it is known; and the stored next observations, unless they are just the following rows."""
    obs, next_obs = episode["obs"], episode.get("next_obs")
    if next_obs is None or len(obs) != count or len(next_obs) != count or count == 0:
        return obs, None
    if as_rows(next_obs).shape != as_rows(obs).shape:
        raise UserError(f"its next observations have the shape {next_obs.shape[1:]}, and not {obs.shape[1:]}")
    next_obs = next_obs.reshape(obs.shape)
    rows_follow = same_rows(next_obs[:-1], obs[1:]).all()
    if np.isnan(next_obs[-1]).all() or episode.get("resets", [False])[-1]:
        next_obs = next_obs[:-1]
    else:
        obs = np.concatenate([obs, next_obs[-1:]])
    return obs, None if rows_follow else next_obs


def _is_terminal(episode: Steps) -> bool:
    """`done` alone does not tell, since it is set at a time limit too; but imitation's one `terminal` does."""
    last = {role: bool(np.ravel(episode[role])[-1:].any()) for role in episodes.MARKS if role in episode}
    if "terminals" in last:
        return last["terminals"]
    if "ends" in last and ("timeouts" in last or np.ndim(episode["ends"]) == 0):
        return last["ends"] and not last.get("timeouts", False)
    return False
