"""From the episodes as a file had them to checked trajectories."""

from __future__ import annotations

import collections
import dataclasses
import math
from typing import Any, Sequence

import numpy as np

from baselines_imit.demos.layouts import Episode, with_actions
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.unpickle import records_in

_PAD_WITH_ZEROS = ("bgail", "baselines")  # and do not record the lengths
_ODDITIES = {
    "padding": "Padding was cut from {} episode(s).",
    "axes": "A spare axis was dropped from the observations or actions of {} episode(s).",
    "filler": "The rewards of {} episode(s) are a filler that disagrees with the stored returns, which are used.",
    "returns": "The rewards of {} episode(s) do not add up to the stored returns, which are used.",
    "floats": "The actions are whole numbers stored as floats, and are read as Discrete ones.",
    "actionless": "It has no actions, or none under a name such as acts or actions.",
    "unmarked": "It marks no ends of episodes, so it is read as one.",
}


def tidy(episodes: Sequence[Episode], format: str, source: Any) -> tuple[list[Trajectory], list[str]]:
    """The trajectories, and a sentence for each oddity."""
    if not episodes:
        raise UserError(f"{source} holds no episodes. Record some with `record MODEL --out FILE`.")
    found: collections.Counter[str] = collections.Counter(
        unmarked=int(len(episodes) == 1 and bool(episodes[0].get("unmarked")))
    )
    trajectories: list[Trajectory] = []
    for number, episode in enumerate(episodes):
        try:
            trajectories.append(_trajectory(episode, format in _PAD_WITH_ZEROS, found))
            for name in ("obs", "acts"):
                first, this = (getattr(trajectories[index], name).shape[1:] for index in (0, -1))
                if first != this:
                    raise UserError(f"its {name} have the shape {this}, but those of episode 0 have {first}")
        except UserError as error:
            raise UserError(f"Episode {number} of {source} is not valid: {error}. Mend or remove it.") from None
    found["actionless"] = int(not trajectories[0].has_actions)
    if _are_indices([trajectory.acts for trajectory in trajectories]):
        found["floats"] = int(trajectories[0].acts.dtype.kind == "f")
        if found["floats"] or trajectories[0].acts.ndim > 1:
            trajectories = [dataclasses.replace(it, acts=it.acts.ravel().astype(np.int64)) for it in trajectories]
    return trajectories, [text.format(found[name]) for name, text in _ODDITIES.items() if found[name]]


def _are_indices(actions: Sequence[np.ndarray]) -> bool:
    return all(acts.size == len(acts) and np.all((acts >= 0) & (acts < 2**31) & (acts % 1 == 0)) for acts in actions)


def _array(value: Any, name: str) -> np.ndarray:
    if isinstance(value, np.ndarray):
        array = value
    else:
        record = next(records_in(value), None)
        if record is not None:
            raise UserError(
                f"{name} holds an object of {record.name[:80]}, not numbers, and loading a file never runs code"
            )
        if isinstance(value, (list, tuple)) and len({np.shape(row) for row in value}) > 1:
            raise UserError(f"the rows of {name} differ in shape")
        array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise UserError(
            f"{name} must be an array of numbers" + (", not of paths to images" if array.dtype.kind in "SU" else "")
        )
    return array


def _trajectory(given: Episode, pads_with_zeros: bool, found: collections.Counter[str]) -> Trajectory:
    episode = with_actions(given)
    arrays = {name: _array(episode[name], name) for name in ("obs", "acts", "rews", "next_obs") if name in episode}
    spare = [name for name, array in arrays.items() if array.ndim == 3 and array.shape[1] == 1]
    arrays.update({name: arrays[name][:, 0] for name in spare})
    found["axes"] += bool(spare)
    if "rews" in arrays and arrays["rews"].shape[1:] == (1,):
        arrays["rews"] = arrays["rews"][:, 0]

    steps = length = len(arrays["acts"])
    if "lengths" in episode:
        length = int(episode["lengths"])
        length -= "acts" not in given and len(arrays["obs"]) > steps  # it then counts observations
        if not 0 <= length <= steps:
            raise UserError(f"its length is given as {length}, but it has {steps} rows")
    elif pads_with_zeros and steps and all(len(array) == steps and not array[-1].any() for array in arrays.values()):
        filled = np.any([array.reshape(steps, -1).any(1) for array in arrays.values()], axis=0)
        length = int(np.max(np.flatnonzero(filled), initial=-1)) + 1
    found["padding"] += length < steps
    arrays = {name: array[: len(array) - (steps - length)] for name, array in arrays.items()}

    obs, rews, last = arrays["obs"], arrays.get("rews"), arrays.get("next_obs", arrays["obs"][:0])[-1:]
    if len(last) and len(obs) == length and last.shape[1:] == obs.shape[1:]:
        obs = np.concatenate([obs, last])
    ends = episode.get("ends")
    terminal = (
        ends
        if ends is not None and np.ndim(ends) == 0
        else np.ravel(episode.get("terminals", [False]))[:length][-1:].any()
    )
    trajectory = Trajectory(obs, arrays["acts"], rews, bool(terminal))
    if "returns" not in episode:
        return trajectory

    stored = float(np.ravel(episode["returns"])[0])
    if not math.isfinite(stored):
        raise UserError("its return is NaN or infinite")
    if rews is not None and math.isclose(stored, trajectory.episode_return or 0, rel_tol=1e-4, abs_tol=1e-4):
        return trajectory
    is_filler = rews is not None and rews.min() == rews.max()
    found["filler" if is_filler else "returns"] += rews is not None
    return dataclasses.replace(trajectory, rews=None if is_filler else rews, stored_return=stored)
