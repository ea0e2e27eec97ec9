"""Brings the logs of ranks that cannot see the run folder to rank 0, which writes them there."""

from __future__ import annotations

import contextlib
import secrets
import tempfile
from pathlib import Path

from baselines_imit.runtime import mpi


class Relay:
    """`folder` is where this rank logs: the run folder, or on a machine that lacks it a temporary one.

    All ranks must make it and call `send`.
    """

    def __init__(self, run_folder: Path, cleanup: contextlib.ExitStack) -> None:
        world, self.folder, self._run_folder = mpi.world(), run_folder, run_folder
        self._sent: dict[str, int] = {}
        self._remote: list[int] = []
        if world.size == 1:
            return
        mark = run_folder / world.from_root(lambda: _touched(run_folder / f".{secrets.token_hex(8)}.partial")).name
        self._remote = [rank for rank, sees in enumerate(world.allgather(mark.exists())) if not sees]
        earlier = world.from_root(lambda: self._monitors_of_remote_ranks(mark))
        if world.rank in self._remote:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            for name, contents in earlier[world.rank].items():  # of a run that is resumed
                self._sent[name] = (self.folder / name).write_bytes(contents)

    def _monitors_of_remote_ranks(self, mark: Path) -> dict[int, dict[str, bytes]]:
        mark.unlink()
        files = {rank: self._run_folder.glob(f"{rank}.*.monitor.csv") for rank in self._remote}
        return {rank: {path.name: path.read_bytes() for path in paths} for rank, paths in files.items()}

    def send(self) -> None:
        """Appends what the remote ranks' files have gained."""
        if not self._remote:
            return
        world, news = mpi.world(), {}
        for path in filter(Path.is_file, self.folder.iterdir() if world.rank in self._remote else ()):
            with path.open("rb") as file:
                file.seek(self._sent.get(path.name, 0))
                news[path.name], self._sent[path.name] = file.read(), file.tell()
        for theirs in world.allgather(news):
            for name, contents in theirs.items() if world.rank == 0 else ():
                with (self._run_folder / name).open("ab") as file:
                    file.write(contents)


def _touched(path: Path) -> Path:
    path.touch()
    return path
