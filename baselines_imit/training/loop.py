"""The one training loop. Stopping, callbacks, logging, saving and the progress bar are driven from here."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Iterator

from threadpoolctl import threadpool_limits

from baselines_imit import logger
from baselines_imit.core import mpi
from baselines_imit.training.progress import ProgressBar
from baselines_imit.training.saving import Saver

if TYPE_CHECKING:
    from baselines_imit.training.learner import Learner

SYNC_CHECK_INTERVAL = 20


def iterate(learner: Learner) -> Iterator[Learner]:
    settings, is_root = learner.settings, mpi.world().rank == 0
    saver = Saver(learner)
    if is_root and learner.fraction_left > 0:
        logger.info(_budget(learner))
    started = time.monotonic() - learner.seconds
    with threadpool_limits(1), ProgressBar(learner) as bar:
        _call_back(learner)
        while learner.fraction_left > 0:
            row = learner.run_iteration()
            learner.iteration += 1
            learner.seconds = time.monotonic() - started
            last = learner.fraction_left == 0
            if last or learner.iteration % SYNC_CHECK_INTERVAL == 0:
                mpi.world().check_identical("weights or statistics", learner.state()["shared"])
            if is_root and (last or learner.iteration % settings.log_interval == 0):
                logger.logkvs(row)
                logger.logkv("EpisodesSoFar", learner.num_episodes)
                logger.logkv("TimestepsSoFar", learner.num_timesteps)
                logger.logkv("TimeElapsed", learner.seconds)
                with bar.hidden():
                    logger.dumpkvs()
            saver.after_iteration()
            bar.show(row["EpRewMean"])
            yield learner
            _call_back(learner)
    saver.at_end()


def _call_back(learner: Learner) -> None:
    """Calls the user's function with the names that baselines' loop had among its locals. Its result is ignored."""
    if learner.settings.callback is not None:
        names = {
            "self": learner,
            "pi": learner,
            "env": learner.agent.venv,
            "iters_so_far": learner.iteration,
            "timesteps_so_far": learner.num_timesteps,
            "episodes_so_far": learner.num_episodes,
            "rewbuffer": [episode.true_return for episode in learner.recent_episodes],
            "lenbuffer": [episode.length for episode in learner.recent_episodes],
        }
        learner.settings.callback(names, globals())


def _budget(learner: Learner) -> str:
    settings, steps = learner.settings, learner.steps_per_iteration
    if settings.max_episodes:
        return f"Training until {settings.max_episodes:,} episodes have ended, counting all ranks."
    if steps is None:
        limit = (
            f"{settings.max_iters:,} iterations" if settings.max_iters else f"{settings.total_timesteps:,} steps in all"
        )
        return f"Training for {limit}. Batches run on to the end of an episode, so their size varies."
    iterations = settings.max_iters or math.ceil(settings.total_timesteps / steps)
    return f"Training for {iterations:,} iterations of {steps:,} steps: {iterations * steps:,} env steps in all."
