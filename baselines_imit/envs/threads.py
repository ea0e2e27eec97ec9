"""Runs simulators on several threads, for as long as that is faster than one.

`mj_step` releases the interpreter lock, and each simulator has its own MjData, so the thread changes no result.
"""

from __future__ import annotations

import collections
import os
import queue
import threading
import time
import weakref
from typing import Any, Callable, Sequence

from baselines_imit.runtime import mpi

__all__ = ["Threads", "Trials", "default_threads"]

MAX_THREADS = 8  # by default, since the Python between two simulators runs on one thread at a time
CALLS_BETWEEN_TRIALS = 2048
TRIAL_PAIRS = 12  # a trial times this many calls on one thread, each followed by one on all threads
WINS_NEEDED = 9
WINNING_RATIO = 0.9

Job = Callable[[], Any]


def default_threads() -> int:
    """The cores that this process may use. One under several ranks or in a sweep, which fill the cores themselves."""
    if mpi.world().size > 1 or os.environ.get("BASELINES_IMIT_LONE"):
        return 1
    return min(len(mpi.usable_cores()), MAX_THREADS)


class Trials:
    """Does the same work on one thread or on several, whichever was faster in a short trial that is repeated."""

    def __init__(self) -> None:
        self._calls, self._wins, self._seconds_alone = 0, 0, 0.0

    def run(self, alone: Job, together: Job) -> Any:
        phase = self._calls % CALLS_BETWEEN_TRIALS
        self._calls += 1
        if phase >= 2 * TRIAL_PAIRS:
            return together() if self._wins >= WINS_NEEDED else alone()
        if phase == 0:
            self._wins = 0
        start = time.perf_counter()
        if phase % 2 == 0:
            result = alone()
            self._seconds_alone = time.perf_counter() - start
        else:
            result = together()
            self._wins += time.perf_counter() - start < WINNING_RATIO * self._seconds_alone
        return result


class Threads:
    """`count` includes the caller's thread. With `only_if_faster`, Trials decide whether the others are used."""

    def __init__(self, count: int, only_if_faster: bool) -> None:
        self._helpers, self._trials = count - 1, Trials() if only_if_faster else None
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self._helpers):
            threading.Thread(target=_help, args=(self._requests,), daemon=True).start()
        self.close = weakref.finalize(self, _dismiss, self._requests, self._helpers)

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """The jobs' results, in their order."""
        if not self._helpers:
            return [job() for job in jobs]
        if self._trials is None:
            return self._run_together(jobs)
        return self._trials.run(alone=lambda: [job() for job in jobs], together=lambda: self._run_together(jobs))

    def _run_together(self, jobs: Sequence[Job]) -> list[Any]:
        """Each thread takes the next job that waits, so nobody waits for a helper that wakes up late."""
        waiting = collections.deque(enumerate(jobs))
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self._helpers):
            self._requests.put((waiting, finished))
        _work(waiting, finished)

        results: list[Any] = [None] * len(jobs)
        for index, result, error in [finished.get() for _ in jobs]:
            if error is not None:
                raise error
            results[index] = result
        return results


def _work(waiting: collections.deque[tuple[int, Job]], finished: queue.SimpleQueue[Any]) -> None:
    while True:
        try:
            index, job = waiting.popleft()
        except IndexError:
            return
        try:
            finished.put((index, job(), None))
        except Exception as error:
            finished.put((index, None, error))


def _help(requests: queue.SimpleQueue[Any]) -> None:
    for waiting, finished in iter(requests.get, None):
        _work(waiting, finished)


def _dismiss(requests: queue.SimpleQueue[Any], helpers: int) -> None:
    for _ in range(helpers):
        requests.put(None)
