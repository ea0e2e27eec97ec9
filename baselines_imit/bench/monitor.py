"""Records each episode's true return, length and time."""

from __future__ import annotations

import csv
import json
import os
import time
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.bench.results import LoadMonitorResultsError, get_monitor_files, load_results  # noqa: F401
from baselines_imit.runtime.env_api import Step, Wrapper, env_id_of
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike, spreadsheet_cell


class ResultsWriter:
    """A monitor file: '# ' and a JSON header, the column names, then a flushed row for each episode."""

    def __init__(
        self, filename: PathLike, header: Any = "", extra_keys: Sequence[str] = (), override_existing: bool = True
    ) -> None:
        path = os.fspath(filename)
        if not path.endswith(Monitor.EXT):
            path = os.path.join(path, Monitor.EXT) if os.path.isdir(path) else f"{path}.{Monitor.EXT}"
        self.f = open(path, "w+" if override_existing else "a+", newline="", encoding="utf-8")  # noqa: SIM115
        self._rows = csv.DictWriter(self.f, ["r", "l", "t", *extra_keys])
        self.f.seek(0)
        first_line = self.f.readline()
        self.f.seek(0, os.SEEK_END)
        self.header = json.loads(first_line[1:]) if first_line.startswith("#") else header
        if not first_line:
            self.f.write(f"# {json.dumps(header)} \n" if isinstance(header, dict) else header)
            self._rows.writeheader()
            self.f.flush()

    def write_row(self, epinfo: Mapping[str, Any]) -> None:
        self._rows.writerow({key: spreadsheet_cell(value) for key, value in epinfo.items()})
        self.f.flush()

    def close(self) -> None:
        self.f.close()


class Monitor(Wrapper):
    """Adds `info['episode']` = {r, l, t, ...} when an episode ends, and writes it to `filename` if there is one."""

    EXT = "monitor.csv"
    stateful = ("needs_reset", "total_steps", "_return", "_length")

    def __init__(
        self,
        env: Env,
        filename: PathLike | None,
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
        self.needs_reset, self._return, self._length = False, 0.0, 0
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
        if done:
            info = {**info, "episode": self._finish_episode(info)}
        return obs, reward, done, info

    def _finish_episode(self, info: dict[str, Any]) -> dict[str, Any]:
        self.needs_reset = True
        elapsed = time.time() - self.tstart
        self.episode_rewards.append(self._return)
        self.episode_lengths.append(self._length)
        self.episode_times.append(elapsed)
        episode = {"r": round(self._return, 6), "l": self._length, "t": round(elapsed, 6), **self._reset_info}
        episode.update({key: info[key] for key in self.info_keywords})
        if self.results_writer is not None:
            self.results_writer.write_row(episode)
        return episode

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
