"""Behavioural cloning with the arguments of stable-baselines' `pretrain` and `ExpertDataset`."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from baselines_imit.algorithms.cloning import Cloner
from baselines_imit.demos import load_demonstrations
from baselines_imit.demos.dataset import Dataset
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import one_thread

__all__ = ["ExpertDataset", "pretrain"]


class ExpertDataset:
    """Demonstrations for `pretrain`: a file of any format that is read, or `traj_data` in memory.

    `traj_limitation` keeps the first so many episodes, if it is positive. Minibatches are always shuffled.
    """

    def __init__(
        self,
        expert_path: Any = None,
        traj_data: Any = None,
        train_fraction: float = 0.7,
        batch_size: int = 64,
        traj_limitation: int = -1,
        randomize: bool = True,
        verbose: int = 1,
        sequential_preprocessing: bool = False,
    ) -> None:
        if (expert_path is None) == (traj_data is None):
            raise UserError("Give one of expert_path and traj_data.")
        trajectories = load_demonstrations(traj_data if expert_path is None else expert_path)
        trajectories = trajectories[:traj_limitation] if traj_limitation > 0 else trajectories
        if not all(trajectory.has_actions for trajectory in trajectories):
            raise UserError("These demonstrations have no actions to clone. Use --alg=bco.")
        pairs = Dataset(trajectories).pairs
        self.observations, self.actions = pairs.obs, pairs.acts
        self.returns = np.array([trajectory.episode_return for trajectory in trajectories], float)
        self.num_traj, self.num_transition = len(trajectories), len(self.actions)
        self.avg_ret, self.std_ret = float(self.returns.mean()), float(self.returns.std())
        self.train_fraction, self.batch_size = train_fraction, batch_size
        if verbose:
            self.log_info()

    def log_info(self) -> None:
        if mpi.world().rank == 0:
            size = f"{self.num_traj:,} episodes, {self.num_transition:,} steps"
            print(f"Demonstrations: {size}, return {self.avg_ret:.1f} +/- {self.std_ret:.1f}.")


def _as_expert_dataset(dataset: Any) -> Any:
    """Anything with `observations` and `actions`. stable-baselines' own class has its split in two loaders."""
    if isinstance(dataset, Dataset):
        return _Pairs(dataset.pairs.obs, dataset.pairs.acts)
    if hasattr(dataset, "train_loader"):
        fraction = len(dataset.train_loader.original_indices) / len(dataset.actions)
        return _Pairs(dataset.observations, dataset.actions, fraction, dataset.train_loader.batch_size)
    return dataset if isinstance(dataset, ExpertDataset) else ExpertDataset(dataset, verbose=0)


@dataclasses.dataclass
class _Pairs:
    observations: np.ndarray
    actions: np.ndarray
    train_fraction: float = 0.7
    batch_size: int = 64


def pretrain(model: Any, dataset: Any, epochs: int, lr: float, adam_epsilon: float, val_interval: int | None) -> None:
    """Minimises the squared error of Box actions, and -log pi of others. The last epoch's weights are kept."""
    data, agent = _as_expert_dataset(dataset), model.agent
    ob_space, ac_space = agent.venv.observation_space, agent.venv.action_space
    obs, actions = spaces.as_batch(ob_space, np.asarray(data.observations)), np.asarray(data.actions)
    if obs.shape[1:] != ob_space.shape or actions.size != len(obs) * np.prod(ac_space.shape):
        raise UserError(
            f"The demonstrations have observations {obs.shape[1:]} and actions {actions.shape[1:]}, but the model has "
            f"{spaces.summary(ob_space)} and {spaces.summary(ac_space)}. Give demonstrations of its own env."
        )
    if agent.pi.S is not None:
        raise UserError("pretrain needs a feed-forward policy. Give the model another one.")
    settings = dataclasses.replace(
        model.settings,
        bc_loss="squared_error",
        bc_lr=lr,
        bc_batch_size=data.batch_size,
        bc_holdout=1 - data.train_fraction,
    )
    with one_thread():
        cloner = Cloner(agent, settings, obs)
        cloner.driver.adam.epsilon = adam_epsilon
        if not agent.normalizer.wrapper.has_statistics and not agent.knows_its_inputs:
            agent.update_statistics(obs[mpi.world().rank :: mpi.world().size])  # or their first update undoes this
        for epoch in range(1, epochs + 1):
            metrics = cloner.epoch(actions.reshape(len(obs), *ac_space.shape), 1.0)
            if model.verbose and mpi.world().rank == 0 and epoch % (val_interval or max(1, epochs // 10)) == 0:
                validation = metrics.get("bc_holdout_loss", np.nan)
                print(f"Epoch {epoch}: training loss {metrics['bc_loss']:.6f}, validation loss {validation:.6f}")
