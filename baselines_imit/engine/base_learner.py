"""What the loop drives and the command line finds: a budget, counters, and an iteration."""

from __future__ import annotations

import collections
import math
from abc import ABC, abstractmethod
from typing import Any, Callable, ClassVar, Dict, Iterator, Mapping, TypeVar

import numpy as np

from baselines_imit import logger
from baselines_imit.engine import loop
from baselines_imit.engine.collector import Episode
from baselines_imit.engine.hooks import Hooks
from baselines_imit.engine.presets import Preset, plain
from baselines_imit.engine.settings import TrainingSettings, import_named_modules
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike

__all__ = ["BaseLearner", "Metrics"]

L = TypeVar("L", bound="BaseLearner")
Metrics = Dict[str, float]


class BaseLearner(ABC):
    """A subclass gives `run_iteration`. Its `Settings` become its flags, and the first of its `presets` the default.

    Counters are totals over all ranks. A learner that holds a policy of this project derives from `Learner`.
    """

    Settings: ClassVar[Any] = TrainingSettings
    presets: ClassVar[Mapping[str, Preset]] = {"defaults": plain}
    resumable: ClassVar[bool] = False
    episodes_in_means = 40
    steps_are = "env steps"

    def __init__(self, settings: TrainingSettings, steps_per_iteration: int | None) -> None:
        """`steps_per_iteration` is over all ranks, and None if it varies."""
        self.settings, self.steps_per_iteration = settings, steps_per_iteration
        self.face: Any = self  # the model that callbacks see
        self.hooks = Hooks(self)  # type: ignore[arg-type]
        self.recent_episodes: collections.deque[Episode] = collections.deque(maxlen=self.episodes_in_means)
        self.pretrained_score: list[float] | None = None  # the mean return and length
        self.reset_counters()

    @classmethod
    def settings_class(cls, values: Mapping[str, Any]) -> Any:
        """The class with every setting of this learner. `values` may choose parts that bring their own."""
        return cls.Settings

    @classmethod
    def create(cls: type[L], env: Env, settings: Any) -> L:
        return cls(env, settings)

    @classmethod
    def settings_from(cls, kwargs: Mapping[str, Any]) -> Any:
        import_named_modules(kwargs)
        return cls.settings_class(kwargs).from_kwargs(kwargs)

    @classmethod
    def learn(cls, *, env: Env, **kwargs: Any) -> Any:
        """Trains on an env or a VecEnv and returns the model. The keywords are the learner's settings.

        With no positive limit the model is returned untrained, or as it was loaded.
        """
        return cls.create(env, cls.settings_from(kwargs)).result()

    def reset_counters(self) -> None:
        self.iteration = self.counted_steps = self.uncounted_steps = self.num_episodes = 0
        self.seconds = 0.0
        self.history: list[tuple[int, float]] = []  # the steps and the mean return after each iteration
        self.recent_episodes.clear()
        self.start_budget()

    def start_budget(self) -> None:
        """`fraction_left` is 1 from here, for a model that trains in stages."""
        self.first_step, self.first_iteration = self.counted_steps, self.iteration

    @property
    def num_timesteps(self) -> int:
        """With a callback, this rises at every step."""
        return self.counted_steps + self.uncounted_steps

    @property
    def planned_iterations(self) -> int | None:
        """None if it cannot be known beforehand."""
        if self.settings.max_iters:
            return self.settings.max_iters
        if self.settings.total_timesteps and self.steps_per_iteration:
            return math.ceil(self.settings.total_timesteps / self.steps_per_iteration)
        return None

    @property
    def upkeep_stride(self) -> int:
        """How many iterations count as one, for saving the state and for checking that the run's files are there."""
        return 1

    @property
    def fraction_left(self) -> float:
        """Of the run's budget: 1 at the start, and 0 once it is spent or if there is none."""
        settings = self.settings
        for first, now, limit in (
            (self.first_step, self.counted_steps, settings.total_timesteps),
            (self.first_iteration, self.iteration, settings.max_iters),
            (0, self.num_episodes, settings.max_episodes),
        ):
            if now < limit:
                return 1 - (now - first) / (limit - first)
        return 0.0

    def iterate(self: L) -> Iterator[L]:
        """Trains until the limit in the settings, yielding after each iteration."""
        return loop.iterate(self)

    def run(self) -> None:
        for _ in self.iterate():
            pass

    def result(self) -> Any:
        """What `learn` returns: the trained model, or as in the forks `iterate()` if `make_eval_env` was given."""
        if self.settings.make_eval_env is not None:
            return self.iterate()
        self.run()
        return self

    # The loop calls the following, in this order.

    def announce(self) -> None:
        """Says how long the run will be."""
        settings, steps, iterations = self.settings, self.steps_per_iteration, self.planned_iterations
        if settings.max_episodes:
            logger.info(f"Training until {settings.max_episodes:,} episodes have ended, counting all ranks.")
        elif steps is not None and iterations is not None:
            total = f"{iterations * steps:,} {self.steps_are}"
            logger.info(f"Training for {iterations:,} iterations of {steps:,} steps: {total} in all.")
        else:
            limit = f"{iterations:,} iterations" if iterations else f"{settings.total_timesteps:,} steps in all"
            varies = " Batches run on to the end of an episode, so their size varies."
            logger.info(f"Training for {limit}.{varies if getattr(settings, 'whole_episodes', False) else ''}")

    def begin(self) -> None:  # noqa: B027
        """What comes before the first iteration of a run that is not resumed."""

    @abstractmethod
    def run_iteration(self) -> Metrics:
        """Takes steps, learns from them, and returns the metrics to log."""

    def count(self) -> int:
        """Adds the iteration's steps to the counters, and returns the number of episodes that ended in it."""
        return 0

    def evaluation_metrics(self, new_steps: int) -> Metrics:
        return {}

    def check_ranks_agree(self) -> None:  # noqa: B027
        """Raises an error if the ranks have drifted apart."""

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        """The row to log after an iteration whose metrics were `losses`."""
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

    def log(self, row: Metrics) -> None:
        logger.logkvs(row)
        logger.dumpkvs()

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        """What is saved beside each model, as `<name>-<i>` and `<name>-final`: a function that writes each."""
        return {}

    def status(self) -> str:
        """For the progress bar."""
        return f"{self.num_timesteps:,} steps, return {self.episode_means()[0]:.0f}"

    def finish(self) -> None:  # noqa: B027
        """What comes after the last iteration, before the last model is saved."""

    def episode_means(self) -> list[float]:
        """The environment return and the length of recent episodes."""
        return np.mean(self.recent_episodes or [(np.nan, np.nan)], axis=0).tolist()

    def loss_curves(self) -> dict[str, Any]:
        """What a command plots, by file name: (x label, y label, [points, 2] for the training and validation sets)."""
        return {}
