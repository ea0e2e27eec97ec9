"""`gym.envs.mujoco` without mujoco_py: a base class for a fork's own XML task, and our tasks to inherit from."""

from __future__ import annotations

import importlib
import importlib.util
import re
from typing import Any

import numpy as np

from baselines_imit.compat import mujoco_fields, mujoco_py
from baselines_imit.compat.early_gym.base_classes import serve_underscored
from baselines_imit.compat.mujoco_py import MjSim
from baselines_imit.compat.mujoco_xml import load_own_model
from baselines_imit.compat.stand_ins import OFFERED, add, after_import, offer, stand_in, supply
from baselines_imit.envs import mujoco_v3
from baselines_imit.envs.mujoco_task import MujocoTask
from baselines_imit.envs.mujoco_view import FRAME_SIZE
from baselines_imit.envs.task import Task
from baselines_imit.runtime import tasks
from baselines_imit.runtime.gym import Space, gym, model_folder, spaces
from baselines_imit.runtime.imports import import_extra

__all__ = ["MujocoEnv", "install"]


def convert_observation_to_space(observation: Any) -> Space:
    if isinstance(observation, dict):
        return spaces.Dict([(key, convert_observation_to_space(part)) for key, part in observation.items()])
    return spaces.Box(-np.inf, np.inf, np.shape(observation), np.result_type(np.asarray(observation), np.float32))


def mass_center(model: Any, sim: MjSim) -> float:
    """How far the centre of mass is along x."""
    return np.average(sim.data.xipos[:, 0], weights=model.body_mass)


class _SimAtFirstUse:
    """The attribute `sim` of a task. A subclass may put a simulation of its own in its place."""

    def __get__(self, task: Any, kind: Any = None) -> Any:
        if task is None:
            return self
        task.sim = MjSim(task.model, task.data)
        return task.sim


class _Subclassed(MujocoTask):
    """gym's conventions: `reset_model` returns the observation, and `viewer_setup` places `viewer.cam`."""

    sim: MjSim
    viewer: Any = None

    def reset(self) -> Any:
        self.sim.reset()
        return self.reset_model()

    def reset_model(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define reset_model().")

    def snapshot(self) -> Any:
        """None: a subclass may have state of its own."""
        return None

    def viewer_setup(self) -> None:
        """Called when a viewer is made."""

    def _get_viewer(self, mode: str = "human") -> Any:
        viewers = self._viewers = getattr(self, "_viewers", {})
        if mode not in viewers:
            kind = mujoco_py.MjViewer if mode == "human" else mujoco_py.MjRenderContextOffscreen
            self.viewer = viewers[mode] = kind(self.sim)
            self.viewer_setup()
        self.viewer = viewers[mode]
        return self.viewer

    def render(
        self,
        mode: str = "human",
        width: int = FRAME_SIZE,
        height: int = FRAME_SIZE,
        camera_id: int | None = None,
        camera_name: str | None = None,
    ) -> Any:
        viewer = self._get_viewer(mode)
        if mode == "human":
            return viewer.render()
        if camera_id is None and (camera_name or "track" in self.sim.model.camera_names):
            camera_id = self.sim.model.camera_name2id(camera_name or "track")
        viewer.render(width, height, camera_id)
        return viewer.read_pixels(width, height, depth=mode != "rgb_array")[::-1]


class MujocoEnv(_Subclassed):
    """A subclass gives `step` and `reset_model`. `model_path` is an absolute path, or the name of one of gym's models.

    As in gym, the constructor takes one step to learn the shape of the observations.
    """

    def __init__(self, model_path: str, frame_skip: int, rgb_rendering_tracking: bool = True) -> None:
        Task.__init__(self)
        self.model, self.frame_skip, self._view = load_own_model(model_path), frame_skip, None
        self.sim = MjSim(self.model)
        self.data = self.sim.data
        self.init_qpos, self.init_qvel = self.data.qpos.copy(), self.data.qvel.copy()
        self.metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": round(1 / self.dt)}
        self._set_action_space()
        self.sim.forward()
        self._set_observation_space(self.step(np.zeros(self.model.nu))[0])

    @property
    def dt(self) -> float:
        return self.frame_skip * self.model.opt.timestep

    def _set_action_space(self) -> None:
        self.action_space = spaces.Box(*self.model.actuator_ctrlrange.T.astype(np.float32), dtype=np.float32)

    def _set_observation_space(self, observation: Any) -> None:
        self.observation_space = convert_observation_to_space(observation)

    # These go through `sim`, since a subclass may use the names qpos and ctrl for attributes of its own.
    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self.sim.data.ctrl[:] = ctrl
        for _ in range(n_frames):
            self.sim.step()

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.sim.set_state(self.sim.get_state()._replace(qpos=qpos, qvel=qvel))
        self.sim.forward()

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.sim.data.qpos, self.sim.data.qvel])


class _OfTheSim:
    """A field of the simulation that the task has now. A subclass may still use the name for something of its own."""

    def __init__(self, field: str) -> None:
        self._field = field

    def __get__(self, task: Any, kind: Any = None) -> Any:
        return self if task is None else getattr(task.sim.data, self._field).ravel()


def _to_inherit_from(task: Any) -> type:
    """The task, showing what `_get_obs` gives. Its rewards and endings still follow its own `observe`.

    A subclass may load another model, through `MujocoEnv.__init__` or by replacing `sim`.
    """

    class Inheritable(MujocoEnv, task):
        qpos, qvel, ctrl, forces = map(_OfTheSim, ("qpos", "qvel", "ctrl", "cfrc_ext"))
        dt: Any = vars(MujocoEnv)["dt"].setter(lambda self, value: None)  # the task's constructor sets it
        contact_forces = classical_rk4 = False

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.__dict__.pop("sim", None)  # a second call makes a new one
            task.__init__(self, *args, **kwargs)
            del self.qpos, self.qvel, self.ctrl, self.forces
            self.observation_space = convert_observation_to_space(self._get_obs())

        def do_simulation(self, ctrl: Any, n_frames: int) -> None:
            self.model, self.data = self.sim.model, self.sim._data
            if not self.steps_plainly:
                return task.do_simulation(self, ctrl, n_frames)
            return super().do_simulation(ctrl, n_frames)

        def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
            self.model, self.data = self.sim.model, self.sim._data
            task.set_state(self, qpos, qvel)

        def reset_model(self) -> Any:
            task.reset_model(self)
            return self._get_obs()

        def step(self, action: Any) -> Any:
            _, *outcome = task.step(self, action)
            return (self._get_obs(), *outcome)

    if task is mujoco_v3.AntEnv:
        _show_contact_forces(Inheritable)
    Inheritable.__name__ = Inheritable.__qualname__ = task.__name__
    Inheritable.__module__ = "gym.envs.mujoco"
    serve_underscored(Inheritable)
    return Inheritable


def _show_contact_forces(ant: Any) -> None:
    """In gym's Ant-v3 that name is the clipped forces [bodies, 6], and in ours the switch that computes them."""
    ant.computes_forces = False
    ant.contact_forces = property(
        lambda task: task._clipped_forces().reshape(-1, 6), lambda task, on: setattr(task, "computes_forces", on)
    )


def _accept_batches_of_one(task: Any) -> None:
    """Scripts pass what `policy.step` gives, [1, A], to a plain env."""
    step = task.step
    task.step = lambda self, action: step(self, np.ravel(action))


def _reward_by_position(wrapper: Any, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
    """HER names these arguments, and the Fetch and Hand tasks call the second one `goal`."""
    return wrapper.env.compute_reward(achieved_goal, desired_goal, info)


def _remember_data() -> None:
    """So that our own tasks have `model.data` too."""
    usual = MujocoTask.__init__

    def initialise(task: Any, *args: Any, **kwargs: Any) -> None:
        usual(task, *args, **kwargs)
        mujoco_fields.remember(task.model, task.data)

    MujocoTask.__init__ = initialise  # type: ignore[method-assign,assignment]


def _tasks_by_module() -> dict[str, type]:
    """By the name of gym's module, such as 'half_cheetah' or 'hopper_v3'."""
    found = {}
    for spec in (*tasks.BUILT_IN.values(), *getattr(tasks, "V3_TASKS", {}).values()):
        if tasks.family(spec) == "mujoco":
            path, _, name = spec.entry_point.partition(":")
            module = re.sub("(?<!^)(?=[A-Z])", "_", name[:-3]).lower().replace("_standup", "standup")
            found[module + ("_v3" if spec.id.endswith("-v3") else "")] = getattr(importlib.import_module(path), name)
    return found


def install() -> None:
    after_import("mujoco", mujoco_fields.add_to_mujoco)
    add(
        MujocoTask,
        sim=_SimAtFirstUse(),
        _get_obs=lambda task: task.observe(),
        get_body_com=lambda task, body_name: task.sim.data.get_body_xpos(body_name),
        get_body_xmat=lambda task, body_name: task.sim.data.get_body_xmat(body_name),
        get_body_comvel=lambda task, body_name: task.model.body_comvels[task.model.body_name2id(body_name)],
    )
    _remember_data()
    gym.Wrapper.compute_reward = _reward_by_position
    for task in _tasks_by_module().values():
        _accept_batches_of_one(task)
    if importlib.util.find_spec("mujoco_py") is not None:  # gym's own classes work
        return
    _offer_mujoco_py()
    _offer_robotics()
    classes = {module: _to_inherit_from(task) for module, task in _tasks_by_module().items()}
    of_v2 = {task.__name__: task for module, task in classes.items() if not module.endswith("_v3")}
    folder = model_folder().parent  # scripts find gym's models by the `__file__` of these modules
    supply("gym.envs.mujoco", __file__=str(folder / "__init__.py"), MujocoEnv=MujocoEnv, **of_v2)
    supply(
        "gym.envs.mujoco.mujoco_env",
        __file__=str(folder / "mujoco_env.py"),
        MujocoEnv=MujocoEnv,
        DEFAULT_SIZE=FRAME_SIZE,
        convert_observation_to_space=convert_observation_to_space,
    )
    for module, task in classes.items():
        supply(f"gym.envs.mujoco.{module}", __file__=str(folder / f"{module}.py"), **{task.__name__: task})
    add(importlib.import_module("gym.envs.mujoco.humanoid"), mass_center=mass_center)


def _offer_mujoco_py() -> None:
    offer("mujoco_py", ".mujoco_py")
    offer("mujoco_py.builder", ".mujoco_py:MujocoException")
    offer("mujoco_py.generated")
    for name in ("mujoco_py.const", "mujoco_py.generated.const"):
        OFFERED[name] = lambda: stand_in("mujoco_py.const", **mujoco_py.constants())


def _offer_robotics() -> None:
    """gym 0.15 has these itself."""
    package = "gym.envs.robotics"
    fetch_tasks = dict(pick_and_place="PickAndPlace", push="Push", reach="Reach", slide="Slide")
    offer(package, ".old_robotics")
    offer(f"{package}.robot_env", ".old_robotics:RobotEnv")
    offer(f"{package}.fetch_env", ".old_robotics:FetchEnv goal_distance")
    offer(f"{package}.fetch")
    for module, task in fetch_tasks.items():
        offer(f"{package}.fetch.{module}", f".old_robotics:Fetch{task}Env")
    offer(f"{package}.hand")
    offer(f"{package}.hand_env", ".old_robotics:HandEnv")
    offer(f"{package}.hand.reach", ".old_robotics:HandReachEnv goal_distance")
    manipulation = "ManipulateEnv HandBlockEnv HandEggEnv HandPenEnv quat_from_angle_and_axis"
    offer(f"{package}.hand.manipulate", f".old_robotics:{manipulation}")
    OFFERED[f"{package}.utils"] = lambda: import_extra("gymnasium_robotics.utils.mujoco_py_utils", "robotics", package)
