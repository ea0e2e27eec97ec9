"""The one place that imports `mujoco`, loaded at first use."""

from __future__ import annotations

import atexit
import functools
import importlib
import importlib.util
import os
import sys
from typing import Any

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import LazyModule, quietly

mujoco: Any = LazyModule(lambda: importlib.import_module("mujoco"))

# The spheres' surfaces are 0.15 apart: more than either margin, and less than both.
_TWO_SPHERES = """
<mujoco><worldbody>
  <geom size="1" margin="0.1"/>
  <body pos="2.15 0 0"><freejoint/><geom size="1" margin="0.1"/></body>
</worldbody></mujoco>
"""


@functools.lru_cache(maxsize=None)
def adds_margins() -> bool:
    """Whether a contact's margin is the sum of its two geoms' margins. MuJoCo 3.3 still took the larger."""
    model = mujoco.MjModel.from_xml_string(_TWO_SPHERES)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return data.ncon > 0


@functools.lru_cache(maxsize=None)
def batch_class() -> Any:
    """`mujoco.batch.Batch`, which steps many simulations in one call. None for a version that lacks it."""
    return importlib.import_module("mujoco.batch").Batch if importlib.util.find_spec("mujoco.batch") else None


def offscreen_backend() -> str:
    """The GL library to draw images with: the one in MUJOCO_GL, or else OSMesa on Linux without a display."""
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    return os.environ.get("MUJOCO_GL", "").lower() or ("osmesa" if headless else "glfw")


@functools.lru_cache(maxsize=None)
def offscreen_context() -> Any:
    backend = offscreen_backend()
    try:
        with quietly():
            context = importlib.import_module(f"mujoco.{backend}").GLContext(64, 64)
            context.make_current()
    except Exception as error:  # PyOpenGL and GLFW fail in many ways
        raise UserError(
            f"Cannot draw with the GL library '{backend}' ({type(error).__name__}: {error}). Without a display, "
            "install OSMesa (on Debian, `apt install libosmesa6`), or on a GPU set MUJOCO_GL=egl."
        ) from None
    atexit.register(context.free)  # later, while modules are torn down, freeing it prints an error
    return context
