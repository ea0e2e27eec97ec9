"""gym's -v3 MuJoCo tasks: the bodies of the -v2 tasks, with keywords for the reward, the termination and the start.

Each takes `xml_file`, `reset_noise_scale` and `exclude_current_positions_from_observation`. A body that can be
unhealthy gets `healthy_reward` while it is healthy, and also on the step at which that terminates its episode.
"""

from __future__ import annotations

import math
from typing import Any, Sequence

import numpy as np

from baselines_imit.envs.mujoco_task import FreeBodyTask, MujocoTask, clip, squared
from baselines_imit.runtime.env_api import Step
from baselines_imit.runtime.errors import UserError

__all__ = ["AntEnv", "HalfCheetahEnv", "HopperEnv", "HumanoidEnv", "SwimmerEnv", "Walker2dEnv"]

Range = Sequence[float]  # (low, high)


def _checked(name: str, bounds: Range) -> tuple[float, float]:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise UserError(f"{name} must be two numbers, (low, high), not {bounds!r}.") from None
    return low, high


def _inside(values: Any, bounds: tuple[float, float]) -> bool:
    return bool(np.all((bounds[0] < values) & (values < bounds[1])))


def _motion_in_the_plane(before: np.ndarray, after: np.ndarray, seconds: float) -> dict[str, float]:
    (x, y), (x_velocity, y_velocity) = after.tolist(), ((after - before) / seconds).tolist()
    return {
        "x_position": x,
        "y_position": y,
        "distance_from_origin": math.hypot(x, y),
        "x_velocity": x_velocity,
        "y_velocity": y_velocity,
    }


class _Task(MujocoTask):
    """The attributes and methods have gym's names, since subclasses use and replace them."""

    _ctrl_cost_weight: float
    _reset_noise_scale: float
    _exclude_current_positions_from_observation: bool
    _current_positions = 1  # how many of the first entries of qpos say where the body is

    @property
    def reset_noise(self) -> float:
        return self._reset_noise_scale

    @reset_noise.setter
    def reset_noise(self, scale: float) -> None:
        self._reset_noise_scale = scale

    def control_cost(self, action: Any) -> float:
        return self._ctrl_cost_weight * float(np.square(action).sum())

    def _observed_positions(self) -> np.ndarray:
        return self.qpos[self._current_positions :] if self._exclude_current_positions_from_observation else self.qpos

    def observe(self) -> np.ndarray:
        return np.concatenate((self._observed_positions(), self.qvel))


class _TaskWithHealth(_Task):
    """It has a reward for staying up, and a termination for falling."""

    _healthy_reward: float
    _terminate_when_unhealthy: bool

    @property
    def is_healthy(self) -> bool:
        raise NotImplementedError

    @property
    def healthy_reward(self) -> float:
        return self._healthy_reward if self._terminate_when_unhealthy or self.is_healthy else 0.0

    @property
    def done(self) -> bool:
        return bool(self._terminate_when_unhealthy) and not self.is_healthy


class Walker2dEnv(_TaskWithHealth):
    """Reward: weighted forward speed + healthy reward - weighted |action|^2."""

    def __init__(
        self,
        xml_file: str = "walker2d.xml",
        forward_reward_weight: float = 1.0,
        ctrl_cost_weight: float = 1e-3,
        healthy_reward: float = 1.0,
        terminate_when_unhealthy: bool = True,
        healthy_z_range: Range = (0.8, 2.0),
        healthy_angle_range: Range = (-1.0, 1.0),
        reset_noise_scale: float = 5e-3,
        exclude_current_positions_from_observation: bool = True,
    ) -> None:
        self._forward_reward_weight, self._ctrl_cost_weight = forward_reward_weight, ctrl_cost_weight
        self._healthy_reward, self._terminate_when_unhealthy = float(healthy_reward), terminate_when_unhealthy
        self._healthy_z_range = _checked("healthy_z_range", healthy_z_range)
        self._healthy_angle_range = _checked("healthy_angle_range", healthy_angle_range)
        self._reset_noise_scale = reset_noise_scale
        self._exclude_current_positions_from_observation = exclude_current_positions_from_observation
        super().__init__(xml_file, frame_skip=4)

    def observe(self) -> np.ndarray:
        return np.concatenate((self._observed_positions(), clip(self.qvel, 10.0)))

    @property
    def is_healthy(self) -> bool:
        (lowest, highest), (least, most) = self._healthy_z_range, self._healthy_angle_range
        return lowest < self.qpos.item(1) < highest and least < self.qpos.item(2) < most

    def step(self, action: Any) -> Step:
        speed = self.run_forward(action)
        reward = self._forward_reward_weight * speed + self.healthy_reward - self.control_cost(action)
        return self.observe(), reward, self.done, {"x_position": self.position(), "x_velocity": speed}


class HopperEnv(Walker2dEnv):
    """As Walker2d, but it is also unhealthy if any angle or velocity leaves `healthy_state_range`."""

    def __init__(
        self,
        xml_file: str = "hopper.xml",
        forward_reward_weight: float = 1.0,
        ctrl_cost_weight: float = 1e-3,
        healthy_reward: float = 1.0,
        terminate_when_unhealthy: bool = True,
        healthy_state_range: Range = (-100.0, 100.0),
        healthy_z_range: Range = (0.7, math.inf),
        healthy_angle_range: Range = (-0.2, 0.2),
        reset_noise_scale: float = 5e-3,
        exclude_current_positions_from_observation: bool = True,
    ) -> None:
        self._healthy_state_range = _checked("healthy_state_range", healthy_state_range)
        super().__init__(
            xml_file,
            forward_reward_weight,
            ctrl_cost_weight,
            healthy_reward,
            terminate_when_unhealthy,
            healthy_z_range,
            healthy_angle_range,
            reset_noise_scale,
            exclude_current_positions_from_observation,
        )

    @property
    def is_healthy(self) -> bool:
        return super().is_healthy and _inside(self.state_vector()[2:], self._healthy_state_range)


class HalfCheetahEnv(_Task):
    """Reward: weighted forward speed - weighted |action|^2. Only the time limit ends an episode."""

    normal_velocities = True

    def __init__(
        self,
        xml_file: str = "half_cheetah.xml",
        forward_reward_weight: float = 1.0,
        ctrl_cost_weight: float = 0.1,
        reset_noise_scale: float = 0.1,
        exclude_current_positions_from_observation: bool = True,
    ) -> None:
        self._forward_reward_weight, self._ctrl_cost_weight = forward_reward_weight, ctrl_cost_weight
        self._reset_noise_scale = reset_noise_scale
        self._exclude_current_positions_from_observation = exclude_current_positions_from_observation
        super().__init__(xml_file, frame_skip=5)

    def step(self, action: Any) -> Step:
        speed = self.run_forward(action)
        run, control = self._forward_reward_weight * speed, -self.control_cost(action)
        info = {"x_position": self.position(), "x_velocity": speed, "reward_run": run, "reward_ctrl": control}
        return self.observe(), run + control, False, info


class SwimmerEnv(_Task):
    """Reward: weighted forward speed - weighted |action|^2. Only the time limit ends an episode."""

    _current_positions = 2

    def __init__(
        self,
        xml_file: str = "swimmer.xml",
        forward_reward_weight: float = 1.0,
        ctrl_cost_weight: float = 1e-4,
        reset_noise_scale: float = 0.1,
        exclude_current_positions_from_observation: bool = True,
    ) -> None:
        self._forward_reward_weight, self._ctrl_cost_weight = forward_reward_weight, ctrl_cost_weight
        self._reset_noise_scale = reset_noise_scale
        self._exclude_current_positions_from_observation = exclude_current_positions_from_observation
        super().__init__(xml_file, frame_skip=4)

    def step(self, action: Any) -> Step:
        before = self.qpos[:2].copy()
        self.do_simulation(action, self.frame_skip)
        motion = _motion_in_the_plane(before, self.qpos[:2], self.dt)
        forward = self._forward_reward_weight * motion["x_velocity"]
        terms = {"reward_fwd": forward, "reward_ctrl": -self.control_cost(action)}
        return self.observe(), sum(terms.values()), False, {**terms, **motion, "forward_reward": forward}


class AntEnv(_TaskWithHealth, FreeBodyTask):
    """Reward: forward speed + healthy reward - weighted |action|^2 - weighted |clipped contact forces|^2."""

    normal_velocities = True
    _current_positions = 2

    def __init__(
        self,
        xml_file: str = "ant.xml",
        ctrl_cost_weight: float = 0.5,
        contact_cost_weight: float = 5e-4,
        healthy_reward: float = 1.0,
        terminate_when_unhealthy: bool = True,
        healthy_z_range: Range = (0.2, 1.0),
        contact_force_range: Range = (-1.0, 1.0),
        reset_noise_scale: float = 0.1,
        exclude_current_positions_from_observation: bool = True,
        contact_forces: bool = False,
        classical_rk4: bool = False,
    ) -> None:
        self._ctrl_cost_weight, self._contact_cost_weight = ctrl_cost_weight, contact_cost_weight
        self._healthy_reward, self._terminate_when_unhealthy = float(healthy_reward), terminate_when_unhealthy
        self._healthy_z_range = _checked("healthy_z_range", healthy_z_range)
        self._contact_force_range = _checked("contact_force_range", contact_force_range)
        self._reset_noise_scale = reset_noise_scale
        self._exclude_current_positions_from_observation = exclude_current_positions_from_observation
        super().__init__(xml_file, contact_forces, classical_rk4)

    def _clipped_forces(self) -> np.ndarray:
        return np.clip(self.forces, *self._contact_force_range)

    @property
    def contact_cost(self) -> float:
        return self._contact_cost_weight * squared(self._clipped_forces())

    def observe(self) -> np.ndarray:
        return np.concatenate((self._observed_positions(), self.qvel, self._clipped_forces()))

    @property
    def is_healthy(self) -> bool:
        lowest, highest = self._healthy_z_range
        return bool(np.isfinite(self.state_vector()).all()) and lowest <= self.qpos.item(2) <= highest

    def step(self, action: Any) -> Step:
        before = self.body_position("torso")[:2].copy()
        self.do_simulation(action, self.frame_skip)
        motion = _motion_in_the_plane(before, self.body_position("torso")[:2], self.dt)
        terms = {
            "reward_forward": motion["x_velocity"],
            "reward_ctrl": -self.control_cost(action),
            "reward_contact": -self.contact_cost,
            "reward_survive": self.healthy_reward,
        }
        info = {**terms, **motion, "forward_reward": motion["x_velocity"]}
        return self.observe(), sum(terms.values()), self.done, info


class HumanoidEnv(_TaskWithHealth, FreeBodyTask):
    """Reward: weighted speed of the centre of mass + healthy reward - the costs of the action and of contacts."""

    _current_positions = 2

    def __init__(
        self,
        xml_file: str = "humanoid.xml",
        forward_reward_weight: float = 1.25,
        ctrl_cost_weight: float = 0.1,
        contact_cost_weight: float = 5e-7,
        contact_cost_range: Range = (-math.inf, 10.0),
        healthy_reward: float = 5.0,
        terminate_when_unhealthy: bool = True,
        healthy_z_range: Range = (1.0, 2.0),
        reset_noise_scale: float = 1e-2,
        exclude_current_positions_from_observation: bool = True,
        contact_forces: bool = False,
        classical_rk4: bool = False,
    ) -> None:
        self._forward_reward_weight, self._ctrl_cost_weight = forward_reward_weight, ctrl_cost_weight
        self._contact_cost_weight = contact_cost_weight
        self._contact_cost_range = _checked("contact_cost_range", contact_cost_range)
        self._healthy_reward, self._terminate_when_unhealthy = float(healthy_reward), terminate_when_unhealthy
        self._healthy_z_range = _checked("healthy_z_range", healthy_z_range)
        self._reset_noise_scale = reset_noise_scale
        self._exclude_current_positions_from_observation = exclude_current_positions_from_observation
        super().__init__(xml_file, contact_forces, classical_rk4)

    def observe(self) -> np.ndarray:
        bodies = (self.data.cinert.ravel(), self.data.cvel.ravel())
        return np.concatenate((self._observed_positions(), self.qvel, *bodies, self.data.qfrc_actuator, self.forces))

    @property
    def is_healthy(self) -> bool:
        return _inside(self.qpos.item(2), self._healthy_z_range)

    def control_cost(self, action: Any) -> float:
        """Of the action that was applied last. MuJoCo 2.1 clipped it in place."""
        return self._ctrl_cost_weight * squared(np.clip(self.ctrl, *self.model.actuator_ctrlrange.T))

    @property
    def contact_cost(self) -> float:
        return float(np.clip(self._contact_cost_weight * squared(self.forces), *self._contact_cost_range))

    def _centre_of_mass(self) -> np.ndarray:
        return self.model.body_mass @ self.data.xipos[:, :2] / self.model.body_mass.sum()

    def step(self, action: Any) -> Step:
        before = self._centre_of_mass()
        self.do_simulation(action, self.frame_skip)
        motion = _motion_in_the_plane(before, self._centre_of_mass(), self.dt)
        terms = {
            "reward_linvel": self._forward_reward_weight * motion["x_velocity"],
            "reward_quadctrl": -self.control_cost(action),
            "reward_alive": self.healthy_reward,
            "reward_impact": -self.contact_cost,
        }
        info = {**terms, **motion, "forward_reward": terms["reward_linvel"]}
        return self.observe(), sum(terms.values()), self.done, info
