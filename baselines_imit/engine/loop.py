"""The one training loop. Stopping, callbacks, logging, saving and the progress bar are driven from here."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Iterator

import numpy as np

from baselines_imit.callbacks.progress import ProgressBar
from baselines_imit.engine import advice
from baselines_imit.engine.hooks import Hooks
from baselines_imit.engine.saving import Saver
from baselines_imit.engine.signals import SIGNALS, Interrupted, StopSignals
from baselines_imit.runtime import mpi
from baselines_imit.runtime.imports import one_thread

__all__ = ["Loop", "StoppedByCallback", "iterate"]

SYNC_CHECK_INTERVAL = 20


class StoppedByCallback(Exception):
    """Ends the iteration before its update."""


def iterate(learner: Any) -> Iterator[Any]:
    """Runs a BaseLearner until its budget is spent, and yields it after each iteration."""
    loop = Loop(learner)
    with loop.running():
        while learner.fraction_left > 0:
            try:
                metrics = learner.run_iteration()
            except StoppedByCallback:
                learner.count()
                break
            loop.end_iteration(metrics)
            yield learner
            learner.hooks.between_iterations()


class Loop:
    """What happens around the iterations. Another library's `learn` calls `end_iteration` from its own callback."""

    def __init__(self, learner: Any) -> None:
        self._learner, settings = learner, learner.settings
        if settings.init_fn is not None:
            settings.init_fn()
        if settings.resume_from is not None:
            learner.load_state(settings.resume_from)
        if settings.has_budget and mpi.world().rank == 0:
            learner.announce()
        if settings.has_budget and learner.iteration == 0 and learner.fraction_left == 0:
            advice.warn_of_empty_budget(settings.total_timesteps, learner.steps_per_iteration)
        learner.hooks = Hooks(learner)
        self._saver = Saver(learner, saves_state=learner.resumable)
        self._signals = StopSignals(enabled=self._saver.keeps_state and learner.resumable)
        self._bar = ProgressBar(learner, shown=learner.face is learner)
        self._started = time.monotonic() - learner.seconds
        self._counted_steps = learner.counted_steps

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        learner = self._learner
        with one_thread(), contextlib.closing(self._bar), self._signals:
            if learner.iteration == 0 and learner.fraction_left > 0:
                with self._bar.hidden():
                    learner.begin()
                self._saver.at_start()
            learner.hooks.start()
            yield
            with self._bar.hidden():
                learner.finish()
            learner.hooks.end()
            self._saver.at_end()

    def end_iteration(self, metrics: dict[str, float]) -> None:
        """Counts, evaluates, logs and saves. Raises Interrupted, after saving, if a signal has come."""
        learner, settings = self._learner, self._learner.settings
        new_episodes = learner.count()
        learner.iteration += 1
        learner.seconds = time.monotonic() - self._started
        new_steps = learner.counted_steps - self._counted_steps
        self._counted_steps = learner.counted_steps
        evaluation = learner.evaluation_metrics(new_steps)

        is_last = learner.fraction_left == 0
        if is_last or learner.iteration % SYNC_CHECK_INTERVAL == 0:
            learner.check_ranks_agree()
        is_due = is_last or learner.iteration == 1 or learner.iteration % settings.log_interval == 0
        if mpi.world().rank == 0 and (is_due or (evaluation and settings.eval_interval)):
            with self._bar.hidden():
                learner.log({**learner.columns(metrics, new_episodes), **evaluation})
        files_are_lost, signal_number = self._troubles_of_any_rank()
        if files_are_lost:
            self._saver.rescue_and_stop()
        self._saver.after_iteration()
        self._bar.show()

        if signal_number and not is_last:
            self._saver.save_state()
            raise Interrupted(signal_number, learner.iteration)
        if settings.update_fn is not None:
            settings.update_fn(learner.iteration)

    def _troubles_of_any_rank(self) -> tuple[bool, int]:
        """Whether the run's files are lost, and the number of a signal to stop, or 0. They share one collective."""
        if not self._saver.keeps_state:
            return False, 0
        is_lost = self._learner.iteration % self._learner.upkeep_stride == 0 and self._saver.has_lost_files()
        lost, *counts = mpi.world().sum(np.array([is_lost, *self._signals.received()], np.int32))
        return bool(lost), next((int(number) for number, count in zip(SIGNALS, counts) if count), 0)
