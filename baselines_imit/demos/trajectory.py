"""An episode, and a set of them with its origin."""

from __future__ import annotations

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.demos.obs_parts import ObsParts, arranged, join, parts_of_space
from baselines_imit.demos.values import as_arrays, as_rows
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.storage.limits import Refused

__all__ = ["Demonstrations", "Trajectory"]


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One episode of T steps, with raw observations and the env's rewards.

    obs: [T + 1, ...], or [T, ...] if the last observation is not known. A dict of such arrays is flattened.
    acts: [T, A], or [T] integers for Discrete actions. None, for unknown ones, is stored as [T, 0].
    rews: [T], or None.
    terminal: whether the task ended the episode, and not a time limit. False if not known.
    stored_return: the return that a file gave, which counts instead of the sum of `rews`.
    next_obs: None, unless the steps do not follow one another, as after shuffling or subsampling. Then it has the
        observation after each step, and one row fewer than `obs`.
    obs_parts: the names and sizes of the parts of a flattened observation, by which it is matched to an env.
    """

    obs: np.ndarray
    acts: np.ndarray
    rews: np.ndarray | None = None
    terminal: bool = False
    stored_return: float | None = None
    next_obs: np.ndarray | None = None
    obs_parts: ObsParts | None = None

    def __post_init__(self) -> None:
        if isinstance(self.obs, Mapping):
            obs, parts = join(as_arrays(self.obs, "obs"))
            object.__setattr__(self, "obs", obs)
            object.__setattr__(self, "obs_parts", parts)
        if self.acts is None:
            steps = max(0, len(self.obs) - 1) if self.rews is None else len(self.rews)
            object.__setattr__(self, "acts", np.zeros((steps, 0), np.float32))
        for name in ("obs", "acts", "rews", "next_obs"):
            if getattr(self, name) is None and name != "obs":
                continue
            array = np.asarray(getattr(self, name))
            if array.dtype.kind not in "biuf" or array.ndim == 0 or not np.isfinite(array).all():
                raise UserError(f"{name} must be an array of finite numbers, with no NaN")
            object.__setattr__(self, name, array)
        if len(self) == 0:
            raise UserError("it has no steps")
        if len(self.obs) - len(self) not in (0, 1):
            raise UserError(f"it has {len(self.obs)} observations for {len(self)} actions")
        if self.rews is not None and self.rews.shape != (len(self),):
            raise UserError(f"it has rewards of shape {self.rews.shape} for {len(self)} actions")
        if self.next_obs is not None and self.next_obs.shape != self.obs[1:].shape:
            raise UserError(f"it has next observations of shape {self.next_obs.shape}, not {self.obs[1:].shape}")

    def __len__(self) -> int:
        return len(self.acts)

    @property
    def has_actions(self) -> bool:
        return self.acts.size > 0

    @property
    def next_observations(self) -> np.ndarray:
        """The observation after each step: [T, ...], or [T - 1, ...] if the last one is not known."""
        return self.obs[1:] if self.next_obs is None else self.next_obs

    @property
    def episode_return(self) -> float | None:
        """None if there are no rewards, or if steps are missing."""
        if self.stored_return is not None:
            return self.stored_return
        if self.rews is None or self.next_obs is not None:
            return None
        return float(self.rews.sum(dtype=np.float64))


@dataclass(frozen=True)
class Demonstrations:
    """Trajectories, with where they came from."""

    trajectories: Sequence[Trajectory]
    path: Path | None = None
    env_id: str | None = None
    files: Sequence[Path] = ()
    format: str = "arrays"
    notes: Sequence[str] = ()  # the oddities that were found
    is_selection: bool = False  # whether a fraction was taken already
    reading: Sequence[str] = ()  # how the file was understood

    @property
    def sha256(self) -> str | None:
        """Of its files, one after another."""
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                for block in iter(lambda: file.read(2**20), b""):
                    digest.update(block)
        return digest.hexdigest() if self.files else None

    def __str__(self) -> str:
        return str(self.path or "the given trajectories")

    def __len__(self) -> int:
        return len(self.trajectories)

    @property
    def return_mean(self) -> float | None:
        returns: list[Any] = [trajectory.episode_return for trajectory in self.trajectories]
        return None if None in returns else float(np.mean(returns))

    @property
    def has_actions(self) -> bool:
        return all(trajectory.has_actions for trajectory in self.trajectories)

    def fitted_to(self, env: Env) -> Demonstrations:
        """With observations and actions as this env has them. Demonstrations of another task are refused."""
        ob_space = _observation_space(env)
        trajectories = []
        for number, trajectory in enumerate(self.trajectories):
            try:
                trajectories.append(_fitted(trajectory, ob_space, env.action_space))
            except Refused as problem:
                origin = f" These are of {self.env_id}." if self.env_id else ""
                raise UserError(
                    f"Episode {number} of {self} has {problem}.{origin} Give demonstrations of this task."
                ) from None
        notes = [note for note in self._notes_on(env, ob_space) if note not in self.notes]
        return dataclasses.replace(self, trajectories=trajectories, notes=[*self.notes, *notes])

    def check_fits(self, env: Env) -> None:
        """Refuses them unless they can be used as they are."""
        for given, fitted in zip(self.trajectories, self.fitted_to(env).trajectories):
            if not np.array_equal(given.obs, fitted.obs) or given.acts.size != fitted.acts.size:
                raise UserError(f"{self} must first be arranged as the env's spaces are. Use `fitted_to(env)`.")

    def _notes_on(self, env: Env, ob_space: Space) -> list[str]:
        notes, parts = [], self.trajectories[0].obs_parts
        if parts and not parts.is_ordered and spaces.parts(ob_space) is None and len(parts.names) > 1:
            notes.append(
                f"The env's observations have no named parts, so those of the file are joined as "
                f"{', '.join(parts.names)}. --obs_columns gives another order."
            )
        elif parts and not parts.is_ordered and spaces.parts(ob_space):
            unused = [name for name in parts.names if name not in parts_of_space(ob_space).names]
            notes += [f"The env does not observe {', '.join(unused)}, so that is left out."] * bool(unused)
        limit, longest = (
            getattr(getattr(env, "spec", None), "max_episode_steps", None),
            max(map(len, self.trajectories)),
        )
        if limit and longest > limit and self.reading:
            notes.append(
                f"An episode has {longest:,} steps, but the env's time limit is {limit:,}. If it is several, their "
                f"returns have been added up: give --episode_length={limit}."
            )
        return notes


def _observation_space(env: Env) -> Space:
    """The env's, or the Dict beneath gym's FlattenObservation, which says where each part lies."""
    space = getattr(env.observation_space, "source", env.observation_space)
    wrapper: Any = env
    while hasattr(wrapper, "__dict__") and type(wrapper).__name__ != "FlattenObservation":
        attributes = vars(wrapper)  # and not getattr, which wrappers pass on
        wrapper = attributes.get("env") or attributes.get("venv") or next(iter(attributes.get("envs", ())), None)
    beneath = wrapper.env.observation_space if type(wrapper).__name__ == "FlattenObservation" else None
    if beneath is not None and spaces.parts(beneath) and spaces.Flat(beneath).shape == space.shape:
        return beneath
    return space


def _fitted(trajectory: Trajectory, ob_space: Space, ac_space: Space) -> Trajectory:
    def observed(obs: np.ndarray) -> np.ndarray:
        if spaces.parts(ob_space) is not None:
            return arranged(obs, trajectory.obs_parts, ob_space)
        sizes, wanted = ([size for size in shape if size != 1] for shape in (obs.shape[1:], ob_space.shape))
        if sizes == wanted or (obs.ndim == 2 and obs.shape[1] == np.prod(wanted)):  # as a table's row is flat
            obs = obs if obs.shape[1:] == ob_space.shape else obs.reshape(len(obs), *ob_space.shape)
        _check("observations", obs, ob_space)
        return obs

    changes: dict[str, Any] = {"obs": observed(trajectory.obs)}
    if trajectory.next_obs is not None:
        changes["next_obs"] = observed(trajectory.next_obs)
    if spaces.parts(ob_space) is not None and trajectory.obs_parts is not None:
        changes["obs_parts"] = parts_of_space(ob_space)
    acts = as_rows(trajectory.acts)
    if spaces.is_discrete(ac_space) and _is_one_hot(acts, ac_space.n):
        acts = changes["acts"] = acts.argmax(1)
    if trajectory.has_actions:
        _check("actions", acts.ravel() if spaces.is_discrete(ac_space) and acts.size == len(acts) else acts, ac_space)
    changes = {name: value for name, value in changes.items() if value is not getattr(trajectory, name)}
    return dataclasses.replace(trajectory, **changes) if changes else trajectory


def _is_one_hot(acts: np.ndarray, choices: int) -> bool:
    return acts.shape[1] == choices > 1 and bool(np.isin(acts, (0, 1)).all() and np.all(acts.sum(1) == 1))


def _check(name: str, values: np.ndarray, space: Space) -> None:
    if values.shape[1:] != space.shape:
        raise Refused(f"{name} of shape {values.shape[1:]}, but the env's have {space.shape}")
    if spaces.is_box(space):
        return
    counts = 2 if spaces.kind(space) == "MultiBinary" else spaces.category_counts(space)
    indices = as_rows(values) - getattr(space, "start", 0)
    if not np.all((indices % 1 == 0) & (indices >= 0) & (indices < counts)):
        raise Refused(f"{name} that are not whole numbers within the env's {spaces.summary(space)}")
