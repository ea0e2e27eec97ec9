"""Single steps, apart from their episodes."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.demos.files import in_memory
from baselines_imit.demos.obs_parts import ObsParts, join
from baselines_imit.demos.trajectory import Demonstrations, Trajectory
from baselines_imit.demos.values import as_arrays
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

PARTS = ("obs", "acts", "next_obs", "dones")


@dataclass(frozen=True, eq=False)
class Transitions:
    """N steps. Where `dones` is true an episode ended, and `next_obs` is its last observation. `infos` is not used."""

    obs: np.ndarray
    acts: np.ndarray
    infos: Any
    next_obs: np.ndarray
    dones: np.ndarray
    rews: np.ndarray | None = None
    obs_parts: ObsParts | None = None  # as in a Trajectory

    def __post_init__(self) -> None:
        for name in ("obs", "next_obs"):
            if isinstance(getattr(self, name), Mapping):
                joined, parts = join(as_arrays(getattr(self, name), name))
                object.__setattr__(self, name, joined)
                object.__setattr__(self, "obs_parts", parts)
        for name in PARTS:
            object.__setattr__(self, name, np.asarray(getattr(self, name), bool if name == "dones" else None))
        lengths = {name: np.shape(getattr(self, name))[:1] for name in PARTS}
        if len(set(lengths.values())) > 1 or self.obs.shape != self.next_obs.shape or self.dones.ndim != 1:
            shapes = ", ".join(f"{name} {getattr(self, name).shape}" for name in PARTS)
            raise UserError(f"Transitions need a row of each part for each step, but the shapes are {shapes}.")

    def __len__(self) -> int:
        return len(self.obs)

    def __getitem__(self, rows: Any) -> Transitions:
        """`rows` is a slice or an array of indices."""
        rews = None if self.rews is None else self.rews[rows]
        parts = {name: getattr(self, name)[rows] for name in PARTS}
        return Transitions(infos=None, rews=rews, obs_parts=self.obs_parts, **parts)

    def fitted_to(self, env: Env) -> Transitions:
        """With observations and actions as this env has them. Steps of another task are refused."""
        both = [Trajectory(obs, self.acts, obs_parts=self.obs_parts) for obs in (self.obs, self.next_obs)]
        now, later = Demonstrations(both).fitted_to(env).trajectories
        return dataclasses.replace(self, obs=now.obs, acts=now.acts, next_obs=later.obs, obs_parts=now.obs_parts)

    @classmethod
    def of(cls, steps: Any) -> Transitions:
        """From a mapping or an object that has obs, acts, next_obs and dones."""
        parts = steps if isinstance(steps, Mapping) else {it: getattr(steps, it) for it in PARTS if hasattr(steps, it)}
        missing = [name for name in PARTS if name not in parts]
        if missing:
            raise UserError(f"A batch of transitions lacks {', '.join(missing)}. Give all of {', '.join(PARTS)}.")
        return cls(infos=None, obs_parts=getattr(steps, "obs_parts", None), **{name: parts[name] for name in PARTS})


def flatten_trajectories(trajectories: Sequence[Any]) -> Transitions:
    """All steps in order. An episode whose last observation is not known loses its last step, and has no `done`."""
    episodes = in_memory(trajectories).trajectories
    steps = [len(it.obs) - 1 for it in episodes]
    rewards = [it.rews[:count] for it, count in zip(episodes, steps) if it.rews is not None]
    return Transitions(
        obs=np.concatenate([it.obs[:-1] for it in episodes]),
        acts=np.concatenate([it.acts[:count] for it, count in zip(episodes, steps)]),
        infos=None,
        next_obs=np.concatenate([it.next_observations for it in episodes]),
        dones=np.concatenate([np.arange(count) == len(it) - 1 for it, count in zip(episodes, steps)]),
        rews=np.concatenate(rewards) if len(rewards) == len(episodes) else None,
        obs_parts=episodes[0].obs_parts,
    )
