"""Wrappers for console games. `make_retro` needs the `retro` module, which stable-retro and gym-retro install."""

from __future__ import annotations

import collections
import importlib
from typing import Any

import numpy as np

from baselines_imit.common.atari_wrappers import ClipRewardEnv, FrameStack, ScaledFloatFrame, WarpFrame
from baselines_imit.common.wrappers import ObservationWrapper, RewardScaler, TimeLimit
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, spaces
from baselines_imit.runtime.imports import import_extra

__all__ = [
    "AllowBacktracking",
    "AppendTimeout",
    "Downsample",
    "MovieRecord",
    "PartialFrameStack",
    "RewardScaler",
    "Rgb2gray",
    "SonicDiscretizer",
    "StartDoingRandomActionsWrapper",
    "StochasticFrameSkip",
    "TimeLimit",
    "make_retro",
    "wrap_deepmind_retro",
]

_BUTTONS = ("B", "A", "MODE", "START", "UP", "DOWN", "LEFT", "RIGHT", "C", "Y", "X", "Z")  # of a Genesis pad
_SONIC_MOVES = ("LEFT", "RIGHT", "LEFT DOWN", "RIGHT DOWN", "DOWN", "DOWN B", "B")


class StochasticFrameSkip(Wrapper):
    """Repeats an action for `n` frames. With the probability `stickprob`, the first keeps the previous action."""

    def __init__(self, env: Env, n: int, stickprob: float) -> None:
        super().__init__(env)
        self.n, self.stickprob, self.rng = n, stickprob, np.random.RandomState()
        self.curac: Any = None

    def seed(self, s: int | None = None) -> Any:
        self.rng.seed(s)
        return self.env.seed(s)

    def reset(self, **kwargs: Any) -> Any:
        self.curac = None
        return self.env.reset(**kwargs)

    def step(self, ac: Any) -> Step:
        total = 0.0
        for frame in range(self.n):
            if self.curac is None or frame > 0 or self.rng.rand() > self.stickprob:
                self.curac = ac
            obs, reward, done, info = self.env.step(self.curac)
            total += reward
            if done:
                break
        return obs, total, done, info


class PartialFrameStack(ObservationWrapper):
    """One channel of each of the `k` - 1 earlier frames, followed by all of the newest."""

    def __init__(self, env: Env, k: int, channel: int = 1) -> None:
        super().__init__(env)
        self.k, self.channel = k, channel
        self.frames: collections.deque[np.ndarray] = collections.deque(maxlen=k)
        space = self.env.observation_space
        self.observation_space = spaces.Box(0, 255, (*space.shape[:2], space.shape[2] + k - 1), space.dtype)

    def reset(self, **kwargs: Any) -> np.ndarray:
        obs = self.env.reset(**kwargs)
        self.frames.extend([np.array(obs)] * self.k)
        return self.observation(obs)

    def observation(self, obs: np.ndarray) -> np.ndarray:
        self.frames.append(np.array(obs))
        *earlier, newest = self.frames
        return np.dstack([*(frame[:, :, self.channel] for frame in earlier), newest])


class Downsample(ObservationWrapper):
    def __init__(self, env: Env, ratio: int) -> None:
        super().__init__(env)
        self._cv2 = import_extra("cv2", "atari", "Resizing frames")
        height, width, channels = self.env.observation_space.shape
        self.observation_space = spaces.Box(0, 255, (height // ratio, width // ratio, channels), np.uint8)

    def observation(self, frame: np.ndarray) -> np.ndarray:
        shape = self.observation_space.shape
        return self._cv2.resize(frame, shape[1::-1], interpolation=self._cv2.INTER_AREA).reshape(shape)


class Rgb2gray(WarpFrame):
    def __init__(self, env: Env) -> None:
        height, width, _ = env.observation_space.shape
        super().__init__(env, width, height)


class MovieRecord(Wrapper):
    """Has the emulator record every `k`-th episode into `savedir`."""

    def __init__(self, env: Env, savedir: str, k: int) -> None:
        super().__init__(env)
        self.savedir, self.k, self.epcount = savedir, k, 0

    def reset(self, **kwargs: Any) -> Any:
        if self.epcount % self.k == 0:
            self.unwrapped.movie_path = self.savedir
        else:
            self.unwrapped.movie_path = self.unwrapped.movie = None
        self.epcount += 1
        return self.env.reset(**kwargs)


class AppendTimeout(Wrapper):
    """Adds the observation `value_estimation_timeout`: the fraction of the time limit that has passed."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        limited = self.env
        while not hasattr(limited, "_max_episode_steps"):
            limited = limited.env
        self.timeout, self.ac_count = limited._max_episode_steps, 0
        inner = self.env.observation_space
        self.dict_mode = isinstance(inner, spaces.Dict)
        parts = dict(inner.spaces) if self.dict_mode else {"original": inner}
        self.observation_space = spaces.Dict({**parts, "value_estimation_timeout": spaces.Box(0, 1, (1,), np.float32)})

    def _with_time(self, obs: Any) -> dict[str, Any]:
        passed = np.array([self.ac_count / self.timeout], np.float32)
        return {**(obs if self.dict_mode else {"original": obs}), "value_estimation_timeout": passed}

    def reset(self, **kwargs: Any) -> Any:
        self.ac_count = 0
        return self._with_time(self.env.reset(**kwargs))

    def step(self, ac: Any) -> Any:
        self.ac_count += 1
        obs, reward, done, info = self.env.step(ac)
        return self._with_time(obs), reward, done, info


class StartDoingRandomActionsWrapper(Wrapper):
    """Takes fewer than `max_random_steps` random actions, at once or after each episode. `reset` restarts nothing."""

    def __init__(self, env: Env, max_random_steps: int, on_startup: bool = True, every_episode: bool = False) -> None:
        super().__init__(env)
        self.random_steps, self.every_episode = max_random_steps, every_episode
        self.last_obs: Any = None
        if on_startup:
            self.some_random_steps()

    def some_random_steps(self) -> None:
        self.last_obs = self.env.reset()
        for _ in range(np.random.randint(self.random_steps)):
            self.last_obs, _, done, _ = self.env.step(self.env.action_space.sample())
            if done:
                self.last_obs = self.env.reset()

    def reset(self, **kwargs: Any) -> Any:
        if self.last_obs is None:
            self.last_obs = self.env.reset(**kwargs)
        return self.last_obs

    def step(self, a: Any) -> Step:
        self.last_obs, reward, done, info = self.env.step(a)
        if done and self.every_episode:
            self.some_random_steps()
        elif done:
            self.last_obs = self.env.reset()
        return self.last_obs, reward, done, info


class SonicDiscretizer(Wrapper):
    """Seven moves in place of the twelve buttons."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.action_space = spaces.Discrete(len(_SONIC_MOVES))

    def action(self, a: int) -> np.ndarray:
        return np.isin(_BUTTONS, _SONIC_MOVES[a].split())

    def step(self, action: Any) -> Step:
        return self.env.step(self.action(action))


class AllowBacktracking(Wrapper):
    """Rewards only what raises the episode's best sum of rewards, so that going back costs nothing."""

    _sum = _best_sum = 0.0

    def reset(self, **kwargs: Any) -> Any:
        self._sum = self._best_sum = 0.0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        self._sum += reward
        gain = max(self._sum - self._best_sum, 0.0)
        self._best_sum += gain
        return obs, gain, done, info


def make_retro(*, game: str, state: Any = None, max_episode_steps: int | None = 4500, **kwargs: Any) -> Env:
    try:
        retro = importlib.import_module("retro")
    except ImportError:
        raise UserError("Retro games need an emulator. Run `pip install stable-retro`, and import the ROM.") from None
    game_env = retro.make(game, retro.State.DEFAULT if state is None else state, **kwargs)
    env = StochasticFrameSkip(game_env, n=4, stickprob=0.25)
    return env if max_episode_steps is None else TimeLimit(env, max_episode_steps)


def wrap_deepmind_retro(env: Env, scale: bool = True, frame_stack: int = 4) -> Env:
    env = ClipRewardEnv(WarpFrame(env))
    env = FrameStack(env, frame_stack) if frame_stack > 1 else env
    return ScaledFloatFrame(env) if scale else env
