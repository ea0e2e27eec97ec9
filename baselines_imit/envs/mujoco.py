"""gym's -v2 MuJoCo tasks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit.core.env_api import Step
from baselines_imit.envs.mujoco_task import MujocoTask


class HopperEnv(MujocoTask):
    """Reward: forward speed + 1 - 0.001 |action|^2. The episode ends when the torso sinks or tilts."""

    _HIGH = np.array([np.inf] * 5 + [10.0] * 6)  # velocities are observed clipped
    _LOW = -_HIGH

    def __init__(self) -> None:
        super().__init__("hopper.xml", frame_skip=4)

    def observe(self) -> np.ndarray:
        return np.minimum(np.maximum(np.concatenate((self.qpos[1:], self.qvel)), self._LOW), self._HIGH)

    def step(self, action: Any) -> Step:
        x_before = self.qpos.item(0)
        self.do_simulation(action, self.frame_skip)
        x, height, angle, *rest = self.qpos.tolist() + self.qvel.tolist()  # Python floats are faster at this size
        reward = (x - x_before) / self.dt + 1.0 - 1e-3 * float(np.dot(action, action))
        sane = math.isfinite(x + height + sum(rest)) and max(map(abs, rest)) < 100
        return self.observe(), reward, not (sane and height > 0.7 and abs(angle) < 0.2), {}

    def reset_model(self) -> None:
        qpos = self.init_qpos + self.np_random.uniform(-0.005, 0.005, self.model.nq)
        qvel = self.init_qvel + self.np_random.uniform(-0.005, 0.005, self.model.nv)
        self.set_state(qpos, qvel)
