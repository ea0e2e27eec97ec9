from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One episode of T steps, with raw observations and true rewards.

    obs: [T + 1, ...], or [T, ...] if the last observation is not known. Dicts and tuples are flattened.
    acts: [T, A], or [T] integers for Discrete actions. None, for unknown ones, is stored as [T, 0].
    rews: [T], or None.
    terminal: whether the task ended the episode, and not a time limit. False if not known.
    stored_return: the return that a file gave, which counts instead of the sum of `rews`.
    """

    obs: np.ndarray
    acts: np.ndarray
    rews: np.ndarray | None = None
    terminal: bool = False
    stored_return: float | None = None

    def __post_init__(self) -> None:
        if self.acts is None:
            steps = max(0, len(self.obs) - 1) if self.rews is None else len(self.rews)
            object.__setattr__(self, "acts", np.zeros((steps, 0), np.float32))
        arrays = (
            {"obs": self.obs, "acts": self.acts}
            if self.rews is None
            else {"obs": self.obs, "acts": self.acts, "rews": self.rews}
        )
        for name, given in arrays.items():
            array = np.asarray(given)
            if array.dtype.kind not in "biuf" or array.ndim == 0 or not np.isfinite(array).all():
                raise UserError(f"{name} must be an array of finite numbers, with no NaN")
            object.__setattr__(self, name, array)
        if len(self) == 0:
            raise UserError("it has no steps")
        if len(self.obs) - len(self) not in (0, 1):
            raise UserError(f"it has {len(self.obs)} observations for {len(self)} actions")
        if self.rews is not None and self.rews.shape != (len(self),):
            raise UserError(f"it has rewards of shape {self.rews.shape} for {len(self)} actions")

    def __len__(self) -> int:
        return len(self.acts)

    @property
    def has_actions(self) -> bool:
        return self.acts.size > 0

    @property
    def episode_return(self) -> float | None:
        if self.stored_return is not None:
            return self.stored_return
        return None if self.rews is None else float(self.rews.sum(dtype=np.float64))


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

    def check_fits(self, env: Env) -> None:
        ob_space, ac_space = env.observation_space, env.action_space
        ob_space = getattr(ob_space, "source", ob_space)
        ob_space = ob_space if spaces.parts(ob_space) is None else spaces.Flat(ob_space)  # dicts are stored flat
        for number, trajectory in enumerate(self.trajectories):
            acts = trajectory.acts.reshape(len(trajectory), -1)
            acts = acts[:, 0] if spaces.is_discrete(ac_space) and acts.shape[1] == 1 else acts
            problem = _misfit("observations", trajectory.obs, ob_space)
            if not problem and trajectory.has_actions:
                problem = _misfit("actions", acts, ac_space)
            if problem:
                origin = f" These are of {self.env_id}." if self.env_id else ""
                raise UserError(f"Episode {number} of {self} has {problem}.{origin} Give demonstrations of this task.")


def _misfit(name: str, values: np.ndarray, space: Space) -> str | None:
    if values.shape[1:] != space.shape:
        return f"{name} of shape {values.shape[1:]}, but the env's have {space.shape}"
    if spaces.is_box(space):
        return None
    counts = 2 if spaces.kind(space) == "MultiBinary" else spaces.category_counts(space)
    indices = values.reshape(len(values), -1) - getattr(space, "start", 0)
    if np.all((indices % 1 == 0) & (indices >= 0) & (indices < counts)):
        return None
    return f"{name} that are not whole numbers within the env's {spaces.summary(space)}"
