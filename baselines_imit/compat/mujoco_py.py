"""As much of mujoco_py as envs use, on the `mujoco` package: models, simulations and pictures."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Any, Iterator, NamedTuple

import numpy as np

from baselines_imit.compat.mujoco_fields import Data, number_of, remember
from baselines_imit.compat.mujoco_xml import load_own_model
from baselines_imit.compat.stand_ins import not_supplied
from baselines_imit.envs.mujoco_view import Offscreen, Window
from baselines_imit.runtime.mujoco import mujoco

__all__ = [
    "MjRenderContextOffscreen",
    "MjSim",
    "MjSimState",
    "MjViewer",
    "MujocoException",
    "functions",
    "ignore_mujoco_warnings",
    "load_model_from_path",
    "load_model_from_xml",
]


class MujocoException(Exception):
    """Scripts catch it. Today's MuJoCo warns and resets an unstable simulation instead."""


def constants() -> dict[str, int]:
    """`mujoco_py.const`, such as CAMERA_FIXED."""
    enums = [enum for name, enum in vars(mujoco._enums).items() if name.startswith("mjt")]
    members = [member for enum in enums for member in getattr(enum, "__members__", {}).items()]
    return {name[2:]: int(value) for name, value in members}


@contextlib.contextmanager
def ignore_mujoco_warnings() -> Iterator[None]:
    """It kept warnings from becoming exceptions, which here they never do."""
    yield


def load_model_from_path(path: str) -> Any:
    return load_own_model(os.path.abspath(path))


def load_model_from_xml(xml_str: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(xml_str)
        file.flush()
        return load_model_from_path(file.name)


class MjSimState(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: Any = None
    udd_state: Any = None

    def flatten(self) -> np.ndarray:
        return np.concatenate([[self.time], self.qpos, self.qvel, [] if self.act is None else self.act])

    @staticmethod
    def from_flattened(array: np.ndarray, sim: MjSim) -> MjSimState:
        time, qpos, qvel, act = np.split(array, np.cumsum([1, sim.model.nq, sim.model.nv]))
        return MjSimState(time.item(), qpos, qvel, act if len(act) else None, {})


class MjSim:
    """A step is `nsubsteps` of MuJoCo's own."""

    def __init__(self, model: Any, data: Any = None, nsubsteps: int = 1) -> None:
        self.model, self.nsubsteps = model, nsubsteps
        self._data = mujoco.MjData(model) if data is None else getattr(data, "_data", data)
        self.data = Data(model, self._data)
        remember(model, self._data)
        self._offscreen: MjRenderContextOffscreen | None = None

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self._data)

    def step(self, with_udd: bool = True) -> None:
        mujoco.mj_step(self.model, self._data, self.nsubsteps)

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self._data)

    def set_constants(self) -> None:
        mujoco.mj_setConst(self.model, self._data)

    def get_state(self) -> MjSimState:
        data = self._data
        return MjSimState(data.time, data.qpos.copy(), data.qvel.copy(), data.act.copy() if self.model.na else None, {})

    def set_state(self, value: MjSimState) -> None:
        data = self._data
        data.time, data.qpos[:], data.qvel[:] = value[:3]
        if self.model.na:
            data.act[:] = value.act

    def set_state_from_flattened(self, value: np.ndarray) -> None:
        self.set_state(MjSimState.from_flattened(value, self))

    def render(self, width: int, height: int, *, camera_name: str | None = None, **others: Any) -> np.ndarray:
        """An image that is upside down, as mujoco_py's was."""
        self._offscreen = self._offscreen or MjRenderContextOffscreen(self)
        self._offscreen.render(width, height, number_of(self.model, "camera", camera_name) if camera_name else None)
        return self._offscreen.read_pixels(width, height, others.get("depth", False))

    def add_render_context(self, context: MjRenderContextOffscreen) -> None:
        self._offscreen = context

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(not_supplied(f"mujoco_py's sim.{name}"))


class _Functions:
    """`mujoco_py.functions`: mj_forward, mj_contactForce and the others kept their names."""

    def __getattr__(self, name: str) -> Any:
        function = getattr(mujoco, name)
        return lambda *args: function(*(it._data if isinstance(it, Data) else it for it in args))


functions = _Functions()


class _Viewer:
    """`cam` is the free camera. Its GL context is made at the first picture."""

    def __init__(self, sim: MjSim, kind: Any) -> None:
        self.sim, self._kind, self._view = sim, kind, None
        self.cam = mujoco.MjvCamera()
        self.cam.lookat[:], self.cam.distance = np.median(sim.data.geom_xpos, 0), sim.model.stat.extent

    def _through(self, camera_id: int | None) -> Any:
        view = self._view = self._view or self._kind(self.sim.model)
        view._camera = self.cam
        if camera_id is not None and camera_id >= 0:
            view._camera = mujoco.MjvCamera()
            view._camera.type, view._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera_id
        return view


class MjViewer(_Viewer):
    def __init__(self, sim: MjSim) -> None:
        super().__init__(sim, Window)
        self._shown_time = sim.data.time

    def render(self) -> None:
        self._through(None).show(self.sim._data, max(self.sim.data.time - self._shown_time, 0))
        self._shown_time = self.sim.data.time


class MjRenderContextOffscreen(_Viewer):
    def __init__(self, sim: MjSim, device_id: int = -1) -> None:
        super().__init__(sim, Offscreen)

    def render(self, width: int, height: int, camera_id: int | None = None) -> None:
        self._image = self._through(camera_id).image(self.sim._data, width, height)

    def read_pixels(self, width: int, height: int, depth: bool = True) -> np.ndarray:
        if depth:
            raise NotImplementedError(not_supplied("mujoco_py's depth image"))
        return self._image[::-1]
