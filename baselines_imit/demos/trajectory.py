from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.core import spaces
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Env


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One episode of T steps, with raw observations and true rewards.

    obs: [T + 1, ...], or [T, ...] if the last observation is not known.
    acts: [T, A] floats, or [T] integers for Discrete actions.
    rews: [T], or None.
    terminal: whether the task ended the episode, and not a time limit. False if not known.
    """

    obs: np.ndarray
    acts: np.ndarray
    rews: np.ndarray | None = None
    terminal: bool = False

    def __post_init__(self) -> None:
        arrays = (
            {"obs": self.obs, "acts": self.acts}
            if self.rews is None
            else {"obs": self.obs, "acts": self.acts, "rews": self.rews}
        )
        for name, given in arrays.items():
            array = np.asarray(given)
            if array.dtype.kind not in "biuf" or array.ndim == 0 or not np.isfinite(array).all():
                raise UserError(f"{name} must be an array of finite numbers")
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
    def episode_return(self) -> float | None:
        return None if self.rews is None else float(self.rews.sum(dtype=np.float64))


@dataclass(frozen=True)
class Demonstrations:
    """Trajectories, with where they came from."""

    trajectories: Sequence[Trajectory]
    path: Path | None = None
    env_id: str | None = None
    sha256: str | None = None

    def __str__(self) -> str:
        return str(self.path or "the given trajectories")

    def __len__(self) -> int:
        return len(self.trajectories)

    @property
    def return_mean(self) -> float | None:
        returns: list[Any] = [trajectory.episode_return for trajectory in self.trajectories]
        return None if None in returns else float(np.mean(returns))

    def check_fits(self, env: Env) -> None:
        ob_space, ac_space = env.observation_space, env.action_space
        for number, trajectory in enumerate(self.trajectories):
            obs, acts = trajectory.obs, trajectory.acts
            if obs.shape[1:] != ob_space.shape:
                problem = f"observations of shape {obs.shape[1:]}, but the env's have {ob_space.shape}"
            elif spaces.is_discrete(ac_space):
                if acts.size == len(acts) and np.isin(acts, np.arange(ac_space.n)).all():
                    continue
                problem = f"actions that are not whole numbers from 0 to {ac_space.n - 1}, as the env's are"
            elif acts.reshape(len(acts), -1).shape[1:] != ac_space.shape:
                problem = f"actions of shape {acts.shape[1:]}, but the env's have {ac_space.shape}"
            else:
                continue
            origin = f" These are of {self.env_id}." if self.env_id else ""
            raise UserError(f"Episode {number} of {self} has {problem}.{origin} Give demonstrations of this task.")
