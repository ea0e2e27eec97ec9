"""Choosing, splitting and batching demonstrations. The learners do theirs with these functions."""

from __future__ import annotations

import copy
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.demos.files import load_demonstrations
from baselines_imit.demos.pairs import thin
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime.errors import UserError


def select(trajectories: Sequence[Trajectory], count: int | None, fraction: float = 1.0) -> list[Trajectory]:
    """The first `count`, or a `fraction` of them all: at least one, and the same ones in every run."""
    if count is not None and not 1 <= count <= len(trajectories):
        raise UserError(f"Cannot take {count} of {len(trajectories)} episodes. Ask for 1 to {len(trajectories)}.")
    if not 0 < fraction <= 1:
        raise UserError(f"The fraction of episodes must be above 0 and up to 1, not {fraction}.")
    if count is not None and fraction < 1:
        raise UserError("Give a number of episodes or a fraction of them, not both.")
    drawn = np.random.RandomState(0).permutation(len(trajectories))[: max(1, round(fraction * len(trajectories)))]
    return [trajectories[index] for index in np.sort(drawn)[:count]]


def holdout_split(size: int, fraction: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, of which there is always one, and those of the validation set."""
    if not 0 <= fraction < 1:
        raise UserError(f"The validation fraction must be at least 0 and below 1, not {fraction}.")
    order, held = rng.permutation(size), min(size - 1, round(fraction * size))
    return order[held:], order[:held]


class Dataset:
    """The steps of some demonstrations, in `obs`, `acts`, and if asked for `next_obs` and `dones`.

    `source` is a path, trajectories or arrays. `subsample` keeps every so-many-th step, as the learners do.
    """

    def __init__(
        self,
        source: Any,
        num_trajectories: int | None = None,
        fraction: float = 1.0,
        subsample: int = 1,
        with_next: bool = False,
    ) -> None:
        if subsample < 1:
            raise UserError(f"subsample must be at least 1, not {subsample}.")
        trajectories = select(load_demonstrations(source), num_trajectories, fraction)
        pairs = thin(trajectories, None, subsample, with_next)
        self.pairs = pairs._replace(acts=pairs.acts.reshape(len(pairs.acts), *trajectories[0].acts.shape[1:]))

    def __len__(self) -> int:
        return len(self.pairs.obs)

    def __getattr__(self, name: str) -> Any:
        if name not in ("obs", "acts", "next_obs", "dones", "episodes"):
            raise AttributeError(name)
        return getattr(self.pairs, name)

    def statistics(self) -> dict[str, np.ndarray]:
        """obs_mean, obs_std, obs_min, obs_max and the same of acts, for each entry. Spreads are the population's."""
        measures: dict[str, Any] = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max}
        columns = {"obs": self.obs.astype(np.float64), "acts": self.acts.astype(np.float64)}
        return {f"{name}_{key}": of(column, 0) for name, column in columns.items() for key, of in measures.items()}

    def split(self, holdout: float, seed: int = 0) -> tuple[Dataset, Dataset]:
        """A training set, and a random `holdout` share of the steps."""
        training, held = copy.copy(self), copy.copy(self)
        training.pairs, held.pairs = map(
            self.pairs.take, holdout_split(len(self), holdout, np.random.default_rng(seed))
        )
        return training, held

    def batches(self, size: int, seed: int | None = 0, drop_last: bool = True) -> Iterator[dict[str, np.ndarray]]:
        """One shuffled pass, as dicts of arrays."""
        if size < 1 or (drop_last and size > len(self)):
            raise UserError(f"A batch of {size} cannot be drawn from {len(self)} steps. Ask for 1 to {len(self)}.")
        order = np.random.default_rng(seed).permutation(len(self))
        starts = range(0, len(self) - (size - 1) * drop_last, size)
        batches = (self.pairs.take(order[start : start + size])._asdict() for start in starts)
        return ({name: it for name, it in batch.items() if it is not None} for batch in batches)
