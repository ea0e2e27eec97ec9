"""The base of every learner, which is also the model that `learn` returns."""

from __future__ import annotations

import collections
import math
from abc import ABC, abstractmethod
from typing import Any, Callable, Iterator

import numpy as np

from baselines_imit import logger
from baselines_imit.engine import advice, cloning, loop, saving
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Batch, Collector, Episode
from baselines_imit.engine.hooks import Hooks
from baselines_imit.engine.settings import LearnerSettings
from baselines_imit.engine.trained_model import TrainedModel
from baselines_imit.engine.validation import Validation
from baselines_imit.runtime import mpi
from baselines_imit.runtime.policy import Policy
from baselines_imit.storage.files import PathLike


class Learner(TrainedModel, ABC):
    """A subclass gives `run_iteration`, and adds what it holds to `state` and `restore`.

    Counters are totals over all ranks.
    """

    episodes_in_means = 40
    steps_are = "env steps"

    def __init__(self, agent: Agent, settings: LearnerSettings, steps_per_iteration: int | None) -> None:
        """`steps_per_iteration` is over all ranks, and None if it varies."""
        super().__init__(agent)
        self.settings, self.steps_per_iteration = settings, steps_per_iteration
        self.face: Any = self  # the model that callbacks see
        self.hooks, self.validation = Hooks(self), Validation(self)
        self.recent_episodes: collections.deque[Episode] = collections.deque(maxlen=self.episodes_in_means)
        self._batches: list[Batch] = []
        self.pretrained_score: list[float] | None = None  # the mean return and length
        self.reset_counters()

    def reset_counters(self) -> None:
        self.iteration = self.counted_steps = self.uncounted_steps = self.num_episodes = 0
        self.seconds = 0.0
        self.history: list[tuple[int, float]] = []  # the steps and the mean return after each iteration
        self.recent_episodes.clear()

    @property
    def num_timesteps(self) -> int:
        """With a callback, this rises at every step."""
        return self.counted_steps + self.uncounted_steps

    @abstractmethod
    def run_iteration(self) -> dict[str, float]:
        """Calls `gather`, learns, and returns the losses to log."""

    def begin(self) -> None:
        """What comes before the first iteration of a run that is not resumed."""
        settings: Any = self.settings
        if getattr(settings, "pretrained", False) and self.pretrained_score is None:
            cloning.pretrain(self.agent, settings)
            self.pretrained_score = self.validation.score()
            if mpi.world().rank == 0 and settings.num_eval:
                mean, length = self.pretrained_score
                logger.info(f"After pre-training the policy scores {mean:.1f} (mean length {length:.0f}).")

    def finish(self) -> None:
        """What comes after the last iteration, before the last model is saved."""

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        """What is saved beside each model, as `<name>-<i>` and `<name>-final`: a function that writes each."""
        return {}

    def gather(self, collector: Collector, policy: Policy | None = None) -> Batch:
        """A batch from the policy as it stands, or from another. It is counted at the end of the iteration."""
        self._batches.append(self.hooks.rollout(collector, policy))
        if self.iteration == 0 and len(self._batches) == 1 and self.settings.uses_demonstrations:
            self.compare_with_demonstrations(self._batches[0].obs.reshape(-1, *self._batches[0].obs.shape[2:]))
        if self.hooks.stopped:
            raise loop.StoppedByCallback
        return self._batches[-1]

    def compare_with_demonstrations(self, obs: np.ndarray) -> None:
        settings: Any = self.settings
        advice.check_observations(settings.demonstrations, self.agent.venv.observation_space, obs)

    def iterate(self) -> Iterator[Learner]:
        """Trains until the limit in the settings, yielding after each iteration."""
        return loop.iterate(self)

    def run(self) -> None:
        collections.deque(self.iterate(), maxlen=0)

    def result(self) -> Any:
        """What `learn` returns: the trained model, or as in the forks `iterate()` if `make_eval_env` was given."""
        if self.settings.make_eval_env is not None:
            return self.iterate()
        self.run()
        return self

    @property
    def planned_iterations(self) -> int | None:
        """None if it cannot be known beforehand."""
        settings, steps = self.settings, self.steps_per_iteration
        return settings.max_iters or (math.ceil(settings.total_timesteps / steps) if steps else 0) or None

    @property
    def fraction_left(self) -> float:
        """Of the run's budget: 1 at the start, and 0 once it is spent or if there is none."""
        settings = self.settings
        for used, limit in (
            (self.counted_steps, settings.total_timesteps),
            (self.iteration, settings.max_iters),
            (self.num_episodes, settings.max_episodes),
        ):
            if limit:
                return max(0.0, 1 - used / limit)
        return 0.0

    def count(self) -> int:
        """Adds every rank's new batches to the counters, and returns the number of episodes that ended in them."""
        batches, self._batches = self._batches, []
        mine = (sum(batch.rewards.size for batch in batches), [it for batch in batches for it in batch.episodes])
        by_rank = mpi.world().allgather(mine)
        episodes = [episode for _, theirs in by_rank for episode in theirs]
        self.counted_steps, self.uncounted_steps = self.counted_steps + sum(steps for steps, _ in by_rank), 0
        self.num_episodes += len(episodes)
        if self.steps_per_iteration is None:  # the means are then of this iteration's episodes, as in BGAIL
            self.recent_episodes.clear()
        self.recent_episodes.extend(episodes)
        self.history.append((self.counted_steps, self.episode_means()[0]))
        return len(episodes)

    def episode_means(self) -> list[float]:
        """The true return and the length of recent episodes."""
        return np.mean(self.recent_episodes or [(np.nan, np.nan)], axis=0).tolist()

    def status(self) -> str:
        """For the progress bar."""
        return f"{self.num_timesteps:,} steps, return {self.episode_means()[0]:.0f}"

    def loss_curves(self) -> dict[str, Any]:
        """What a command plots, by file name: (x label, y label, [points, 2] for training and for a hold-out)."""
        return {}

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        """The row to log after an iteration."""
        mean_return, mean_length = self.episode_means()
        return {
            **losses,
            "EpRewMean": mean_return,
            "EpLenMean": mean_length,
            "EpThisIter": new_episodes,
            "EpisodesSoFar": self.num_episodes,
            "TimestepsSoFar": self.num_timesteps,
            "TimeElapsed": self.seconds,
        }

    def state(self) -> dict[str, Any]:
        """All that training needs to go on exactly. `shared` is equal on all ranks, and `own` is this rank's."""
        shared = {
            "agent": self.agent.state(),
            "counters": [self.iteration, self.counted_steps, self.num_episodes],
            "recent_episodes": list(self.recent_episodes),
            "history": np.array(self.history),
            "pretrained_score": self.pretrained_score,
        }
        own = {"seconds": self.seconds, "returns": self.agent.normalizer.returns, "validation": self.validation.state()}
        return {"shared": shared, "own": own}

    def restore(self, state: dict[str, Any]) -> None:
        shared, own = state["shared"], state["own"]
        self.agent.restore(shared["agent"])
        self.iteration, self.counted_steps, self.num_episodes = shared["counters"]
        self.recent_episodes.clear()
        self.recent_episodes.extend(Episode(*episode) for episode in shared["recent_episodes"])
        self.history = [(int(steps), mean_return) for steps, mean_return in shared["history"].tolist()]
        self.pretrained_score = shared.get("pretrained_score")
        self.seconds, self.agent.normalizer.returns = own["seconds"], own["returns"]
        self.validation.restore(own["validation"])

    def save_state(self, path: PathLike) -> None:
        """Rank 0 writes the state of all ranks. All ranks must call it."""
        saving.write_state(path, self.state())

    def load_state(self, path: PathLike) -> None:
        """Into a learner with the same settings and env. All ranks must call it. An added rank starts afresh."""
        saved, rank = saving.read_state(path), mpi.world().rank
        own = saved["ranks"][rank] if rank < len(saved["ranks"]) else self.state()["own"]
        self.restore({"shared": saved["shared"], "own": own})
