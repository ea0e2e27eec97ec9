"""`gym.wrappers.Monitor`: episodes' statistics and videos in a folder, with a manifest that lists them."""

from __future__ import annotations

import itertools
import json
import logging
import os
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from baselines_imit.compat.early_gym.utils import Closer, atomic_write, json_encode_np
from baselines_imit.compat.early_gym.video import VideoRecorder
from baselines_imit.runtime.env_api import Step, env_id_of
from baselines_imit.runtime.gym import Env, gym

__all__ = [
    "FILE_PREFIX",
    "MANIFEST_PREFIX",
    "Monitor",
    "StatsRecorder",
    "_Monitor",
    "capped_cubic_video_schedule",
    "clear_monitor_files",
    "collapse_env_infos",
    "detect_monitor_files",
    "detect_training_manifests",
    "disable_videos",
    "load_env_info_from_manifests",
    "load_results",
    "logger",
    "merge_stats_files",
]

logger = logging.getLogger("gym.wrappers.monitoring")  # whose level scripts set

FILE_PREFIX = "openaigym"
MANIFEST_PREFIX = f"{FILE_PREFIX}.manifest"
_PER_EPISODE = ("timestamps", "episode_lengths", "episode_rewards", "episode_types")
_open_monitors = Closer()


def capped_cubic_video_schedule(episode_id: int) -> bool:
    """Episodes 0, 1, 8, 27 and so on, and from 1000 on every thousandth."""
    return round(episode_id ** (1 / 3)) ** 3 == episode_id if episode_id < 1000 else episode_id % 1000 == 0


def disable_videos(episode_id: int) -> bool:
    return False


def _write(path: str, contents: Any) -> None:
    with atomic_write(path) as file:
        json.dump(contents, file, default=json_encode_np)


class StatsRecorder:
    """An episode's `type` is 't' in training and 'e' in evaluation."""

    def __init__(self, directory: str, file_prefix: str, autoreset: bool = False, env_id: str | None = None) -> None:
        self.path, self.autoreset, self.env_id = os.path.join(directory, f"{file_prefix}.stats.json"), autoreset, env_id
        self.type, self.closed = "t", False
        self.initial_reset_timestamp: float | None = None
        self.timestamps: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_rewards: list[float] = []
        self.episode_types: list[str] = []
        self.steps: Any = None  # of the running episode
        self.rewards, self.total_steps, self.done = 0.0, 0, False

    def before_step(self, action: Any) -> None:
        if self.done or self.steps is None:
            raise gym.error.ResetNeeded(f"The monitored env {self.env_id} needs a reset before this step.")

    def after_step(self, observation: Any, reward: float, done: bool, info: Any) -> None:
        self.steps += 1
        self.total_steps += 1
        self.rewards += reward
        self.done = done
        if done:
            self.save_complete()
        if done and self.autoreset:
            self.before_reset()
            self.after_reset(observation)

    def before_reset(self) -> None:
        if self.steps and not self.done:
            raise gym.error.Error(f"The monitored env {self.env_id} was reset before its episode had ended.")
        self.done = False
        self.initial_reset_timestamp = self.initial_reset_timestamp or time.time()

    def after_reset(self, observation: Any) -> None:
        self.steps, self.rewards = 0, 0.0
        self.episode_types.append(self.type)

    def save_complete(self) -> None:
        self.episode_lengths.append(self.steps)
        self.episode_rewards.append(float(self.rewards))
        self.timestamps.append(time.time())

    def flush(self) -> None:
        if not self.closed:
            _write(self.path, {key: getattr(self, key) for key in ("initial_reset_timestamp", *_PER_EPISODE)})

    def close(self) -> None:
        self.flush()
        self.closed = True


class Monitor(gym.Wrapper):
    """`video_callable(episode_id)` says which episodes get a video; False means none.

    A folder with earlier results needs `force`, which deletes them, or `resume`, which adds to them.
    """

    def __init__(
        self,
        env: Env,
        directory: str,
        video_callable: Callable[[int], bool] | bool | None = None,
        force: bool = False,
        resume: bool = False,
        write_upon_reset: bool = False,
        uid: Any = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(env)
        self.directory, self.write_upon_reset = os.path.abspath(directory), write_upon_reset
        os.makedirs(self.directory, exist_ok=True)
        if force:
            clear_monitor_files(self.directory)
        elif not resume and detect_training_manifests(self.directory):
            raise gym.error.Error(f"{directory} has a monitor's files already. Give force=True or resume=True.")
        if video_callable is None or video_callable is False:
            video_callable = capped_cubic_video_schedule if video_callable is None else disable_videos
        self.video_callable: Any = video_callable
        self._monitor_id = _open_monitors.register(self)
        self.file_infix = f"{self._monitor_id}.{uid or os.getpid()}"
        prefix, self._autoreset = (
            f"{FILE_PREFIX}.episode_batch.{self.file_infix}",
            env.metadata.get("semantics.autoreset"),
        )
        self.stats_recorder = StatsRecorder(self.directory, prefix, self._autoreset, env_id_of(env))
        self.video_recorder: Any = None
        self.videos: list[tuple[str, str]] = []
        self.episode_id, self.enabled = 0, True
        self.set_monitor_mode(mode or "training")

    def set_monitor_mode(self, mode: str) -> None:
        if mode not in ("training", "evaluation"):
            raise gym.error.Error(f"The mode must be 'training' or 'evaluation', not {mode!r}.")
        self.stats_recorder.type = mode[0]

    def reset(self, **kwargs: Any) -> Any:
        if not self.enabled:
            return self.env.reset(**kwargs)
        self._before_reset()
        obs = self.env.reset(**kwargs)
        self._after_reset(obs)
        return obs

    def step(self, action: Any) -> Step:
        if not self.enabled:
            return self.env.step(action)
        self._before_step(action)
        obs, reward, done, info = self.env.step(action)
        return obs, reward, self._after_step(obs, reward, done, info), info

    # Subclasses call and replace these four.
    def _before_reset(self) -> None:
        self.stats_recorder.before_reset()

    def _after_reset(self, observation: Any) -> None:
        self.stats_recorder.after_reset(observation)
        self._start_episode()

    def _before_step(self, action: Any) -> None:
        self.stats_recorder.before_step(action)

    def _after_step(self, observation: Any, reward: float, done: bool, info: dict[str, Any]) -> bool:
        self.stats_recorder.after_step(observation, reward, done, info)
        if done and self._autoreset:
            self._start_episode()
        else:
            self.video_recorder.capture_frame()
        return done

    def _start_episode(self) -> None:
        self.reset_video_recorder()
        self.episode_id += 1
        if self.write_upon_reset:
            self._flush()

    def reset_video_recorder(self) -> None:
        self._close_video_recorder()
        name = f"{FILE_PREFIX}.video.{self.file_infix}.video{self.episode_id:06}"
        self.video_recorder = VideoRecorder(
            self.env,
            base_path=os.path.join(self.directory, name),
            metadata={"episode_id": self.episode_id},
            enabled=self.video_callable(self.episode_id),
        )
        self.video_recorder.capture_frame()

    def _close_video_recorder(self) -> None:
        recorder, self.video_recorder = self.video_recorder, None
        if recorder is not None:
            recorder.close()
            if recorder.functional:
                self.videos.append((recorder.path, recorder.metadata_path))

    def _flush(self, force: bool = True) -> None:
        self.stats_recorder.flush()
        manifest = {
            "stats": os.path.basename(self.stats_recorder.path),
            "videos": [[os.path.basename(path) for path in pair] for pair in self.videos],
            "env_info": {"gym_version": gym.__version__, "env_id": env_id_of(self.env)},
        }
        _write(os.path.join(self.directory, f"{MANIFEST_PREFIX}.{self.file_infix}.manifest.json"), manifest)

    def _finish(self) -> None:
        if vars(self).get("enabled") and os.path.isdir(self.directory):
            self._close_video_recorder()
            self._flush()
            _open_monitors.unregister(self._monitor_id)
        self.enabled = False

    __del__ = _finish

    def close(self) -> None:
        self._finish()
        self.env.close()

    def get_total_steps(self) -> int:
        return self.stats_recorder.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.stats_recorder.episode_rewards

    def get_episode_lengths(self) -> list[int]:
        return self.stats_recorder.episode_lengths


_Monitor = Monitor  # its name in gym 0.7


def detect_monitor_files(training_dir: str) -> list[str]:
    return sorted(map(str, Path(training_dir).glob(f"{FILE_PREFIX}.*")))


def detect_training_manifests(training_dir: str, files: Sequence[str] | None = None) -> list[str]:
    names = sorted(os.listdir(training_dir)) if files is None else files
    return [os.path.join(training_dir, name) for name in names if name.startswith(f"{MANIFEST_PREFIX}.")]


def clear_monitor_files(training_dir: str) -> None:
    for path in detect_monitor_files(training_dir):
        os.unlink(path)


def _read(paths: Sequence[str]) -> list[Any]:
    return [json.loads(Path(path).read_text()) for path in paths]


def collapse_env_infos(env_infos: Sequence[dict[str, Any]], training_dir: str) -> dict[str, Any]:
    if any(info != env_infos[0] for info in env_infos):
        raise gym.error.Error(f"{training_dir} holds the results of different envs: {env_infos}.")
    return env_infos[0]


def load_env_info_from_manifests(manifests: Sequence[str], training_dir: str) -> dict[str, Any]:
    return collapse_env_infos([manifest["env_info"] for manifest in _read(manifests)], training_dir)


def merge_stats_files(stats_files: Sequence[str]) -> tuple[Any, ...]:
    """Each episode's file number, time, length, return and type, by time. Then each file's start, and the first."""
    files = [(number, stats) for number, stats in enumerate(_read(stats_files)) if stats["timestamps"]]
    episodes = [zip(itertools.repeat(number), *(stats[key] for key in _PER_EPISODE)) for number, stats in files]
    in_order = sorted(itertools.chain(*episodes), key=lambda episode: episode[1])
    columns = [[episode[column] for episode in in_order] for column in range(5)]
    starts = [stats["initial_reset_timestamp"] for _, stats in files]
    return (*columns, starts, min(starts, default=0))


def load_results(training_dir: str) -> dict[str, Any] | None:
    """None if the folder has no manifest."""
    manifests = detect_training_manifests(training_dir) if os.path.isdir(training_dir) else []
    if not manifests:
        return None
    listed = _read(manifests)
    merged = merge_stats_files([os.path.join(training_dir, manifest["stats"]) for manifest in listed])
    return {
        "manifests": manifests,
        "env_info": load_env_info_from_manifests(manifests, training_dir),
        **dict(zip(("data_sources", *_PER_EPISODE, "initial_reset_timestamps", "initial_reset_timestamp"), merged)),
        "videos": [tuple(os.path.join(training_dir, name) for name in pair) for it in listed for pair in it["videos"]],
    }
