"""What the loop saves, and when."""

from __future__ import annotations

import collections
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines_imit import logger
from baselines_imit.formats.statistics import write_statistics
from baselines_imit.runtime import mpi
from baselines_imit.storage import archive
from baselines_imit.storage.files import PathLike, user_path

if TYPE_CHECKING:
    from baselines_imit.engine.learner import Learner

STATE_VERSION = 1
STATE_INTERVAL = 20
PREVIOUS_STATE = "state-previous"


def write_state(path: PathLike, state: dict[str, Any]) -> None:
    """Also notes how far the logs have come, so that a resumed run can drop what was written later."""
    world, log = mpi.world(), logger.Logger.CURRENT
    monitors = [] if log is None or log.dir is None else Path(log.dir).glob(f"{world.rank}.*.monitor.csv")
    ranks = world.allgather((state["own"], {path.name: path.stat().st_size for path in monitors}))
    if world.rank == 0:
        logs = {
            "rows": log.rows if log else 0,
            "sizes": {name: size for _, sizes in ranks for name, size in sizes.items()},
        }
        tree = {"shared": state["shared"], "ranks": [own for own, _ in ranks], "logs": logs}
        archive.write(user_path(path), "state", STATE_VERSION, tree, durable=True)


def read_state_here(path: PathLike) -> dict[str, Any]:
    with archive.reading(user_path(path), "state", STATE_VERSION) as tree:
        return {name: tree[name] for name in ("shared", "ranks", "logs")}


def read_state(path: PathLike) -> dict[str, Any]:
    """Rank 0 reads it for all."""
    return mpi.world().from_root(lambda: read_state_here(path))


class Saver:
    """Rank 0 writes model-<i> and rms-<i> after iteration i, counted from 0. Without `checkpoint_dir`, nothing."""

    def __init__(self, learner: Learner, saves_state: bool = True) -> None:
        settings, self._saves_state = learner.settings, saves_state
        self._learner, self.keeps_state = learner, settings.checkpoint_dir is not None
        self._folder = user_path(settings.checkpoint_dir or "")
        self._interval, self._keep = (1, 0) if settings.store_ckpt else (settings.save_interval, settings.keep_last)
        self._saved = collections.deque(range(0, learner.iteration, self._interval or 1))

    def _save(self, label: Any) -> None:
        if self.keeps_state and mpi.world().rank == 0:
            for name, write in {**self._learner.other_files(), "model": self._learner.save}.items():
                write(self._folder / f"{name}-{label}")

    def at_start(self) -> None:
        if self.keeps_state and self._learner.pretrained_score is not None and mpi.world().rank == 0:
            self._learner.save(self._folder / "model-pretrained")

    def after_iteration(self) -> None:
        if not self.keeps_state:
            return
        index = self._learner.iteration - 1
        if self._interval and index % self._interval == 0 and mpi.world().rank == 0:
            write_statistics(self._folder / f"rms-{index}", *self._learner.agent.statistics())
            self._save(index)
            self._saved.append(index)
            while 0 < self._keep < len(self._saved):
                oldest = self._saved.popleft()
                for name in ("model", "rms", *self._learner.other_files()):
                    with contextlib.suppress(FileNotFoundError):
                        (self._folder / f"{name}-{oldest}").unlink()
        if self._learner.iteration % STATE_INTERVAL == 0:
            self.save_state()

    def save_state(self) -> None:
        """The state before is kept until the run ends, in case this one is torn by a power cut."""
        if not self._saves_state:
            return
        if self._learner.settings.before_state is not None:
            self._learner.settings.before_state()
        path = self._folder / "state"
        if mpi.world().rank == 0 and path.exists():
            path.replace(self._folder / PREVIOUS_STATE)
        self._learner.save_state(path)

    def at_end(self) -> None:
        if self.keeps_state:
            self.save_state()
        self._save("final")
        if self.keeps_state and mpi.world().rank == 0:
            with contextlib.suppress(FileNotFoundError):
                (self._folder / PREVIOUS_STATE).unlink()
        settings = self._learner.settings
        file = None if settings.has_bgail_paths else getattr(settings, "save_path", None)
        if file is not None and mpi.world().rank == 0:
            self._learner.save(file)
