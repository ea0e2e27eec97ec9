from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.video import VideoWriter, frame_rate


class Camera:
    """Records `length` steps from each step, counted from 0, for which `trigger` is true."""

    def __init__(self, folder: Path, trigger: Callable[[int], bool], length: int, prefix: str) -> None:
        self.folder, self.trigger, self.length, self.prefix = folder, trigger, length, prefix
        self.step_id = 0
        self._video: VideoWriter | None = None

    def shoot(self, venv: VecEnv) -> None:
        if self._video is None and self.trigger(self.step_id):
            path = self.folder / f"{self.prefix}.video{self.step_id:06}.mp4"
            self._video = VideoWriter(path, frame_rate(venv.metadata))
        if self._video is not None:
            self._video.capture(venv)
            if self._video.steps >= self.length:
                self.close()

    def close(self) -> None:
        if self._video is not None:
            self._video.close()
            self._video = None


class VecVideoRecorder(VecEnvWrapper):
    """Writes `vecenv.video.<pid>.video<step>.mp4`, with the envs side by side. A step is one of the VecEnv."""

    def __init__(
        self,
        venv: VecEnv,
        directory: PathLike,
        record_video_trigger: Callable[[int], bool],
        video_length: int = 200,
        name_prefix: str | None = None,
    ) -> None:
        super().__init__(venv)
        prefix = name_prefix or f"vecenv.video.{os.getpid()}"
        self.camera = Camera(user_path(directory), record_video_trigger, video_length, prefix)

    def reset(self) -> Any:
        obs = self.venv.reset()
        self.camera.shoot(self.venv)
        return obs

    def step_wait(self) -> VecStep:
        result = self.venv.step_wait()
        self.camera.step_id += 1
        self.camera.shoot(self.venv)
        return result

    def snapshot(self) -> Any:
        """That of the envs alone, so that a run can be resumed with or without a recorder."""
        return self.venv.snapshot()

    def restore(self, snapshot: Any) -> None:
        self.venv.restore(snapshot)

    def close_extras(self) -> None:
        self.camera.close()
        super().close_extras()
