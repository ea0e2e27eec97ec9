"""`gym.wrappers.monitoring.video_recorder`: videos of an env, as mp4, or as asciicast for an env that draws text."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from baselines_imit.runtime.gym import Env, gym
from baselines_imit.storage.video import VideoWriter, frame_rate

__all__ = ["ImageEncoder", "TextEncoder", "VideoRecorder", "touch"]


def touch(path: str) -> None:
    Path(path).touch()


class ImageEncoder:
    """Frames are [height, width, 3 or 4] bytes. The video runs in real time, whatever `output_frames_per_sec` is."""

    def __init__(
        self, output_path: str, frame_shape: Any, frames_per_sec: float, output_frames_per_sec: float | None = None
    ) -> None:
        self.output_path, self.frame_shape, self.frames_per_sec = output_path, tuple(frame_shape), frames_per_sec
        self.version_info = {"backend": "ffmpeg"}
        self._writer = VideoWriter(Path(output_path), frames_per_sec)

    def capture_frame(self, frame: Any) -> None:
        if frame.shape != self.frame_shape:
            raise gym.error.InvalidFrame(f"A frame of shape {frame.shape} does not fit a video of {self.frame_shape}.")
        self._writer.capture(SimpleNamespace(render=lambda mode: frame[..., :3]))

    def close(self) -> None:
        self._writer.close()


class TextEncoder:
    """Frames are texts or StringIO objects."""

    def __init__(self, output_path: str, frames_per_sec: float) -> None:
        self.output_path, self.frames_per_sec = output_path, frames_per_sec
        self.version_info = {"backend": "TextEncoder", "version": 1}
        self.frames: list[str] = []

    def capture_frame(self, frame: Any) -> None:
        self.frames.append(frame if isinstance(frame, str) else frame.getvalue())

    def close(self) -> None:
        lines = [frame.splitlines() for frame in self.frames]
        clear_screen, delay = "\x1b[2J\x1b[1;1H", 1 / self.frames_per_sec
        recording = {
            "version": 1,
            "width": max((len(line) for frame in lines for line in frame), default=0) + 2,
            "height": max(map(len, lines), default=0) + 1,
            "duration": len(lines) * delay,
            "stdout": [(delay, clear_screen + "\r\n".join(frame)) for frame in lines],
        }
        Path(self.output_path).write_text(json.dumps(recording))


class VideoRecorder:
    """Writes `path`, or `base_path` with the right ending, and beside it `<name>.meta.json`."""

    def __init__(
        self, env: Env, path: str | None = None, metadata: Any = None, enabled: bool = True, base_path: Any = None
    ) -> None:
        modes = [*env.metadata.get("render.modes", []), *env.metadata.get("render_modes", [])]
        self.ansi_mode = "rgb_array" not in modes
        self.enabled = enabled and bool({"rgb_array", "ansi"} & set(modes))
        self.env, self.broken, self.empty = env, False, True
        self.encoder: Any = None
        if not self.enabled:
            return
        if path is not None and base_path is not None:
            raise gym.error.Error("Give VideoRecorder one of path and base_path.")
        ending = ".json" if self.ansi_mode else ".mp4"
        self.path = str(path or f"{base_path or os.path.join(tempfile.mkdtemp(), 'video')}{ending}")
        self.metadata_path = f"{os.path.splitext(self.path)[0]}.meta.json"
        self.metadata = {
            **(metadata or {}),
            "content_type": "video/vnd.openai.ansivid" if self.ansi_mode else "video/mp4",
        }
        self.frames_per_sec = frame_rate(env.metadata)

    @property
    def functional(self) -> bool:
        return self.enabled and not self.broken

    def capture_frame(self) -> None:
        if not self.functional:
            return
        frame = self.env.render(mode="ansi" if self.ansi_mode else "rgb_array")
        if frame is None:
            gym.logger.warn(f"The env drew nothing, so {self.path} ends here.")
            self.broken = True
            return
        if self.encoder is None and self.ansi_mode:
            self.encoder = TextEncoder(self.path, self.frames_per_sec)
        elif self.encoder is None:
            self.encoder = ImageEncoder(self.path, frame.shape, self.frames_per_sec)
        self.encoder.capture_frame(frame)
        self.empty = False

    def write_metadata(self) -> None:
        Path(self.metadata_path).write_text(json.dumps(self.metadata))

    def close(self) -> None:
        if self.encoder is not None:
            self.encoder.close()
            self.encoder = None
        if self.enabled:
            self.write_metadata()
