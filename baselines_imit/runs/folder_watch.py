"""Notices that a run's folder or logs have vanished while it trains, and rescues what the run still has."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from pathlib import Path
from typing import IO, Iterator

from baselines_imit import logger
from baselines_imit.engine import saving
from baselines_imit.runs import report, run_folder
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.storage.files import atomic_write

__all__ = ["FolderWatch", "watching"]


class FolderWatch:
    """For rank 0. It keeps the logs open, since an open file can still be read after it has been deleted."""

    def __init__(self, logs: Path, models: Path, models_are_named: bool) -> None:
        """`models_are_named` says that `models` comes from the setting save_path."""
        self._logs, self._models, self._models_are_named = logs, models, models_are_named
        self._logger = logger.get_current()
        self._folders = {folder: folder.stat() for folder in (logs, models)}
        self._config = json.loads((logs / "config.json").read_text(encoding="utf-8-sig"))
        self._monitors: list[Path] = []
        self._readers: dict[Path, IO[bytes]] = {}
        self.loss()

    def loss(self) -> Path | None:
        """A folder or a file of the run that has been deleted, moved or replaced, if there is one."""
        lost_folders = self._lost_folders()
        if lost_folders:
            return lost_folders[0]
        self._monitors = self._monitors or list(self._logs.glob("0.*.monitor.csv"))
        missing = [path for path in (self._logs / "config.json", *self._monitors) if not path.exists()]
        return next(iter([*self._lost_logs(), *missing]), None)

    def _lost_folders(self) -> list[Path]:
        return [folder for folder, known in self._folders.items() if not _is_still(folder, known)]

    def _lost_logs(self) -> list[Path]:
        lost = []
        for output in self._logger.output_formats:
            file = getattr(output, "file", None)
            path = Path(str(getattr(file, "name", "")))
            if (
                file is None
                or file.closed
                or path.parent != self._logs
                or not path.name.startswith(("log", "progress"))
            ):
                continue
            written = os.fstat(file.fileno())
            if not _is_still(path, written):
                lost.append(path)
            elif path not in self._readers or not os.path.samestat(written, os.fstat(self._readers[path].fileno())):
                self._close(path)  # progress.csv is written anew when it gains a column
                self._readers[path] = path.open("rb")
        return lost

    def rescue(self) -> tuple[Path, str]:
        """Writes the settings and the logs again. Returns the folder for the model and the state, and what to say."""
        cause = f"{self.loss()} was deleted, moved or replaced while the run was training, so the run has stopped."
        if self._lost_folders():  # its name may be another run's by now
            logs = models = run_folder.create_new(Path(f"{os.path.abspath(self._logs)}-rescued"))
            if self._models_are_named:
                self._config["settings"]["save_path"] = None
            to_copy = list(self._readers)
        else:
            logs, models, to_copy = self._logs, self._models, self._lost_logs()
        for path in set(to_copy) & set(self._readers):
            with atomic_write(logs / path.name) as copy:
                shutil.copyfileobj(self._readers[path], copy)
        report.write_json(logs / "config.json", self._config)
        return models, (
            f"{cause} Its settings, progress and newest model are saved in {logs}, but lost monitor files and earlier "
            f"models are not. To continue, give --resume --log_path={logs}"
        )

    def _close(self, path: Path) -> None:
        if path in self._readers:
            self._readers.pop(path).close()

    def close(self) -> None:
        for path in list(self._readers):
            self._close(path)


def _is_still(path: Path, known: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), known)
    except OSError:
        return False


@contextlib.contextmanager
def watching(logs: Path, models: Path, models_are_named: bool) -> Iterator[None]:
    """Around training and the report. All ranks must enter it, once config.json is written and the logger is set up."""
    if mpi.world().rank > 0:
        with saving.watched(models, None):
            yield
        return
    with contextlib.closing(FolderWatch(logs, models, models_are_named)) as watch, saving.watched(models, watch):
        try:
            yield
        except FileNotFoundError:
            if watch.loss() is None:
                raise
        if watch.loss() is not None:
            raise TrainingError(
                f"{watch.loss()} was deleted, moved or replaced before the run had ended, so {logs} does not hold a "
                "whole run. Train again, in a folder that nothing cleans up."
            )
