"""`gym.envs.mujoco` without mujoco_py: a base class for a fork's own XML task, and the -v2 tasks to inherit from."""

from __future__ import annotations

import importlib.util
import re
from typing import Any, NamedTuple

import numpy as np

from baselines_imit.compat.mujoco_xml import load_own_model
from baselines_imit.compat.stand_ins import add, not_supplied, supply
from baselines_imit.envs import mujoco as built_in
from baselines_imit.envs import seeding
from baselines_imit.envs.mujoco_task import MujocoTask
from baselines_imit.envs.task import Task
from baselines_imit.runtime import tasks
from baselines_imit.runtime.mujoco import mujoco


class MjSimState(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: Any = None
    udd_state: Any = None


class _Data:
    """MjData with mujoco_py's look-ups by name, such as `get_body_xpos('torso')`."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getattr__(self, name: str) -> Any:
        by_name = re.fullmatch("get_(body|geom|site|joint)_(xpos|xipos|xquat|xmat|qpos|qvel)", name)
        if by_name is not None:
            kind, field = by_name.groups()
            shape = {"xmat": (3, 3)}.get(field, -1)
            return lambda part: getattr(getattr(self._data, kind)(part), field).reshape(shape).squeeze()
        field = name.replace("body_", "", 1)
        if name.startswith("_") or not hasattr(self._data, field):
            raise AttributeError(not_supplied(f"mujoco_py's data.{name}"))
        return getattr(self._data, field)


class Sim:
    """The part of mujoco_py's MjSim that tasks use."""

    def __init__(self, task: MujocoTask) -> None:
        self.model, self.data, self._data = task.model, _Data(task.data), task.data

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self._data)

    def step(self) -> None:
        mujoco.mj_step(self.model, self._data)

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self._data)

    def get_state(self) -> MjSimState:
        data = self._data
        return MjSimState(data.time, data.qpos.copy(), data.qvel.copy(), data.act.copy())

    def set_state(self, state: MjSimState) -> None:
        data = self._data
        data.time, data.qpos[:], data.qvel[:], data.act[:] = state[:4]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(not_supplied(f"mujoco_py's sim.{name}"))


def _space_of(obs: Any) -> Any:
    return seeding.Box(-np.inf, np.inf, np.shape(obs), np.float64)


class _Subclassed(MujocoTask):
    """gym's conventions: `reset_model` returns the observation, which `_get_obs` makes."""

    sim: Sim

    def reset(self) -> Any:
        self.sim.reset()
        return self.reset_model()

    def reset_model(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define reset_model().")

    def snapshot(self) -> Any:
        """None: a subclass may have state of its own."""
        return None


class MujocoEnv(_Subclassed):
    """A subclass gives `step` and `reset_model`. `model_path` is an absolute path, or the name of one of gym's models.

    As in gym, the constructor takes one step to learn the shape of the observations.
    """

    def __init__(self, model_path: str, frame_skip: int) -> None:
        Task.__init__(self)
        self.model, self.frame_skip, self._view = load_own_model(model_path), frame_skip, None
        self.data = data = mujoco.MjData(self.model)
        self.init_qpos, self.init_qvel = data.qpos.copy(), data.qvel.copy()
        self.dt = frame_skip * self.model.opt.timestep
        self.metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": round(1 / self.dt)}
        self.action_space = seeding.Box(*self.model.actuator_ctrlrange.T.astype(np.float32), dtype=np.float32)
        self.sim.forward()
        self.observation_space = _space_of(self.step(np.zeros(self.model.nu))[0])

    # These go through `data`, since a subclass may use the names qpos and ctrl for attributes of its own.
    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self.data.ctrl[:] = ctrl
        mujoco.mj_step(self.model, self.data, n_frames)

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.sim.set_state(self.sim.get_state()._replace(qpos=qpos, qvel=qvel))
        self.sim.forward()

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.data.qpos, self.data.qvel])


def _to_inherit_from(task: Any) -> type:
    """The task, showing what `_get_obs` gives. Its rewards and endings still follow its own `observe`."""

    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        task.__init__(self, *args, **kwargs)
        self.observation_space = _space_of(self._get_obs())

    def reset_model(self: Any) -> np.ndarray:
        task.reset_model(self)
        return self._get_obs()

    def step(self: Any, action: Any) -> Any:
        _, *outcome = task.step(self, action)
        return (self._get_obs(), *outcome)

    names = {"__module__": "gym.envs.mujoco", "__init__": initialise, "reset_model": reset_model, "step": step}
    return type(task.__name__, (_Subclassed, task), names)


def _accept_batches_of_one(task: Any) -> None:
    """Scripts pass what `policy.step` gives, [1, A], to a plain env."""
    step = task.step
    task.step = lambda self, action: step(self, np.ravel(action))


def install() -> None:
    add(
        MujocoTask,
        sim=property(Sim),
        _get_obs=lambda task: task.observe(),
        get_body_com=lambda task, body_name: task.data.body(body_name).xpos,
    )
    names = [spec.entry_point.partition(":")[2] for spec in tasks.BUILT_IN.values() if tasks.family(spec) == "mujoco"]
    for name in names:
        _accept_batches_of_one(getattr(built_in, name))
    if importlib.util.find_spec("mujoco_py") is not None:  # gym's own classes work
        return
    classes = {name: _to_inherit_from(getattr(built_in, name)) for name in names}
    supply("gym.envs.mujoco", MujocoEnv=MujocoEnv, **classes)
    supply("gym.envs.mujoco.mujoco_env", MujocoEnv=MujocoEnv)
    for name, task in classes.items():
        module = re.sub("(?<!^)(?=[A-Z])", "_", name[:-3]).lower().replace("_standup", "standup")
        supply(f"gym.envs.mujoco.{module}", **{name: task})
