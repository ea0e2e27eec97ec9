"""Pictures of a running simulation: in a window, or off screen."""

from __future__ import annotations

import os
import time
from typing import Any

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import quietly
from baselines_imit.runtime.mujoco import mujoco, offscreen_context

FRAME_SIZE = 500
MAX_FRAME_SIZE = 2048
FRAME_SECONDS = 1 / 30


class _View:
    """Looks through the model's 'track' camera, or else at the whole scene. `_activate` must select a GL context."""

    def __init__(self, model: Any) -> None:
        self._activate()
        self._model = model
        model.vis.global_.offwidth = model.vis.global_.offheight = MAX_FRAME_SIZE
        model.vis.quality.offsamples, model.vis.quality.shadowsize = 0, 1024  # software rendering is slow
        self._scene = mujoco.MjvScene(model, maxgeom=1000)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._camera = camera = mujoco.MjvCamera()
        camera.fixedcamid = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
        if camera.fixedcamid >= 0:
            camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        else:
            camera.lookat[:], camera.distance = model.stat.center, 1.5 * model.stat.extent

    def _activate(self) -> None:
        raise NotImplementedError

    def _draw(self, data: Any, buffer: Any, width: int, height: int) -> Any:
        self._activate()
        everything, viewport = mujoco.mjtCatBit.mjCAT_ALL, mujoco.MjrRect(0, 0, width, height)
        mujoco.mjv_updateScene(self._model, data, mujoco.MjvOption(), None, self._camera, everything, self._scene)
        mujoco.mjr_setBuffer(buffer, self._context)
        mujoco.mjr_render(viewport, self._scene, self._context)
        return viewport

    def image(self, data: Any, width: int, height: int) -> np.ndarray:
        if not 0 < min(width, height) <= max(width, height) <= MAX_FRAME_SIZE:
            raise UserError(f"An image's sides must be from 1 to {MAX_FRAME_SIZE} pixels, not {width} and {height}.")
        pixels = np.empty((height, width, 3), np.uint8)
        viewport = self._draw(data, mujoco.mjtFramebuffer.mjFB_OFFSCREEN, width, height)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return pixels[::-1].copy()

    def close(self) -> None:
        self._activate()
        self._context.free()


class Offscreen(_View):
    def _activate(self) -> None:
        offscreen_context().make_current()


class Window(_View):
    """Closing the window acts like Ctrl-C."""

    def __init__(self, model: Any) -> None:
        with quietly():
            import glfw

            if glfw.init():
                glfw.default_window_hints()  # drawing off screen asks for hidden windows
            self._handle: Any = glfw.create_window(960, 720, "baselines_imit", None, None)
        if not self._handle:
            missing = "OpenGL (on Debian, libgl1)" if os.environ.get("DISPLAY") else "a display"
            raise UserError(f"Cannot open a window: it needs {missing}. `evaluate --video FILE` works without.")
        self._glfw = glfw
        super().__init__(model)
        self._drawn_at = time.monotonic()
        self._undrawn_seconds = FRAME_SECONDS

    def _activate(self) -> None:
        self._glfw.make_context_current(self._handle)

    def show(self, data: Any, seconds: float) -> None:
        """Called after each `seconds` of simulated time; draws only as often as a screen needs."""
        self._undrawn_seconds += seconds
        if self._undrawn_seconds < FRAME_SECONDS:
            return
        time.sleep(max(0.0, self._drawn_at + self._undrawn_seconds - time.monotonic()))
        self._drawn_at, self._undrawn_seconds = time.monotonic(), 0.0
        self._draw(data, mujoco.mjtFramebuffer.mjFB_WINDOW, *self._glfw.get_framebuffer_size(self._handle))
        self._glfw.swap_buffers(self._handle)
        self._glfw.poll_events()
        if self._glfw.window_should_close(self._handle):
            raise KeyboardInterrupt

    def close(self) -> None:
        super().close()
        self._glfw.destroy_window(self._handle)
