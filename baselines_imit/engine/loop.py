"""The one training loop. Stopping, callbacks, logging, saving and the progress bar are driven from here."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING, Iterator

from baselines_imit import logger
from baselines_imit.callbacks.progress import ProgressBar
from baselines_imit.engine.hooks import Hooks
from baselines_imit.engine.saving import Saver
from baselines_imit.engine.signals import Interrupted, StopSignals
from baselines_imit.runtime import mpi
from baselines_imit.runtime.imports import one_thread

if TYPE_CHECKING:
    from baselines_imit.engine.learner import Learner

SYNC_CHECK_INTERVAL = 20


class StoppedByCallback(Exception):
    """Ends the iteration before its update."""


def iterate(learner: Learner) -> Iterator[Learner]:
    settings, world = learner.settings, mpi.world()
    if settings.resume_from is not None:
        learner.load_state(settings.resume_from)
    if world.rank == 0 and settings.has_budget:
        logger.info(_budget(learner))
    learner.hooks = hooks = Hooks(learner)
    saver, started = Saver(learner), time.monotonic() - learner.seconds
    bar = ProgressBar(learner, shown=learner.face is learner)
    with one_thread(), contextlib.closing(bar), StopSignals(enabled=saver.keeps_state) as signals:
        if learner.iteration == 0 and learner.fraction_left > 0:
            with bar.hidden():
                learner.begin()
            saver.at_start()
        hooks.start()
        while learner.fraction_left > 0:
            steps_before = learner.counted_steps
            try:
                losses = learner.run_iteration()
            except StoppedByCallback:
                learner.count()
                break
            new_episodes = learner.count()
            learner.iteration += 1
            learner.seconds = time.monotonic() - started
            steps_of_each_env = (learner.counted_steps - steps_before) // (world.size * learner.agent.venv.num_envs)
            scores = learner.validation.columns(steps_of_each_env)

            last = learner.fraction_left == 0
            if last or learner.iteration % SYNC_CHECK_INTERVAL == 0:
                world.check_identical("weights or statistics", learner.state()["shared"])
            due = last or learner.iteration == 1 or learner.iteration % settings.log_interval == 0
            if world.rank == 0 and (due or (scores and settings.eval_interval)):
                logger.logkvs({**learner.columns(losses, new_episodes), **scores})
                with bar.hidden():
                    logger.dumpkvs()
            saver.after_iteration()
            bar.show()

            number = signals.received_by_any_rank()
            if number and not last:
                saver.save_state()
                raise Interrupted(number, learner.iteration)
            yield learner
            hooks.between_iterations()
        learner.finish()
        hooks.end()
        saver.at_end()


def _budget(learner: Learner) -> str:
    settings, steps, iterations = learner.settings, learner.steps_per_iteration, learner.planned_iterations
    if settings.max_episodes:
        return f"Training until {settings.max_episodes:,} episodes have ended, counting all ranks."
    if steps is None or iterations is None:
        limit = f"{iterations:,} iterations" if iterations else f"{settings.total_timesteps:,} steps in all"
        varies = " Batches run on to the end of an episode, so their size varies."
        return f"Training for {limit}.{varies if getattr(settings, 'whole_episodes', False) else ''}"
    total = f"{iterations * steps:,} {learner.steps_are}"
    return f"Training for {iterations:,} iterations of {steps:,} steps: {total} in all."
