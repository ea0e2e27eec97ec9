"""Records each episode's environment return, length and time."""

from __future__ import annotations

import contextlib
import csv
import functools
import glob
import itertools
import json
import math
import operator
import os
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, Sequence

import numpy as np

from baselines_imit.bench.results import LoadMonitorResultsError, get_monitor_files, load_results  # noqa: F401
from baselines_imit.runtime.env_api import Step, Wrapper, env_id_of
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike, spreadsheet_cell


class ResultsWriter:
    """A monitor file: '# ' and a JSON header, the column names, then a flushed row for each episode.

    A new writer replaces the file. If an earlier writer of that file then writes again, it moves with all its rows to
    `shared-<n>.<name>`. So envs that were given one name lose no episodes, and a new run still starts afresh.
    """

    def __init__(
        self, filename: PathLike, header: Any = "", extra_keys: Sequence[str] = (), override_existing: bool = True
    ) -> None:
        path = os.fspath(filename)
        if not path.endswith(Monitor.EXT):
            is_folder = os.path.isdir(path) or path.endswith(os.sep)
            path = os.path.join(path, Monitor.EXT) if is_folder else f"{path}.{Monitor.EXT}"
        self._given_path = self._path = Path(path).absolute()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._columns = ["r", "l", "t", *extra_keys]
        self.f = self._replace() if override_existing else _open(self._path, "a+")
        self.f.seek(0)
        first_line = self.f.readline()
        self.f.seek(0, os.SEEK_END)
        self.header = json.loads(first_line[1:]) if first_line.startswith("#") else header
        if not first_line:
            self.f.write(f"# {json.dumps(header)} \n" if isinstance(header, dict) else header)
            csv.DictWriter(self.f, self._columns).writeheader()
            self.f.flush()

    def _replace(self) -> IO[str]:
        while True:  # another process may be doing the same
            for path in [self._path, *self._path.parent.glob(f"shared-*.{glob.escape(self._path.name)}")]:
                with contextlib.suppress(FileNotFoundError):
                    path.unlink()
            with contextlib.suppress(FileExistsError):
                return _open(self._path, "x+")

    def _was_replaced(self) -> bool:
        try:
            return not os.path.samestat(os.fstat(self.f.fileno()), self._path.stat())
        except FileNotFoundError:
            return self._given_path.exists()

    def _move_aside(self) -> None:
        with self.f as replaced:
            replaced.seek(0)
            written = replaced.read()
        for number in itertools.count(1):
            self._path = self._given_path.with_name(f"shared-{number}.{self._given_path.name}")
            with contextlib.suppress(FileExistsError):
                self.f = _open(self._path, "x+")
                break
        self.f.write(written)

    def write_row(self, epinfo: Mapping[str, Any]) -> None:
        if self._was_replaced():
            self._move_aside()
        csv.DictWriter(self.f, self._columns).writerow({key: spreadsheet_cell(it) for key, it in epinfo.items()})
        self.f.flush()

    def close(self) -> None:
        self.f.close()


def _open(path: Path, mode: str) -> IO[str]:
    return open(path, mode, newline="", encoding="utf-8")


def inner_record(info: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a monitor further in, of any library, has recorded of the episode that just ended. Empty if none has."""
    record = info.get("episode")
    return record if isinstance(record, Mapping) and "r" in record and "l" in record else {}


def whole_episode(
    info: Mapping[str, Any], total: float, length: int, writer: ResultsWriter | None
) -> tuple[float, int]:
    """The return and length to record: those of a monitor further in, which sees unchanged rewards, or else these."""
    record = inner_record(info)
    if not record:
        return total, length
    inner_total, inner_length = float(np.ravel(record["r"])[0]), int(np.ravel(record["l"])[0])
    if (
        writer is not None
        and inner_length == length
        and not math.isclose(inner_total, total, rel_tol=1e-3, abs_tol=1e-3)
    ):
        warnings.warn(
            "A wrapper between two monitors changes the rewards. Both record the env's own returns, from before that "
            "change. To record the changed ones, leave the inner monitor out.",
            stacklevel=1,
        )
    return inner_total, inner_length


class Monitor(Wrapper):
    """Adds `info['episode']` = {r, l, t, ...} when an episode ends, and writes it to `filename` if there is one.

    The innermost monitor decides the return and the length, and those around it repeat them. The loss of a life in an
    Atari game ends no record: the record is of the whole game.
    """

    EXT = "monitor.csv"
    stateful = ("needs_reset", "total_steps", "_return", "_length")

    def __init__(
        self,
        env: Env,
        filename: PathLike | None = None,
        allow_early_resets: bool = False,
        reset_keywords: Sequence[str] = (),
        info_keywords: Sequence[str] = (),
        override_existing: bool = True,
    ) -> None:
        super().__init__(env)
        header = {"t_start": time.time(), "env_id": env_id_of(env)}
        keys = (*reset_keywords, *info_keywords)
        self.results_writer = ResultsWriter(filename, header, keys, override_existing) if filename else None
        self.tstart: Any = (self.results_writer.header if self.results_writer else header)["t_start"]
        self.allow_early_resets = allow_early_resets
        self.reset_keywords, self.info_keywords = reset_keywords, info_keywords
        self.needs_reset = True
        self.total_steps = 0
        self.episode_rewards: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_times: list[float] = []
        self._return, self._length = 0.0, 0
        self._between_lives = False
        self._reset_info: dict[str, Any] = {}

    def reset(self, **kwargs: Any) -> np.ndarray:
        if not self.needs_reset and not self.allow_early_resets:
            raise RuntimeError(
                "reset() was called in mid-episode. To allow that, pass allow_early_resets=True to Monitor."
            )
        for key in self.reset_keywords:
            if kwargs.get(key) is None:
                raise ValueError(f"reset() needs the keyword '{key}', which is one of Monitor's reset_keywords.")
            self._reset_info[key] = kwargs[key]
        if not self._between_lives:
            self._return, self._length = 0.0, 0
        self.needs_reset = self._between_lives = False
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        if self.needs_reset:
            raise RuntimeError("step() was called with no episode running. Call reset() first.")
        return self.counted(*self.env.step(action))

    def counted(self, obs: Any, reward: float, done: bool, info: dict[str, Any]) -> Step:
        """What `step` returns, given what the env beneath did."""
        self._return += float(reward)
        self._length += 1
        self.total_steps += 1
        return obs, reward, done, self.end_episode(info) if done else info

    def count_quiet_steps(self, rewards: Sequence[float]) -> None:
        """For steps that the env beneath has taken, none of which ended the episode."""
        self._return = functools.reduce(operator.add, rewards, self._return)  # `sum` rounds otherwise since Python 3.12
        self._length += len(rewards)
        self.total_steps += len(rewards)

    def end_episode(self, info: dict[str, Any]) -> dict[str, Any]:
        """Records the running episode, and returns its last step's info with the record."""
        self.needs_reset, self._between_lives = True, bool(info.get("life_lost"))
        if self._between_lives:
            return info
        total, length = whole_episode(info, self._return, self._length, self.results_writer)
        elapsed = time.time() - self.tstart
        self.episode_rewards.append(total)
        self.episode_lengths.append(length)
        self.episode_times.append(elapsed)
        row = {"r": round(total, 6), "l": length, "t": round(elapsed, 6), **self._reset_info}
        row.update({key: info[key] for key in self.info_keywords})
        if self.results_writer is not None:
            self.results_writer.write_row(row)
        return {**info, "episode": {**inner_record(info), **row}}

    def close(self) -> None:
        if self.results_writer is not None:
            self.results_writer.close()
        self.env.close()

    def get_total_steps(self) -> int:
        return self.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.episode_rewards

    def get_episode_lengths(self) -> list[int]:
        return self.episode_lengths

    def get_episode_times(self) -> list[float]:
        return self.episode_times
