"""The pairs of a demonstration file of any format that is read, in batches."""

from __future__ import annotations

import numpy as np

from baselines_imit import logger
from baselines_imit.demos import load_demonstrations
from baselines_imit.engine.discriminator.expert_data import ExpertSampler, Pairs
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike


class Dset:
    """Reads rows in passes, and starts a new pass when a batch does not fit. Its seed is from NumPy's generator."""

    def __init__(self, inputs: np.ndarray, labels: np.ndarray, randomize: bool) -> None:
        self.inputs, self.labels, self.randomize, self.num_pairs = inputs, labels, randomize, len(inputs)
        self.init_pointer()

    def init_pointer(self) -> None:
        """Starts a new pass."""
        pairs = Pairs(self.inputs, self.labels, np.zeros(self.num_pairs, int))
        self._sampler = ExpertSampler(pairs, "pairs", np.random.default_rng(np.random.randint(2**31)))
        self.pointer = 0

    def get_next_batch(self, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
        """A negative size gives all rows."""
        if batch_size < 0:
            return self.inputs, self.labels
        if self.randomize:
            return self._sampler.draw(batch_size)[:2]
        start = self.pointer if self.pointer + batch_size <= self.num_pairs else 0
        self.pointer = start + batch_size
        return self.inputs[start : self.pointer], self.labels[start : self.pointer]


class Mujoco_Dset:
    """The first `traj_limitation` episodes, or all if it is negative. The first `train_fraction` of pairs are 'train'.

    `obs` is [pairs, obs] and `acs` [pairs, A]. `rets` holds each episode's return, or NaN if the file has none.
    """

    def __init__(
        self, expert_path: PathLike, train_fraction: float = 0.7, traj_limitation: int = -1, randomize: bool = True
    ) -> None:
        if traj_limitation == 0 or not 0 <= train_fraction <= 1:
            raise UserError("traj_limitation must be positive, or -1 for all, and train_fraction from 0 to 1.")
        episodes = load_demonstrations(expert_path)[: None if traj_limitation < 0 else traj_limitation]
        self.obs = np.concatenate([it.obs[: len(it)].reshape(len(it), -1) for it in episodes])
        self.acs = np.concatenate([it.acts.reshape(len(it), -1) for it in episodes])
        self.rets = np.array([it.episode_return for it in episodes], float)
        self.avg_ret, self.std_ret = self.rets.mean(), self.rets.std()
        self.num_traj, self.num_transition, self.randomize = len(episodes), len(self.obs), randomize
        cut = int(self.num_transition * train_fraction)
        self.dset, self.train_set, self.val_set = (
            Dset(self.obs[rows], self.acs[rows], randomize) for rows in (slice(None), slice(cut), slice(cut, None))
        )
        self.log_info()

    def log_info(self) -> None:
        logger.info(
            f"{self.num_traj} episodes, {self.num_transition:,} steps, return {self.avg_ret:.1f} +/- {self.std_ret:.1f}"
        )

    def plot(self) -> None:
        """Writes histogram_rets.png, of the episodes' returns."""
        from matplotlib.figure import Figure

        figure = Figure()
        figure.subplots().hist(self.rets)
        figure.savefig("histogram_rets.png")

    def get_next_batch(self, batch_size: int, split: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """(observations, actions). A negative size gives all."""
        sets = {None: self.dset, "train": self.train_set, "val": self.val_set}
        if split not in sets:
            raise UserError(f"split must be None, 'train' or 'val', not {split!r}.")
        return sets[split].get_next_batch(batch_size)
