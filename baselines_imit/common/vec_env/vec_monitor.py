from __future__ import annotations

import collections
import time
from typing import Any, Sequence

import numpy as np

from baselines_imit.bench.monitor import ResultsWriter
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.storage.files import PathLike


class VecMonitor(VecEnvWrapper):
    """A Monitor for all envs of a VecEnv, with one file. `keep_buf` keeps that many recent returns and lengths."""

    stateful = ("eprets", "eplens", "epcount")

    def __init__(
        self, venv: VecEnv, filename: PathLike | None = None, keep_buf: int = 0, info_keywords: Sequence[str] = ()
    ) -> None:
        super().__init__(venv)
        self.tstart, self.info_keywords = time.time(), info_keywords
        header = {"t_start": self.tstart, "env_id": env_id_of(venv)}
        self.results_writer = ResultsWriter(filename, header, info_keywords) if filename else None
        self.eprets, self.eplens, self.epcount = np.zeros(self.num_envs), np.zeros(self.num_envs, int), 0
        self.epret_buf: collections.deque[float] = collections.deque(maxlen=keep_buf)
        self.eplen_buf: collections.deque[int] = collections.deque(maxlen=keep_buf)

    def reset(self) -> Any:
        self.eprets[:], self.eplens[:] = 0, 0
        return self.venv.reset()

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        self.eprets += rewards
        self.eplens += 1
        infos = list(infos)
        for index in np.flatnonzero(dones):
            total, length = float(self.eprets[index]), int(self.eplens[index])
            episode = {"r": round(total, 6), "l": length, "t": round(time.time() - self.tstart, 6)}
            episode.update({key: infos[index][key] for key in self.info_keywords})
            infos[index] = {**infos[index], "episode": episode}
            if self.results_writer is not None:
                self.results_writer.write_row(episode)
            self.epret_buf.append(total)
            self.eplen_buf.append(length)
            self.epcount += 1
            self.eprets[index], self.eplens[index] = 0, 0
        return obs, rewards, dones, infos

    def close_extras(self) -> None:
        if self.results_writer is not None:
            self.results_writer.close()
        super().close_extras()
