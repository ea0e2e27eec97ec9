"""The base of every learner, which is also the model that `learn` returns."""

from __future__ import annotations

import collections
from abc import ABC, abstractmethod
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.core import archive, mpi
from baselines_imit.core.errors import UserError
from baselines_imit.core.files import PathLike, user_path
from baselines_imit.core.model_file import read_model
from baselines_imit.core.spaces import as_input
from baselines_imit.training import loop
from baselines_imit.training.agent import Agent
from baselines_imit.training.collector import Batch, Episode
from baselines_imit.training.settings import LearnerSettings

STATE_VERSION = 1
RECENT_EPISODES = 40


class Learner(ABC):
    """A subclass gives `run_iteration`, and adds what it holds to `state` and `restore`.

    Counters are totals over all ranks.
    """

    initial_state = None

    def __init__(self, agent: Agent, settings: LearnerSettings, steps_per_iteration: int | None) -> None:
        """`steps_per_iteration` is over all ranks, and None if it varies."""
        self.agent, self.settings, self.steps_per_iteration = agent, settings, steps_per_iteration
        self.iteration = self.num_timesteps = self.num_episodes = 0
        self.seconds = 0.0
        self.recent_episodes: collections.deque[Episode] = collections.deque(maxlen=RECENT_EPISODES)
        self._sampling = agent.streams.own("predict")

    @abstractmethod
    def run_iteration(self) -> dict[str, float]:
        """Collects and learns once; returns the columns to log."""

    def iterate(self) -> Iterator[Learner]:
        """Trains until the limit in the settings, yielding after each iteration."""
        return loop.iterate(self)

    def run(self) -> None:
        collections.deque(self.iterate(), maxlen=0)

    @property
    def fraction_left(self) -> float:
        """Of the run's budget: 1 at the start, and 0 once it is spent or if there is none."""
        settings = self.settings
        for used, limit in (
            (self.num_timesteps, settings.total_timesteps),
            (self.iteration, settings.max_iters),
            (self.num_episodes, settings.max_episodes),
        ):
            if limit:
                return max(0.0, 1 - used / limit)
        return 0.0

    def count(self, batches: Sequence[Batch], only_these: bool = False) -> dict[str, float]:
        """Adds every rank's batches to the counters, and returns the episode columns.

        The means are over the last 40 episodes, which with `only_these` must be from these batches.
        """
        mine = (sum(batch.rewards.size for batch in batches), [it for batch in batches for it in batch.episodes])
        by_rank = mpi.world().allgather(mine)
        episodes = [episode for _, theirs in by_rank for episode in theirs]
        self.num_timesteps += sum(steps for steps, _ in by_rank)
        self.num_episodes += len(episodes)
        if only_these:
            self.recent_episodes.clear()
        self.recent_episodes.extend(episodes)
        mean_return, mean_length = np.mean(self.recent_episodes or [(np.nan, np.nan)], axis=0).tolist()
        return {"EpRewMean": mean_return, "EpLenMean": mean_length, "EpThisIter": len(episodes)}

    def step(
        self, observation: Any, stochastic: bool = True, **_: Any
    ) -> tuple[np.ndarray, np.ndarray, None, np.ndarray]:
        """(unclipped actions, values, state, neglogp) for what the env given to `learn` emits. Always batched."""
        return self.agent.pi.step(self._as_inputs(observation), stochastic)

    def value(self, observation: Any, *_: Any, **__: Any) -> np.ndarray:
        return self.agent.pi.value(self._as_inputs(observation))

    def _as_inputs(self, observation: Any) -> Any:
        observation = as_input(self.agent.venv.observation_space, observation)
        return observation if self.agent.normalizer.adopted else self.agent.inputs(observation)

    def predict(self, obs: Any, state: Any = None, deterministic: bool = True) -> tuple[np.ndarray, Any]:
        """(actions, state) for raw observations, with actions clipped to their space."""
        policy = self.agent.actor()
        policy.rng = self._sampling
        return policy.predict(obs, state, deterministic)

    def __getattr__(self, name: str) -> Any:
        """baselines returned the policy itself, so its tensors are found here too."""
        if name in ("X", "pd", "pdtype", "pi", "vf", "action", "neglogp", "rms", "sess"):
            return getattr(self.agent.pi, name)
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def save(self, save_path: PathLike) -> None:
        """Writes the model file: weights and input scaling."""
        self.agent.model_file().write(save_path)

    def load(self, load_path: PathLike) -> None:
        self.agent.load(read_model(load_path))

    def state(self) -> dict[str, Any]:
        """All that training needs to go on exactly. `shared` is equal on all ranks, and `own` is this rank's."""
        counters = [self.iteration, self.num_timesteps, self.num_episodes]
        shared = {"agent": self.agent.state(), "counters": counters, "recent_episodes": list(self.recent_episodes)}
        return {"shared": shared, "own": {"seconds": self.seconds, "returns": self.agent.normalizer.returns}}

    def restore(self, state: dict[str, Any]) -> None:
        shared, own = state["shared"], state["own"]
        self.agent.restore(shared["agent"])
        self.iteration, self.num_timesteps, self.num_episodes = shared["counters"]
        self.recent_episodes.clear()
        self.recent_episodes.extend(Episode(*episode) for episode in shared["recent_episodes"])
        self.seconds, self.agent.normalizer.returns = own["seconds"], own["returns"]

    def save_state(self, path: PathLike) -> None:
        """Rank 0 writes the state of all ranks. All ranks must call it."""
        world, state = mpi.world(), self.state()
        ranks = world.allgather(state["own"])
        if world.rank == 0:
            archive.write(user_path(path), "state", STATE_VERSION, {"shared": state["shared"], "ranks": ranks})

    def load_state(self, path: PathLike) -> None:
        """Into a learner with the same settings, env and number of ranks. All ranks must call it."""
        world = mpi.world()
        with archive.reading(user_path(path), "state", STATE_VERSION) as tree:
            if len(tree["ranks"]) != world.size:
                raise UserError(f"{path} was written by {len(tree['ranks'])} ranks, not {world.size}. Start as many.")
            self.restore({"shared": tree["shared"], "own": tree["ranks"][world.rank]})
