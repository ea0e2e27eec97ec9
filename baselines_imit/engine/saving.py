"""What the loop saves, and when."""

from __future__ import annotations

import collections
import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, NoReturn

import numpy as np

from baselines_imit import logger
from baselines_imit.engine import state_file
from baselines_imit.formats.statistics import write_statistics
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.storage.files import PathLike, user_path

if TYPE_CHECKING:
    from baselines_imit.engine.learner import Learner

STATE_VERSION = state_file.VERSION
STATE_INTERVAL = 20
PREVIOUS_STATE = "state-previous"

_watches: dict[Path, Any] = {}  # by the folder that is saved to


def write_state(path: PathLike, state: dict[str, Any]) -> None:
    """Also notes how far the logs have come, so that a resumed run can drop what was written later.

    All ranks must call it. The arrays in `state` may be views of large buffers: they are not copied.
    """
    log = logger.Logger.CURRENT
    by_rank = mpi.world().allgather(_monitor_sizes(log.dir) if log and log.dir else {})
    logs = {"rows": log.rows if log else 0, "sizes": {name: size for sizes in by_rank for name, size in sizes.items()}}
    state_file.write(user_path(path), state["shared"], state["own"], logs)


def _monitor_sizes(folder: str) -> dict[str, int]:
    """Of this rank's files. Rank 0 adds those of ranks that the run had before it was resumed on fewer."""
    world, sizes = mpi.world(), {}
    for path in Path(folder).glob("*.*.monitor.csv"):
        rank = path.name.partition(".")[0]
        if rank.isdigit() and world.rank == (int(rank) if int(rank) < world.size else 0):
            sizes[path.name] = path.stat().st_size
    return sizes


def read_state_here(path: PathLike) -> dict[str, Any]:
    """`shared`, `logs`, and in `ranks` the own state of every rank."""
    return state_file.read_whole(user_path(path))


def read_state(path: PathLike) -> dict[str, Any]:
    """Rank 0 reads it for all, who must all call it. In `ranks`, each gets its own state, and None for the others'."""
    return state_file.read(user_path(path))


@contextlib.contextmanager
def watched(folder: Path, watch: Any) -> Iterator[None]:
    """Inside the block, a Saver asks `watch` before it writes to `folder`: a FolderWatch on rank 0, else None."""
    _watches[folder] = watch
    try:
        yield
    finally:
        del _watches[folder]


class Saver:
    """Rank 0 writes model-<i> and rms-<i> after iteration i, counted from 0. Without `checkpoint_dir`, nothing.

    All ranks must call its methods.
    """

    def __init__(self, learner: Learner, saves_state: bool = True) -> None:
        settings = learner.settings
        self._learner, self._saves_state = learner, saves_state
        self.keeps_state = settings.checkpoint_dir is not None
        self._folder = user_path(settings.checkpoint_dir or "")
        self._writes = self.keeps_state and mpi.world().rank == 0
        self._interval, self._keep = (1, 0) if settings.store_ckpt else (settings.save_interval, settings.keep_last)
        self._saved = collections.deque(self._saved_earlier() if self._writes else [])

    def _saved_earlier(self) -> list[int]:
        matches = [re.fullmatch(r"model-(\d+)", path.name) for path in self._folder.glob("model-*")]
        return sorted(int(match[1]) for match in matches if match and int(match[1]) < self._learner.iteration)

    def at_start(self) -> None:
        if self._writes and self._learner.pretrained_score is not None:
            self._learner.save(self._folder / "model-pretrained")

    def after_iteration(self) -> None:
        if not self.keeps_state:
            return
        index = self._learner.iteration - 1
        if self._writes and self._interval and index % self._interval == 0:
            self._save_iteration(index)
            self._saved.append(index)
            while 0 < self._keep < len(self._saved):
                self._remove_iteration(self._saved.popleft())
        if self._learner.iteration % (STATE_INTERVAL * self._learner.upkeep_stride) == 0:
            self.save_state()

    def at_end(self) -> None:
        if self.keeps_state:
            if mpi.world().sum(np.array([self.has_lost_files()], np.int32))[0]:
                self.rescue_and_stop()
            self.save_state()
        if self._writes:
            self._save_models("final")
            with contextlib.suppress(FileNotFoundError):
                (self._folder / PREVIOUS_STATE).unlink()
        settings = self._learner.settings
        file = None if settings.save_path_is_folder else settings.save_path
        if file is not None and mpi.world().rank == 0:
            self._learner.save(file)

    def save_state(self) -> None:
        if self._saves_state and self._learner.settings.before_state is not None:
            self._learner.settings.before_state()
        self._replace_state()

    def _replace_state(self) -> None:
        """The state before is kept until the run ends, in case a power cut corrupts this one."""
        if not self._saves_state:
            return
        path = self._folder / "state"
        if self._writes and path.exists():
            path.replace(self._folder / PREVIOUS_STATE)
        self._learner.save_state(path)

    def _save_models(self, label: int | str) -> None:
        for name, write in {**self._learner.other_files(), "model": self._learner.save}.items():
            write(self._folder / f"{name}-{label}")

    def _save_iteration(self, index: int) -> None:
        write_statistics(self._folder / f"rms-{index}", *self._learner.agent.statistics())
        self._save_models(index)

    def _remove_iteration(self, index: int) -> None:
        for name in ("model", "rms", *self._learner.other_files()):
            with contextlib.suppress(FileNotFoundError):
                (self._folder / f"{name}-{index}").unlink()

    def has_lost_files(self) -> bool:
        """Whether the run's files were deleted or replaced. Only rank 0 can tell."""
        watch = _watches.get(self._folder)
        return watch is not None and watch.loss() is not None

    def rescue_and_stop(self) -> NoReturn:
        """Saves what was learned where it is safe, and then raises a TrainingError on all ranks."""
        world, watch = mpi.world(), _watches[self._folder]
        self._folder, message = world.from_root(lambda: watch.rescue())
        if self._writes:
            self._save_iteration(max(0, self._learner.iteration - 1))
        self._replace_state()
        raise TrainingError(message)
