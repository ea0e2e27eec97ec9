"""The base of the -v2 MuJoCo tasks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.core.mujoco import mujoco
from baselines_imit.envs import seeding
from baselines_imit.envs.mujoco_model import load_model
from baselines_imit.envs.mujoco_view import Window
from baselines_imit.envs.task import Task


class MujocoTask(Task):
    """A task gives `step`, `observe` and `reset_model`. `qpos` and `qvel` are live views of the simulator's state."""

    def __init__(self, model_path: str, frame_skip: int) -> None:
        super().__init__()
        self.model = load_model(model_path)
        self.data = mujoco.MjData(self.model)
        self.frame_skip = frame_skip
        self.dt = self.model.opt.timestep * frame_skip
        self.qpos, self.qvel, self._ctrl = self.data.qpos, self.data.qvel, self.data.ctrl
        self.init_qpos, self.init_qvel = self.qpos.copy(), self.qvel.copy()
        low, high = self.model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = seeding.Box(low, high, dtype=np.float32)
        self.observation_space = seeding.Box(-np.inf, np.inf, self.observe().shape, np.float64)
        self._window: Window | None = None

    def observe(self) -> np.ndarray:
        raise NotImplementedError

    def reset_model(self) -> None:
        raise NotImplementedError

    def reset(self) -> np.ndarray:
        mujoco.mj_resetData(self.model, self.data)
        self.reset_model()
        return self.observe()

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.qpos[:], self.qvel[:] = qpos, qvel
        mujoco.mj_forward(self.model, self.data)

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.qpos, self.qvel])

    def do_simulation(self, ctrl: Any, n_frames: int) -> None:
        self._ctrl[:] = ctrl
        mujoco.mj_step(self.model, self.data, n_frames)

    def snapshot(self) -> dict[str, Any]:
        arrays = {name: getattr(self.data, name).copy() for name in ("qpos", "qvel", "qacc_warmstart")}
        return {**super().snapshot(), **arrays}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self.set_state(snapshot["qpos"], snapshot["qvel"])
        self.data.qacc_warmstart[:] = snapshot["qacc_warmstart"]

    def render(self, mode: str = "human") -> Any:
        """Shows the task in a window, in real time."""
        if mode != "human":
            raise NotImplementedError(f"only mode='human' is supported, not {mode!r}")
        self._window = self._window or Window(self.model)
        self._window.show(self.data, self.dt)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
