"""Single steps, apart from their episodes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.demos.files import in_memory
from baselines_imit.runtime.errors import UserError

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

    def __post_init__(self) -> None:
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
        return Transitions(self.obs[rows], self.acts[rows], None, self.next_obs[rows], self.dones[rows], rews)

    @classmethod
    def of(cls, steps: Any) -> Transitions:
        """From a mapping or an object that has obs, acts, next_obs and dones."""
        parts = steps if isinstance(steps, Mapping) else {it: getattr(steps, it) for it in PARTS if hasattr(steps, it)}
        missing = [name for name in PARTS if name not in parts]
        if missing:
            raise UserError(f"A batch of transitions lacks {', '.join(missing)}. Give all of {', '.join(PARTS)}.")
        return cls(infos=None, **{name: parts[name] for name in PARTS})


def flatten_trajectories(trajectories: Sequence[Any]) -> Transitions:
    """All steps in order. An episode whose last observation is not known loses its last step, and has no `done`."""
    episodes = in_memory(trajectories).trajectories
    steps = [len(it.obs) - 1 for it in episodes]
    rewards = [it.rews[:count] for it, count in zip(episodes, steps) if it.rews is not None]
    return Transitions(
        obs=np.concatenate([it.obs[:-1] for it in episodes]),
        acts=np.concatenate([it.acts[:count] for it, count in zip(episodes, steps)]),
        infos=None,
        next_obs=np.concatenate([it.obs[1:] for it in episodes]),
        dones=np.concatenate([np.arange(count) == len(it) - 1 for it, count in zip(episodes, steps)]),
        rews=np.concatenate(rewards) if len(rewards) == len(episodes) else None,
    )
