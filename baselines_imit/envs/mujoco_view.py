"""A window on a running simulation."""

from __future__ import annotations

import time
from typing import Any

from baselines_imit.core.errors import UserError
from baselines_imit.core.imports import quietly
from baselines_imit.core.mujoco import mujoco

FRAME_SECONDS = 1 / 30


class Window:
    """Follows the model's first body. Closing the window acts like Ctrl-C."""

    def __init__(self, model: Any) -> None:
        with quietly():
            import glfw

            self._handle: Any = glfw.init() and glfw.create_window(960, 720, "baselines_imit", None, None)
        if not self._handle:
            raise UserError("Cannot open a window. Rendering needs a display and OpenGL (on Debian, libgl1).")
        glfw.make_context_current(self._handle)
        self._glfw, self._model = glfw, model
        self._scene = mujoco.MjvScene(model, maxgeom=1000)
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._camera = mujoco.MjvCamera()
        self._camera.type, self._camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, 1
        self._camera.distance, self._camera.elevation = 4.0, -15.0
        self._drawn_at = time.monotonic()
        self._undrawn_seconds = FRAME_SECONDS

    def show(self, data: Any, seconds: float) -> None:
        """Called after each `seconds` of simulated time; draws only as often as a screen needs."""
        self._undrawn_seconds += seconds
        if self._undrawn_seconds < FRAME_SECONDS:
            return
        time.sleep(max(0.0, self._drawn_at + self._undrawn_seconds - time.monotonic()))
        self._drawn_at, self._undrawn_seconds = time.monotonic(), 0.0
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, data, mujoco.MjvOption(), None, self._camera, everything, self._scene)
        viewport = mujoco.MjrRect(0, 0, *self._glfw.get_framebuffer_size(self._handle))
        mujoco.mjr_render(viewport, self._scene, self._context)
        self._glfw.swap_buffers(self._handle)
        self._glfw.poll_events()
        if self._glfw.window_should_close(self._handle):
            raise KeyboardInterrupt

    def close(self) -> None:
        self._context.free()
        self._glfw.destroy_window(self._handle)
