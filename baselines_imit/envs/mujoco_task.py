"""The base of the -v2 and -v3 MuJoCo tasks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.envs.mujoco_model import load_model
from baselines_imit.envs.mujoco_view import FRAME_SIZE, Offscreen, Window
from baselines_imit.envs.task import Task
from baselines_imit.runtime.mujoco import mujoco

# What a step depends on. Rewards read the body positions that the last step left, which qpos does not give exactly.
_STATE = ("qpos", "qvel", "qacc_warmstart", "xpos", "xipos")


def squared(vector: Any) -> float:
    return float(np.asarray(vector).dot(vector))


def squared_rows(rows: np.ndarray) -> np.ndarray:
    """`squared` of each row, rounded as that rounds."""
    return np.matmul(rows[:, None], rows[:, :, None]).ravel().astype(np.float64)


def clip(vector: np.ndarray, bound: float) -> np.ndarray:
    return np.minimum(np.maximum(vector, -bound), bound)


class MujocoTask(Task):
    """A task gives `step` and `observe`. `qpos` and `qvel` are live views of the simulator's state.

    A reset adds noise within `reset_noise` to both; with `normal_velocities`, Gaussian noise of that spread to qvel.
    """

    reset_noise = 0.0
    normal_velocities = False

    def __init__(self, model_path: str, frame_skip: int) -> None:
        super().__init__()
        self.model = load_model(model_path)
        self.data = mujoco.MjData(self.model)
        self.frame_skip = frame_skip
        self.dt = self.model.opt.timestep * frame_skip
        self.metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": round(1 / self.dt)}
        self.qpos, self.qvel, self.ctrl = self.data.qpos, self.data.qvel, self.data.ctrl
        self.forces = self.data.cfrc_ext.ravel()
        self.init_qpos, self.init_qvel = self.qpos.copy(), self.qvel.copy()
        low, high = self.model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = seeding.Box(low, high, dtype=np.float32)
        self.observation_space = seeding.Box(-np.inf, np.inf, self.observe().shape, np.float64)
        self._view: Any = None

    def observe(self) -> np.ndarray:
        raise NotImplementedError

    def position(self) -> float:
        """How far the body has come."""
        return self.qpos.item(0)

    def body_position(self, name: str) -> np.ndarray:
        """By name, since a subclass's model may have other bodies too."""
        return self.data.xpos[self.model.body(name).id]

    @property
    def steps_plainly(self) -> bool:
        """Whether `do_simulation` is `mj_step` and nothing else."""
        return True

    def run_forward(self, action: Any) -> float:
        """Simulates one step, and returns the speed over it."""
        before = self.position()
        self.do_simulation(action, self.frame_skip)
        return (self.position() - before) / self.dt

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self.ctrl[:] = ctrl
        mujoco.mj_step(self.model, self.data, n_frames)

    def reset(self) -> np.ndarray:
        mujoco.mj_resetData(self.model, self.data)
        self.reset_model()
        return self.observe()

    def reset_model(self) -> None:
        random, noise, size = self.np_random, self.reset_noise, self.model.nv
        qpos = self.init_qpos + random.uniform(-noise, noise, self.model.nq)
        qvel = noise * random.randn(size) if self.normal_velocities else random.uniform(-noise, noise, size)
        self.set_state(qpos, self.init_qvel + qvel)

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.qpos[:], self.qvel[:] = qpos, qvel
        mujoco.mj_forward(self.model, self.data)

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.qpos, self.qvel])

    def snapshot(self) -> dict[str, Any]:
        return {**super().snapshot(), **{name: getattr(self.data, name).copy() for name in _STATE}}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self.set_state(snapshot["qpos"], snapshot["qvel"])
        for name in _STATE:
            getattr(self.data, name)[:] = snapshot[name]

    def render(self, mode: str = "human", width: int = FRAME_SIZE, height: int = FRAME_SIZE) -> Any:
        """'human' shows the task in a window, in real time; 'rgb_array' returns an image [height, width, 3]."""
        if mode not in self.metadata["render.modes"]:
            raise NotImplementedError(f"mode must be 'human' or 'rgb_array', not {mode!r}")
        if mode == "human":
            self._view = self._view or Window(self.model)
            return self._view.show(self.data, self.dt) if isinstance(self._view, Window) else None
        self._view = self._view or Offscreen(self.model)
        return self._view.image(self.data, width, height)

    def close(self) -> None:
        if self._view is not None:
            self._view.close()
            self._view = None


class ArrayTask(MujocoTask):
    """A task that also gives the parts of its step for many envs or many steps at once, and rounds them alike.

    `rows` has qpos, qvel, the `derived_fields` of MjData and the model's body_mass, each with a row for each env.
    """

    derived_fields: tuple[str, ...] = ()

    def look_at_all(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """The observations, and where the body has fallen, which ends the episode."""
        raise NotImplementedError

    def positions_of_all(self, rows: Any) -> np.ndarray:
        return rows.qpos[:, 0].copy()

    def rewards_of_all(self, speeds: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """The rewards of some steps, and the terms for their infos."""
        raise NotImplementedError

    def rewards_along(self, positions: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """`rewards_of_all`, from the positions [T + 1] before and after T consecutive steps."""
        return self.rewards_of_all((positions[1:] - positions[:-1]) / self.dt, actions)


class FreeBodyTask(MujocoTask):
    """A body on a free joint, which observes `forces`: the contact forces on its parts.

    Those are always zero in the -v2 and -v3 tasks; `contact_forces` computes them, as MuJoCo 1.x did.
    `classical_rk4` integrates as MuJoCo 2.1 did. Later versions turn a free body slightly differently.
    """

    def __init__(self, model_path: str, contact_forces: bool, classical_rk4: bool) -> None:
        super().__init__(model_path, frame_skip=5)
        self.contact_forces, self.classical_rk4 = contact_forces, classical_rk4

    @property
    def computes_forces(self) -> bool:
        return self.contact_forces

    @property
    def steps_plainly(self) -> bool:
        return not (self.computes_forces or self.classical_rk4)

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.qpos[:] = qpos
        mujoco.mj_normalizeQuat(self.model, self.qpos)
        super().set_state(self.qpos, qvel)

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        if self.classical_rk4:
            self.ctrl[:] = ctrl
            for _ in range(n_frames):
                self._runge_kutta()
        else:
            super().do_simulation(ctrl, n_frames)
        if self.computes_forces:
            mujoco.mj_rnePostConstraint(self.model, self.data)

    def _runge_kutta(self) -> None:
        model, data, timestep = self.model, self.data, self.model.opt.timestep
        qpos, qvel = self.qpos.copy(), self.qvel.copy()

        def advance(rates: np.ndarray, seconds: float) -> None:
            self.qpos[:], self.qvel[:] = qpos, qvel + seconds * rates[1]
            mujoco.mj_integratePos(model, self.qpos, rates[0], seconds)

        stages: list[np.ndarray] = []  # each [2, nv]: velocities and accelerations
        for fraction in (0, 0.5, 0.5, 1):
            if stages:
                advance(stages[-1], fraction * timestep)
            mujoco.mj_forward(model, data)
            data.qacc_warmstart[:] = data.qacc
            stages.append(np.array([self.qvel, data.qacc]))
        advance((stages[0] + 2 * stages[1] + 2 * stages[2] + stages[3]) / 6, timestep)
        data.time += timestep
