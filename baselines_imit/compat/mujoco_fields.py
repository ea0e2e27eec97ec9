"""The fields and look-ups that mujoco_py's models and data had, such as `body_names`, on the `mujoco` package's."""

from __future__ import annotations

import functools
import re
import weakref
from typing import Any

import numpy as np

from baselines_imit.compat.stand_ins import not_supplied
from baselines_imit.runtime.mujoco import mujoco

__all__ = ["Data", "add_to_mujoco", "mark_as_own", "number_of", "remember"]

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
_OWN_MODELS: Any = weakref.WeakSet()  # those that a script has loaded. Today's libraries expect today's layouts.
_DATA_BY_MODEL: Any = weakref.WeakKeyDictionary()
_MODEL_BY_DATA: Any = weakref.WeakKeyDictionary()


def mark_as_own(model: Any) -> None:
    _OWN_MODELS.add(model)


def remember(model: Any, data: Any) -> None:
    """For `model.data`, and for the look-ups of a task's own `data`."""
    _DATA_BY_MODEL[model] = weakref.ref(data)
    _MODEL_BY_DATA[data] = model


def _data_of(model: Any) -> Any:
    return _DATA_BY_MODEL[model]() if model in _DATA_BY_MODEL else None


class _Names(tuple):
    """Version 0.5 gave bytes, so scripts look for those too."""

    def index(self, name: Any, *bounds: Any) -> int:
        return super().index(name.decode() if isinstance(name, bytes) else name, *bounds)


def _names(model: Any, kind: str) -> list[str | None]:
    code = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
    return [mujoco.mj_id2name(model, code, number) for number in range(getattr(model, _COUNTS[kind]))]


def number_of(model: Any, kind: str, name: str) -> int:
    number = mujoco.mj_name2id(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), name)
    if number < 0:
        raise ValueError(f"The model has no {kind} called '{name}'. It has: {_names(model, kind)}.")
    return number


def _joint_address(model: Any, field: str, name: str) -> Any:
    """An index into qpos or qvel, or (start, end) for a joint with several."""
    number = number_of(model, "joint", name)
    start = int((model.jnt_qposadr if field == "qpos" else model.jnt_dofadr)[number])
    size = _JOINT_SIZES[field][model.jnt_type[number]]
    return start if size == 1 else (start, start + size)


def _of_model(model: Any, name: str) -> Any:
    """What mujoco_py's models had more, such as `body_names` and `geom_name2id('floor')`."""
    kind, _, what = name.lstrip("_").partition("_")
    if kind in _COUNTS and what == "names":
        return _Names(filter(None, _names(model, kind)))
    if kind in _COUNTS and what in ("name2id", "id2name"):
        if name.startswith("_"):
            by_name = {part: number for number, part in enumerate(_names(model, kind)) if part}
            return by_name if what == "name2id" else dict(enumerate(_names(model, kind)))
        return functools.partial(number_of, model, kind) if what == "name2id" else _names(model, kind).__getitem__
    if name in ("get_joint_qpos_addr", "get_joint_qvel_addr"):
        return functools.partial(_joint_address, model, name.split("_")[2])
    if name == "eq_active":
        return model.eq_active0
    if name in ("data", "forward", "step", "body_comvels", "_compute_subtree") and _data_of(model) is not None:
        return _of_early_model(model, _data_of(model), name)
    raise AttributeError(not_supplied(f"mujoco_py's model.{name}"))


def _of_data(data: Any, name: str) -> Any:
    """For our own tasks, whose `data` is MuJoCo's."""
    if not name.startswith(("get_", "set_", "body_")) or data not in _MODEL_BY_DATA:
        raise AttributeError(not_supplied(f"mujoco_py's data.{name}"))
    return getattr(Data(_MODEL_BY_DATA[data], data), name)


def add_to_mujoco(package: Any) -> None:
    package.MjModel.__getattr__ = _of_model
    package.MjData.__getattr__ = _of_data
    usual = package.MjModel.eq_data

    def eq_data(model: Any) -> np.ndarray:
        """A weld's row was its relative pose. Now an anchor comes before that."""
        rows = usual.fget(model)
        are_welds = np.all(model.eq_type == int(package.mjtEq.mjEQ_WELD))
        if model not in _OWN_MODELS:
            return rows
        if not are_welds and int(package.mjtEq.mjEQ_WELD) in model.eq_type:
            raise AttributeError(not_supplied("mujoco_py's model.eq_data, with both welds and other constraints,"))
        return rows[:, 3:10] if are_welds else rows[:, :7]

    package.MjModel.eq_data = property(eq_data, lambda model, rows: np.copyto(eq_data(model), rows))


class Data:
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
        of_mocap = re.fullmatch("(get|set)_(mocap_pos|mocap_quat)", name)
        if of_mocap is not None:
            row = functools.partial(self._of_mocap, of_mocap[2])
            return row if of_mocap[1] == "get" else lambda body, value: np.copyto(row(body), value)
        field = name.replace("body_", "", 1)
        if name.startswith("_") or not hasattr(type(self._data), field):
            raise AttributeError(not_supplied(f"mujoco_py's data.{name}"))
        value = getattr(self._data, field)
        return None if field in ("act", "ctrl") and len(value) == 0 else value  # as mujoco_py gave an empty field

    def _of_part(self, kind: str, field: str, part: str) -> Any:
        number = number_of(self._model, kind, part)
        if field in ("jacp", "jacr", "xvelp", "xvelr"):  # p is of the position, and r of the rotation
            jacobians = {"p": np.zeros((3, self._model.nv)), "r": np.zeros((3, self._model.nv))}
            getattr(mujoco, f"mj_jac{kind.title()}")(self._model, self._data, *jacobians.values(), number)
            jacobian = jacobians[field[-1]]
            return jacobian.ravel() if field.startswith("jac") else jacobian @ self._data.qvel
        value = getattr(getattr(self._data, kind)(number), field)
        return value.reshape(3, 3) if field.endswith("mat") else value if len(value) > 1 else value.item()

    def _of_mocap(self, field: str, body: str) -> np.ndarray:
        row = self._model.body_mocapid[number_of(self._model, "body", body)]
        if row < 0:
            raise ValueError(f"The body '{body}' is not a mocap body.")
        return getattr(self._data, field)[row]

    def get_sensor(self, name: str) -> Any:
        return self._data.sensordata[self._model.sensor_adr[number_of(self._model, "sensor", name)]]


class _EarlyData:
    """`model.data` of version 0.5, which gym used until 0.9.5. It gives read-only copies, with a vector as a column."""

    def __init__(self, data: Any) -> None:
        vars(self)["_data"] = data

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._data, "subtree_com" if name == "com_subtree" else name)
        if not isinstance(value, np.ndarray):
            return value
        copy = np.array(value[:, None] if value.ndim == 1 else value)
        copy.flags.writeable = False
        return copy

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._data, name, np.reshape(value, np.shape(getattr(self._data, name))))


def _of_early_model(model: Any, data: Any, name: str) -> Any:
    """In version 0.5 the model was the simulation too."""
    if name == "data":
        return _EarlyData(data)
    if name == "body_comvels":
        mujoco.mj_subtreeVel(model, data)
        return data.subtree_linvel.copy()
    function = {"forward": mujoco.mj_forward, "step": mujoco.mj_step, "_compute_subtree": mujoco.mj_comPos}[name]
    return functools.partial(function, model, data)
