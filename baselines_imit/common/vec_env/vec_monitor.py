from __future__ import annotations

import collections
import copy
import time
from typing import Any, Sequence

import numpy as np

from baselines_imit.bench.monitor import ResultsWriter, inner_record, whole_episode
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.storage.files import PathLike


class VecMonitor(VecEnvWrapper):
    """A Monitor for all envs of a VecEnv, with one file. `keep_buf` keeps that many recent returns and lengths.

    Like a Monitor, it records whole games, and repeats what a monitor beneath it has recorded. It counts the rewards
    from before a VecNormalize scaled them.
    """

    stateful = ("eprets", "eplens", "epcount")

    def __init__(
        self, venv: VecEnv, filename: PathLike | None = None, keep_buf: int = 0, info_keywords: Sequence[str] = ()
    ) -> None:
        super().__init__(venv)
        self.tstart, self.info_keywords = time.time(), info_keywords
        header = {"t_start": self.tstart, "env_id": env_id_of(self)}
        self.results_writer = ResultsWriter(filename, header, info_keywords) if filename else None
        self.eprets, self.eplens, self.epcount = np.zeros(self.num_envs), np.zeros(self.num_envs, int), 0
        self.epret_buf: collections.deque[float] = collections.deque(maxlen=keep_buf)
        self.eplen_buf: collections.deque[int] = collections.deque(maxlen=keep_buf)

    def reset(self) -> Any:
        self.eprets[:], self.eplens[:] = 0, 0
        return self.venv.reset()

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        self.eprets += self.venv.get_original_reward() if hasattr(self.venv, "get_original_reward") else rewards
        self.eplens += 1
        infos = list(infos)
        for index in np.flatnonzero(dones):
            if not infos[index].get("life_lost"):
                infos[index] = copy.copy(infos[index])
                infos[index]["episode"] = self._finish_episode(index, infos[index])
        return obs, rewards, dones, infos

    def _finish_episode(self, index: int, info: dict[str, Any]) -> dict[str, Any]:
        total, length = whole_episode(info, float(self.eprets[index]), int(self.eplens[index]), self.results_writer)
        row = {"r": round(total, 6), "l": length, "t": round(time.time() - self.tstart, 6)}
        row.update({key: info[key] for key in self.info_keywords})
        if self.results_writer is not None:
            self.results_writer.write_row(row)
        self.epret_buf.append(total)
        self.eplen_buf.append(length)
        self.epcount += 1
        self.eprets[index], self.eplens[index] = 0, 0
        return {**inner_record(info), **row}

    def close_extras(self) -> None:
        if self.results_writer is not None:
            self.results_writer.close()
        super().close_extras()
