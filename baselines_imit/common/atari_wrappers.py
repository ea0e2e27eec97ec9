"""The preprocessing of Atari games by Mnih et al. 2015, under baselines' names."""

from __future__ import annotations

import collections
import copy
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.bench import Monitor
from baselines_imit.common.wrappers import ObservationWrapper, TimeLimit
from baselines_imit.envs.catalog import make
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space, spaces
from baselines_imit.runtime.imports import import_extra
from baselines_imit.runtime.spaces import is_box, over_parts, repeated
from baselines_imit.storage.video import frame_rate

NOOP, FIRE = 0, 1


def _start_with(env: Env, actions: Sequence[int]) -> np.ndarray:
    for action in actions:
        obs, _, done, _ = env.step(action)
        obs = env.reset() if done else obs
    return obs


def _has_fire(env: Env) -> bool:
    return "FIRE" in env.unwrapped.get_action_meanings()


def _box_of(wrapper: Wrapper) -> Space:
    """The space of the observations that reach the wrapper, which must be a Box."""
    space = wrapper.env.observation_space
    if not is_box(space):
        raise UserError(f"{type(wrapper).__name__} takes observations in one array, not {space}. Pick that part first.")
    return space


class NoopResetEnv(Wrapper):
    """Starts with 1 to `noop_max` idle frames."""

    def __init__(self, env: Env, noop_max: int = 30) -> None:
        super().__init__(env)
        self.noop_max = noop_max
        self.override_num_noops: int | None = None

    def reset(self, **kwargs: Any) -> np.ndarray:
        self.env.reset(**kwargs)
        random = self.unwrapped.np_random
        draw = random.integers if hasattr(random, "integers") else random.randint
        return _start_with(self.env, [NOOP] * (self.override_num_noops or draw(1, self.noop_max + 1)))


class FireResetEnv(Wrapper):
    """Presses FIRE and then the next action, for games that wait for it."""

    def reset(self, **kwargs: Any) -> np.ndarray:
        self.env.reset(**kwargs)
        return _start_with(self.env, [FIRE, 2])


class EpisodicLifeEnv(Wrapper):
    """Ends an episode when a life is lost, but restarts the game only when it is over."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        if not hasattr(self.unwrapped, "ale"):
            raise UserError(f"{type(self).__name__} needs an Atari game, whose lives it counts. Leave it out.")
        self.lives, self.was_real_done = 0, True

    def reset(self, **kwargs: Any) -> np.ndarray:
        if not self.was_real_done:
            obs, _, self.was_real_done, _ = self.env.step(NOOP)
        if self.was_real_done:
            obs = self.env.reset(**kwargs)
        self.lives = self.unwrapped.ale.lives()
        return obs

    def step(self, action: Any) -> Step:
        obs, reward, self.was_real_done, info = self.env.step(action)
        before, self.lives = self.lives, self.unwrapped.ale.lives()
        # Some games go on for a few frames at 0 lives: the end of the game then ends the episode.
        life_lost = not self.was_real_done and 0 < self.lives < before
        return obs, reward, self.was_real_done or life_lost, {**info, "life_lost": True} if life_lost else info


class ServeAfterLifeEnv(EpisodicLifeEnv):
    """For scoring whole games: after a lost life, takes the actions that a reset took while training."""

    def reset(self, **kwargs: Any) -> np.ndarray:
        self.was_real_done = True
        return super().reset(**kwargs)

    def step(self, action: Any) -> Step:
        obs, total, done, info = super().step(action)
        for extra in ([NOOP, FIRE, 2] if _has_fire(self) else [NOOP]) if done else []:
            if not self.was_real_done:
                obs, reward, _, info = super().step(extra)
                total += reward
        return obs, total, self.was_real_done, info


class MaxAndSkipEnv(Wrapper):
    """Repeats an action `skip` times. Observes the maximum of the last two frames, since sprites flicker."""

    def __init__(self, env: Env, skip: int = 4) -> None:
        super().__init__(env)
        _box_of(self)
        self._skip = skip
        self.metadata = {**self.env.metadata, "video.frames_per_second": frame_rate(self.env.metadata) / skip}

    def step(self, action: Any) -> Step:
        frames: list[np.ndarray] = []
        total = 0.0
        for _ in range(self._skip):
            obs, reward, done, info = self.env.step(action)
            frames.append(np.array(obs) if len(frames) >= self._skip - 2 else obs)  # an env may reuse its array
            total += reward
            if done:
                break
        return np.maximum(frames[-1], frames[-2:][0]), total, done, info


class ClipRewardEnv(Wrapper):
    def step(self, action: Any) -> Step:
        obs, reward, done, info = self.env.step(action)
        return obs, self.reward(reward), done, info

    def reward(self, reward: float) -> float:
        return float(np.sign(reward))


class WarpFrame(ObservationWrapper):
    """Shrinks frames to [height, width, 1] grey levels, or to three colours. Their dtype and range stay the same.

    With `dict_space_key`, the frame is that part of a Dict observation.
    """

    def __init__(
        self, env: Env, width: int = 84, height: int = 84, grayscale: bool = True, dict_space_key: str | None = None
    ) -> None:
        super().__init__(env)
        self._key = dict_space_key
        space = _box_of(self) if dict_space_key is None else self.env.observation_space.spaces[dict_space_key]
        channels = {2: 1, 3: space.shape[-1]}.get(len(space.shape))
        if channels not in (1, 3):
            raise UserError(
                f"WarpFrame takes single pictures, [height, width] with 1 or 3 channels last, not the shape "
                f"{space.shape}. If frames are stacked, stack them after warping."
            )
        self._cv2 = import_extra("cv2", "atari", "Resizing frames")
        self._cv2.setNumThreads(1)
        self._size, self._to_grey = (width, height), grayscale and channels == 3
        shape = (height, width, 1 if grayscale else channels)
        if space.dtype.kind == "f":
            self._frames = spaces.Box(float(space.low.min()), float(space.high.max()), shape, np.float32)
        else:
            self._frames = spaces.Box(0, 255, shape, np.uint8)
        if dict_space_key is None:
            self.observation_space = self._frames
        else:
            self.observation_space = copy.deepcopy(self.env.observation_space)
            self.observation_space.spaces[dict_space_key] = self._frames

    def observation(self, obs: Any) -> Any:
        return self._warped(obs) if self._key is None else {**obs, self._key: self._warped(obs[self._key])}

    def _warped(self, obs: np.ndarray) -> np.ndarray:
        cv2, frame = self._cv2, np.asarray(obs, self._frames.dtype)
        frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if self._to_grey else frame
        return cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA).reshape(self._frames.shape)


class ScaledFloatFrame(ObservationWrapper):
    """Divides pixels by 255, unless their space says that they are floats within [0, 1] already."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        space = _box_of(self)
        is_scaled = space.dtype.kind == "f" and space.low.min() >= 0 and space.high.max() <= 1
        self._divisor = 1 if is_scaled else 255
        self.observation_space = spaces.Box(0, 1, space.shape, np.float32)

    def observation(self, obs: np.ndarray) -> np.ndarray:
        return np.asarray(obs, np.float32) / self._divisor


class FrameStack(ObservationWrapper):
    """The last `k` frames along the last axis. The first frame is repeated, or with `zero_start` follows zeros.

    Each part of a Dict or a Tuple is stacked by itself.
    """

    def __init__(self, env: Env, k: int, zero_start: bool = False) -> None:
        super().__init__(env)
        self.k, self.zero_start = k, zero_start
        self.observation_space = repeated(self.env.observation_space, k)
        self.frames: collections.deque[Any] = collections.deque(maxlen=k)

    def _each_part(self, function: Callable[..., np.ndarray], *frames: Any) -> Any:
        return over_parts(lambda _, *arrays: function(*arrays), self.env.observation_space, *frames)

    def reset(self, **kwargs: Any) -> Any:
        obs = self.env.reset(**kwargs)
        self.frames.extend([self._each_part(np.zeros_like if self.zero_start else np.array, obs)] * self.k)
        return self.observation(obs)

    def observation(self, obs: Any) -> Any:
        self.frames.append(self._each_part(np.array, obs))
        return self._each_part(lambda *arrays: np.concatenate(arrays, -1), *self.frames)

    def snapshot(self) -> Any:
        snapshot = super().snapshot()
        return snapshot and {**snapshot, "frames": list(self.frames)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self.frames.extend(snapshot.get("frames", []))


def make_atari(env_id: str, max_episode_steps: int | None = None, **kwargs: Any) -> Env:
    """The game with idle starts. A NoFrameskip game gets steps of four frames; the others skip by themselves."""
    env = NoopResetEnv(make(env_id, **kwargs))
    if "NoFrameskip" in env_id:
        env = MaxAndSkipEnv(env)
    if max_episode_steps is not None:
        env.spec.kwargs["max_episode_steps"] = max_episode_steps
        env = TimeLimit(env, max_episode_steps)
    return env


def wrap_deepmind(
    env: Env,
    episode_life: bool = True,
    clip_rewards: bool = True,
    frame_stack: bool = False,
    scale: bool = False,
    screen_size: int = 84,
) -> Env:
    """Games that are observed through their RAM are left unwarped.

    A game that has no Monitor gets one without a file, so that its score is known after its rewards are clipped.
    """
    if (episode_life or clip_rewards) and not any(isinstance(layer, Monitor) for layer in layers(env)):
        env = Monitor(env, None, allow_early_resets=True)
    env = EpisodicLifeEnv(env) if episode_life else env
    env = FireResetEnv(env) if _has_fire(env) else env
    env = WarpFrame(env, screen_size, screen_size) if len(env.observation_space.shape) == 3 else env
    env = ScaledFloatFrame(env) if scale else env
    env = ClipRewardEnv(env) if clip_rewards else env
    return FrameStack(env, 4) if frame_stack else env


class AtariWrapper(Wrapper):
    """All of the above but frame stacking, around a NoFrameskip game, with stable-baselines' arguments."""

    def __init__(
        self,
        env: Env,
        noop_max: int = 30,
        frame_skip: int = 4,
        screen_size: int = 84,
        terminal_on_life_loss: bool = True,
        clip_reward: bool = True,
    ) -> None:
        env = MaxAndSkipEnv(NoopResetEnv(env, noop_max) if noop_max else env, frame_skip)
        super().__init__(wrap_deepmind(env, terminal_on_life_loss, clip_reward, screen_size=screen_size))


class LazyFrames:
    """Frames that are joined along their last axis only when they are used, so that a replay buffer shares them."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self._frames = frames

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(np.concatenate(self._frames, -1), dtype)

    def __len__(self) -> int:
        return len(self._frames[0])

    def __getitem__(self, i: Any) -> np.ndarray:
        return np.asarray(self)[i]

    def count(self) -> int:
        return sum(frame.shape[-1] for frame in self._frames)

    def frame(self, i: int) -> np.ndarray:
        return self[..., i]
