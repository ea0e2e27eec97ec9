"""As much of mujoco_py as envs use, on the `mujoco` package: models, simulations, look-ups by name and pictures."""

from __future__ import annotations

import functools
import os
import re
import tempfile
from typing import Any, NamedTuple

import numpy as np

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
    "load_model_from_path",
    "load_model_from_xml",
]

# The field of a model that counts each kind of part.
_COUNTS = dict(
    actuator="nu",
    body="nbody",
    camera="ncam",
    geom="ngeom",
    joint="njnt",
    light="nlight",
    mesh="nmesh",
    sensor="nsensor",
    site="nsite",
    tendon="ntendon",
)
_JOINT_SIZES = {"qpos": (7, 4, 1, 1), "qvel": (6, 3, 1, 1)}  # of a free, ball, slide and hinge joint
_ENUMS = dict(CAMERA="mjtCamera", CAT="mjtCatBit", GEOM="mjtGeom", JNT="mjtJoint", OBJ="mjtObj", EQ="mjtEq")


class MujocoException(Exception):
    """Scripts catch it. Today's MuJoCo warns and resets an unstable simulation instead."""


def constants() -> dict[str, int]:
    """`mujoco_py.const`, such as CAMERA_FIXED."""
    members = [member for enum in _ENUMS.values() for member in getattr(mujoco, enum).__members__.items()]
    return {name[2:]: int(value) for name, value in members}


def load_model_from_path(path: str) -> Any:
    return load_own_model(os.path.abspath(path))


def load_model_from_xml(xml_str: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(xml_str)
        file.flush()
        return load_own_model(file.name)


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


def _names(model: Any, kind: str) -> list[str | None]:
    code = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
    return [mujoco.mj_id2name(model, code, number) for number in range(getattr(model, _COUNTS[kind]))]


def _number(model: Any, kind: str, name: str) -> int:
    number = mujoco.mj_name2id(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), name)
    if number < 0:
        raise ValueError(f"The model has no {kind} called '{name}'. It has: {_names(model, kind)}.")
    return number


def _joint_address(model: Any, field: str, name: str) -> Any:
    """An index into qpos or qvel, or (start, end) for a joint with several."""
    number = _number(model, "joint", name)
    start = int((model.jnt_qposadr if field == "qpos" else model.jnt_dofadr)[number])
    size = _JOINT_SIZES[field][model.jnt_type[number]]
    return start if size == 1 else (start, start + size)


def _of_model(model: Any, name: str) -> Any:
    """What mujoco_py's models had more, such as `body_names` and `geom_name2id('floor')`."""
    kind, _, what = name.lstrip("_").partition("_")
    if kind in _COUNTS and what == "names":
        return tuple(filter(None, _names(model, kind)))
    if kind in _COUNTS and what in ("name2id", "id2name"):
        if name.startswith("_"):
            by_name = {part: number for number, part in enumerate(_names(model, kind)) if part}
            return by_name if what == "name2id" else dict(enumerate(_names(model, kind)))
        return functools.partial(_number, model, kind) if what == "name2id" else _names(model, kind).__getitem__
    if name in ("get_joint_qpos_addr", "get_joint_qvel_addr"):
        return functools.partial(_joint_address, model, name.split("_")[2])
    raise AttributeError(not_supplied(f"mujoco_py's model.{name}"))


def add_names_to_models(package: Any) -> None:
    package.MjModel.__getattr__ = _of_model


class _Data:
    """MjData with mujoco_py's look-ups by name, such as `get_body_xpos('torso')`."""

    def __init__(self, model: Any, data: Any) -> None:
        vars(self).update(_model=model, _data=data)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._data, name, value)

    def __getattr__(self, name: str) -> Any:
        by_name = re.fullmatch("get_(body|geom|site|camera|joint)_([a-z]+)", name)
        if by_name is not None:
            return functools.partial(self._of_part, *by_name.groups())
        if name in ("set_joint_qpos", "set_joint_qvel"):
            return lambda joint, value: np.copyto(getattr(self._data.joint(joint), name[-4:]), value)
        field = name.replace("body_", "", 1)
        if name.startswith("_") or not hasattr(self._data, field):
            raise AttributeError(not_supplied(f"mujoco_py's data.{name}"))
        return getattr(self._data, field)

    def _of_part(self, kind: str, field: str, part: str) -> Any:
        number = _number(self._model, kind, part)
        if field in ("jacp", "jacr", "xvelp", "xvelr"):  # p is of the position, and r of the rotation
            jacobians = {"p": np.zeros((3, self._model.nv)), "r": np.zeros((3, self._model.nv))}
            getattr(mujoco, f"mj_jac{kind.title()}")(self._model, self._data, *jacobians.values(), number)
            jacobian = jacobians[field[-1]]
            return jacobian.ravel() if field.startswith("jac") else jacobian @ self._data.qvel
        value = getattr(getattr(self._data, kind)(number), field)
        return value.reshape(3, 3) if field.endswith("mat") else value if len(value) > 1 else value.item()

    def get_sensor(self, name: str) -> Any:
        return self._data.sensordata[self._model.sensor_adr[_number(self._model, "sensor", name)]]


class MjSim:
    """A step is `nsubsteps` of MuJoCo's own."""

    def __init__(self, model: Any, data: Any = None, nsubsteps: int = 1) -> None:
        self.model, self.nsubsteps = model, nsubsteps
        self._data = mujoco.MjData(model) if data is None else getattr(data, "_data", data)
        self.data = _Data(model, self._data)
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
        self._offscreen.render(width, height, _number(self.model, "camera", camera_name) if camera_name else None)
        return self._offscreen.read_pixels(width, height, others.get("depth", False))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(not_supplied(f"mujoco_py's sim.{name}"))


class _Functions:
    """`mujoco_py.functions`: mj_forward, mj_contactForce and the others kept their names."""

    def __getattr__(self, name: str) -> Any:
        function = getattr(mujoco, name)
        return lambda *args: function(*(it._data if isinstance(it, _Data) else it for it in args))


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
