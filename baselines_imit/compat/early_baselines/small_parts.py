"""Single names that the logger, the monitors and the utilities once had."""

from __future__ import annotations

import itertools
import json
import re
from typing import IO, Any, Iterator, Sequence

import numpy as np

from baselines_imit import logger
from baselines_imit.common.a2c_util import gradient_add, q_explained_variance
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.envs import seeding
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.gym import Env, gym, spaces
from baselines_imit.runtime.tf import Tensor, tf

__all__ = [
    "IdentityEnv",
    "JSONLogger",
    "OutputFormat",
    "ProfileKV",
    "SimpleMonitor",
    "_normalize_clip_observation",
    "env_shortname",
    "my_explained_variance",
    "myadd",
    "session",
    "unpack",
]

myadd, my_explained_variance = gradient_add, q_explained_variance
session = logger.scoped_configure


def ProfileKV(n: str) -> Any:
    return logger.profile_kv(n)


class OutputFormat(logger.KVWriter, logger.SeqWriter):
    def writeseq(self, seq: Any) -> None:
        """A format need not write text."""


class JSONLogger:
    def __init__(self, file: IO[str]) -> None:
        self.file = file

    def writekvs(self, kvs: dict[str, Any]) -> None:
        print(json.dumps(kvs, default=float), file=self.file, flush=True)


def env_shortname(s: str) -> str:
    return re.sub(r"(NoFrameskip)?-v\d+$", "", s).lower()


def unpack(seq: Sequence[Any], sizes: Sequence[int | None]) -> Iterator[Any]:
    """A list of each size in turn, or for None one bare item."""
    items = iter(seq)
    for size in sizes:
        yield next(items) if size is None else list(itertools.islice(items, size))


class SimpleMonitor(Wrapper):
    """Puts in each info the `steps` so far and the list of episodes' `rewards`. An episode counts at the next reset."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._total_steps, self._episode_rewards, self._episode_lengths = 0, [], []  # type: ignore[var-annotated]
        self._running: list[float] | None = None

    def reset(self, **kwargs: Any) -> Any:
        if self._running is not None:
            self._episode_rewards.append(sum(self._running))
            self._episode_lengths.append(len(self._running))
        self._running = []
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        assert self._running is not None, "reset comes first"
        self._running.append(reward)
        self._total_steps += 1
        return obs, reward, done, {**info, "steps": self._total_steps, "rewards": self._episode_rewards}

    def get_state(self) -> dict[str, Any]:
        episodes = {"episode_rewards": self._episode_rewards, "episode_lengths": self._episode_lengths}
        return {"env_id": self.env.spec.id, "episode_data": episodes}

    def set_state(self, state: dict[str, Any]) -> None:
        episodes = state["episode_data"]
        self._episode_rewards, self._episode_lengths = episodes["episode_rewards"], episodes["episode_lengths"]
        self._total_steps = int(np.sum(self._episode_lengths))


class IdentityEnv(gym.Env):
    """Rewards the action that equals the observation. As in baselines, its episodes never end."""

    def __init__(self, dim: int, ep_length: int = 100) -> None:
        self.action_space = self.observation_space = spaces.Discrete(dim)
        self.ep_length = ep_length
        self.seed()
        self.reset()

    def seed(self, seed: int | None = None) -> list[int]:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self) -> Any:
        self.state = self.np_random.randint(self.action_space.n)
        return self.state

    def step(self, action: Any) -> Step:
        reward = float(action == self.state)
        return self.reset(), reward, False, {}


def _normalize_clip_observation(x: Tensor, clip_range: Sequence[float] = (-5.0, 5.0)) -> tuple[Tensor, RunningMeanStd]:
    """Forks that copy `build_policy` import it."""
    rms = RunningMeanStd(shape=x.shape.as_list()[1:])
    return tf.clip_by_value(rms.standardize(x, clip=None), min(clip_range), max(clip_range)), rms
