"""Writes frames to a video file, through the ffmpeg of the `video` extra."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage.files import check_writable

CODECS = {".mp4": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9", ".gif": "gif"}
MAX_FRAME_RATE = 50  # faster envs have frames left out, so that the video still runs in real time


def frame_rate(metadata: dict[str, Any]) -> float:
    return metadata.get("video.frames_per_second") or metadata.get("render_fps") or 30


def tile_images(images: Sequence[np.ndarray]) -> np.ndarray:
    """[N, height, width, channels] as one image, on a grid that is nearly square."""
    rows = math.ceil(math.sqrt(len(images)))
    columns = math.ceil(len(images) / rows)
    padded = [*images, *[np.zeros_like(images[0])] * (rows * columns - len(images))]
    return np.vstack([np.hstack(padded[row * columns : (row + 1) * columns]) for row in range(rows)])


class VideoWriter:
    """The file is created at the first frame."""

    def __init__(self, path: Path, steps_per_second: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise UserError(f"Cannot tell a video format from the name {path}. End it with {', '.join(CODECS)}.")
        check_writable(path)
        self._ffmpeg = import_extra("imageio_ffmpeg", "video", "Recording video")
        self.path, self.steps = path, 0
        self._stride = math.ceil(steps_per_second / MAX_FRAME_RATE)
        self._rate = steps_per_second / self._stride
        self._pipe: Any = None

    def capture(self, env: Any) -> None:
        """Call it at every step, with an env or a VecEnv."""
        self.steps += 1
        if (self.steps - 1) % self._stride:
            return
        frame = env.render("rgb_array")
        if np.ndim(frame) != 3 or np.shape(frame)[2] != 3:
            raise UserError("The env gave no image for a video. Its render must support the mode 'rgb_array'.")
        frame = np.pad(frame, [(0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)], "edge")  # codecs need even
        if self._pipe is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            codec = CODECS[self.path.suffix.lower()]
            self._pipe = self._ffmpeg.write_frames(
                str(self.path.absolute()),
                frame.shape[1::-1],
                fps=self._rate,
                codec=codec,
                pix_fmt_out="rgb8" if codec == "gif" else "yuv420p",
                macro_block_size=1,
                ffmpeg_log_level="error",
            )
            self._pipe.send(None)
        self._pipe.send(np.ascontiguousarray(frame, np.uint8))

    def close(self) -> None:
        if self._pipe is not None:
            self._pipe.close()
            self._pipe = None
