"""gym's -v2 MuJoCo tasks. Python floats are used where they are faster than small arrays."""

from __future__ import annotations

import functools
import math
import operator
from types import SimpleNamespace
from typing import Any, Dict, Tuple

import numpy as np

from baselines_imit.envs.mujoco_task import ArrayTask, FreeBodyTask, MujocoTask, clip, squared, squared_rows
from baselines_imit.runtime.env_api import Step

Outcomes = Tuple[np.ndarray, np.ndarray, np.ndarray, Dict[str, np.ndarray]]


class PlanarRunner(ArrayTask):
    """A subclass gives `look` and `look_at_all`."""

    def look(self) -> tuple[np.ndarray, bool]:
        """The observation, and whether the body has fallen, which ends the episode."""
        raise NotImplementedError

    def step(self, action: Any) -> Step:
        reward, info = self._reward_and_terms(self.run_forward(action), squared(action))
        obs, has_fallen = self.look()
        return obs, reward, has_fallen, info

    def rewards_of_all(self, speeds: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        return self._reward_and_terms(speeds, squared_rows(actions))

    @staticmethod
    def _reward_and_terms(speed: Any, effort: Any) -> tuple[Any, dict[str, Any]]:
        """From the forward speed and |action|^2, as numbers or as arrays."""
        return speed + 1.0 - 1e-3 * effort, {}

    @classmethod
    def outcomes(cls, qpos: np.ndarray, qvel: np.ndarray, speeds: np.ndarray, efforts: np.ndarray) -> Outcomes:
        """What `step` returns, with a row for each env."""
        rewards, infos = cls._reward_and_terms(speeds, efforts)
        obs, fallen = cls.look_at_all(SimpleNamespace(qpos=qpos, qvel=qvel))
        return obs, rewards, fallen, infos

    @staticmethod
    def look_at_all(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class HopperEnv(PlanarRunner):
    """Reward: forward speed + 1 - 0.001 |action|^2. The episode ends when the torso sinks or tilts."""

    reset_noise = 0.005
    # Open intervals, for qpos and then qvel.
    _healthy_above = np.array([-np.inf, 0.7, -0.2, *[-100.0] * 9])
    _healthy_below = np.array([np.inf, np.inf, 0.2, *[100.0] * 9])

    def __init__(self) -> None:
        super().__init__("hopper.xml", frame_skip=4)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[1:], clip(self.qvel, 10.0)))

    def look(self) -> tuple[np.ndarray, bool]:
        x, height, angle, *rest = self.qpos.tolist() + self.qvel.tolist()
        largest = max(map(abs, rest))
        sane = math.isfinite(x + height + sum(rest)) and largest < 100
        obs = np.array([height, angle, *rest]) if largest <= 10 else self.observe()  # most steps have nothing to clip
        return obs, not (sane and height > 0.7 and abs(angle) < 0.2)

    @staticmethod
    def look_at_all(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        qpos, qvel = rows.qpos, rows.qvel
        state = np.concatenate((qpos, qvel), 1)
        healthy = (HopperEnv._healthy_above < state) & (state < HopperEnv._healthy_below)
        return np.concatenate((qpos[:, 1:], clip(qvel, 10.0)), 1), ~healthy.all(1)


class Walker2dEnv(PlanarRunner):
    """Reward: forward speed + 1 - 0.001 |action|^2. The episode ends when the torso sinks, rises or tilts."""

    reset_noise = 0.005

    def __init__(self) -> None:
        super().__init__("walker2d.xml", frame_skip=4)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[1:], clip(self.qvel, 10.0)))

    def look(self) -> tuple[np.ndarray, bool]:
        height, angle = self.qpos.item(1), self.qpos.item(2)
        return self.observe(), not (0.8 < height < 2.0 and abs(angle) < 1.0)

    @staticmethod
    def look_at_all(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        qpos, qvel = rows.qpos, rows.qvel
        healthy = (qpos[:, 1] > 0.8) & (qpos[:, 1] < 2.0) & (np.abs(qpos[:, 2]) < 1.0)
        return np.concatenate((qpos[:, 1:], clip(qvel, 10.0)), 1), ~healthy


class HalfCheetahEnv(PlanarRunner):
    """Reward: forward speed - 0.1 |action|^2. Only the time limit ends an episode."""

    reset_noise, normal_velocities = 0.1, True

    def __init__(self) -> None:
        super().__init__("half_cheetah.xml", frame_skip=5)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[1:], self.qvel))

    def look(self) -> tuple[np.ndarray, bool]:
        return self.observe(), False

    @staticmethod
    def look_at_all(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        qpos, qvel = rows.qpos, rows.qvel
        return np.concatenate((qpos[:, 1:], qvel), 1), np.zeros(len(qpos), bool)

    @staticmethod
    def _reward_and_terms(speed: Any, effort: Any) -> tuple[Any, dict[str, Any]]:
        control = -0.1 * effort
        return speed + control, {"reward_run": speed, "reward_ctrl": control}


class SwimmerEnv(MujocoTask):
    """Reward: forward speed - 0.0001 |action|^2. Only the time limit ends an episode."""

    reset_noise = 0.1

    def __init__(self) -> None:
        super().__init__("swimmer.xml", frame_skip=4)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[2:], self.qvel))

    def step(self, action: Any) -> Step:
        forward, control = self.run_forward(action), -1e-4 * squared(action)
        return self.observe(), forward + control, False, {"reward_fwd": forward, "reward_ctrl": control}


class AntEnv(FreeBodyTask, ArrayTask):
    """Reward: forward speed + 1 - 0.5 |action|^2 - 0.0005 |clipped contact forces|^2. Ends at a wrong height."""

    reset_noise, normal_velocities = 0.1, True
    derived_fields = ("xpos",)

    def __init__(self, contact_forces: bool = False, classical_rk4: bool = False) -> None:
        super().__init__("ant.xml", contact_forces, classical_rk4)

    def position(self) -> float:
        return self.body_position("torso").item(0)

    def observe(self) -> np.ndarray:
        return np.concatenate((self.qpos[2:], self.qvel, clip(self.forces, 1.0)))

    def step(self, action: Any) -> Step:
        speed, obs = self.run_forward(action), self.observe()
        effort = float(np.square(action).sum())  # rounded in float32 as it was
        reward, terms = self._reward_and_terms(speed, effort, squared(obs[-len(self.forces) :]))
        healthy = math.isfinite(speed + squared(obs)) and 0.2 <= obs.item(0) <= 1.0
        return obs, reward, not healthy, terms

    @staticmethod
    def _reward_and_terms(speed: Any, effort: Any, impact: float) -> tuple[Any, dict[str, Any]]:
        control, contact = -0.5 * effort, -0.5e-3 * impact
        terms = {"reward_forward": speed, "reward_ctrl": control, "reward_contact": contact, "reward_survive": 1.0}
        return speed + control + contact + 1.0, terms

    # For many envs, without contact forces.

    def look_at_all(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        heights, no_forces = rows.qpos[:, 2], np.zeros((len(rows.qpos), len(self.forces)))
        return np.concatenate((rows.qpos[:, 2:], rows.qvel, no_forces), 1), ~((heights >= 0.2) & (heights <= 1.0))

    def positions_of_all(self, rows: Any) -> np.ndarray:
        return rows.xpos[:, 1, 0].copy()

    def rewards_of_all(self, speeds: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        return self._reward_and_terms(speeds, np.square(actions).sum(1).astype(np.float64), impact=0.0)


class _Humanoid(FreeBodyTask):
    reset_noise = 0.01

    def observe(self) -> np.ndarray:
        data = self.data
        return np.concatenate(
            (self.qpos[2:], self.qvel, data.cinert.ravel(), data.cvel.ravel(), data.qfrc_actuator, self.forces)
        )

    def costs(self) -> dict[str, float]:
        """The control cost is that of the clipped action: MuJoCo 2.1 clipped it in place."""
        return self._costs_of(squared(clip(self.data.ctrl, 0.4)), squared(self.forces))

    @staticmethod
    def _costs_of(effort: Any, impact: float) -> dict[str, Any]:
        return {"reward_quadctrl": -0.1 * effort, "reward_impact": -min(0.5e-6 * impact, 10.0)}


class HumanoidEnv(_Humanoid, ArrayTask):
    """Reward: 1.25 times the forward speed + 5 - the costs. The episode ends at a wrong height."""

    derived_fields = ("xipos", "cinert", "cvel", "qfrc_actuator")

    def __init__(self, contact_forces: bool = False, classical_rk4: bool = False) -> None:
        super().__init__("humanoid.xml", contact_forces, classical_rk4)

    def position(self) -> float:
        return float(self.model.body_mass @ self.data.xipos[:, 0] / self.model.body_mass.sum())  # the centre of mass

    def step(self, action: Any) -> Step:
        speed = self.run_forward(action)
        reward, terms = self._reward_and_terms(speed, self.costs())
        height = self.qpos.item(2)
        return self.observe(), reward, height < 1.0 or height > 2.0, terms

    @staticmethod
    def _reward_and_terms(speed: Any, costs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        terms = {"reward_linvel": 1.25 * speed, "reward_alive": 5.0, **costs}
        return functools.reduce(operator.add, terms.values()), terms  # `sum` rounds numbers and arrays differently

    # For many envs, without contact forces.

    def look_at_all(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        count, heights = len(rows.qpos), rows.qpos[:, 2]
        of_bodies = [rows.cinert.reshape(count, -1), rows.cvel.reshape(count, -1)]
        no_forces = np.zeros((count, len(self.forces)))
        obs = np.concatenate((rows.qpos[:, 2:], rows.qvel, *of_bodies, rows.qfrc_actuator, no_forces), 1)
        return obs, (heights < 1.0) | (heights > 2.0)

    def positions_of_all(self, rows: Any) -> np.ndarray:
        moments = [masses @ centres[:, 0] for masses, centres in zip(rows.body_mass, rows.xipos)]
        return np.array(moments) / rows.body_mass.sum(1)

    def rewards_of_all(self, speeds: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        efforts = squared_rows(clip(actions.astype(np.float64), 0.4))
        return self._reward_and_terms(speeds, self._costs_of(efforts, impact=0.0))


class HumanoidStandupEnv(_Humanoid):
    """Reward: height / timestep + 1 - the costs. Only the time limit ends an episode."""

    def __init__(self, contact_forces: bool = False, classical_rk4: bool = False) -> None:
        super().__init__("humanoidstandup.xml", contact_forces, classical_rk4)

    def step(self, action: Any) -> Step:
        self.do_simulation(action, self.frame_skip)
        terms = {"reward_linup": self.qpos.item(2) / self.model.opt.timestep, **self.costs()}
        return self.observe(), sum(terms.values()) + 1.0, False, terms


class ReacherEnv(ArrayTask):
    """Reward: -(the fingertip's distance from the target before the step) - |action|^2."""

    derived_fields = ("xpos",)

    def __init__(self) -> None:
        super().__init__("reacher.xml", frame_skip=2)

    def _miss(self) -> np.ndarray:
        fingertip, target = self.body_position("fingertip"), self.body_position("target")
        return fingertip - target

    def position(self) -> float:
        """The fingertip's distance from the target."""
        return math.sqrt(squared(self._miss()))

    def observe(self) -> np.ndarray:
        angles, target = self.qpos[:2], self.qpos[2:]
        return np.concatenate((np.cos(angles), np.sin(angles), target, self.qvel[:2], self._miss()))

    def step(self, action: Any) -> Step:
        terms = {"reward_dist": -self.position(), "reward_ctrl": -float(np.square(action).sum())}
        self.do_simulation(action, self.frame_skip)
        return self.observe(), sum(terms.values()), False, terms

    def reset_model(self) -> None:
        uniform = self.np_random.uniform
        qpos = self.init_qpos + uniform(-0.1, 0.1, self.model.nq)
        qpos[2:] = uniform(-0.2, 0.2, 2)
        while np.linalg.norm(qpos[2:]) >= 0.2:
            qpos[2:] = uniform(-0.2, 0.2, 2)
        qvel = self.init_qvel + uniform(-0.005, 0.005, self.model.nv)
        qvel[2:] = 0
        self.set_state(qpos, qvel)

    # For many envs.

    def _misses_of_all(self, rows: Any) -> np.ndarray:
        fingertip, target = self.model.body("fingertip").id, self.model.body("target").id
        return rows.xpos[:, fingertip] - rows.xpos[:, target]

    def look_at_all(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        angles, targets = rows.qpos[:, :2].copy(), rows.qpos[:, 2:]
        obs = np.concatenate((np.cos(angles), np.sin(angles), targets, rows.qvel[:, :2], self._misses_of_all(rows)), 1)
        return obs, np.zeros(len(obs), bool)

    def positions_of_all(self, rows: Any) -> np.ndarray:
        return np.sqrt(squared_rows(self._misses_of_all(rows)))

    def rewards_along(self, positions: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        distance, control = -positions[:-1], -np.square(actions).sum(1).astype(np.float64)
        return distance + control, {"reward_dist": distance, "reward_ctrl": control}


class InvertedPendulumEnv(MujocoTask):
    """Reward: 1. The episode ends when the pole tilts by more than 0.2."""

    reset_noise = 0.01

    def __init__(self) -> None:
        super().__init__("inverted_pendulum.xml", frame_skip=2)
        self.model.actuator_ctrllimited[:] = 0  # the old model did not clip its action

    def observe(self) -> np.ndarray:
        return self.state_vector()

    def step(self, action: Any) -> Step:
        self.do_simulation(action, self.frame_skip)
        obs = self.observe()
        return obs, 1.0, not (math.isfinite(squared(obs)) and abs(obs.item(1)) <= 0.2), {}


class InvertedDoublePendulumEnv(MujocoTask):
    """Reward: 10 - the tip's squared distance from the top - the joints' speeds. Ends when the tip falls to 1."""

    reset_noise, normal_velocities = 0.1, True

    def __init__(self) -> None:
        super().__init__("inverted_double_pendulum.xml", frame_skip=5)

    def observe(self) -> np.ndarray:
        cart, angles = self.qpos[:1], self.qpos[1:]
        rates = clip(np.concatenate((self.qvel, self.data.qfrc_constraint)), 10.0)
        return np.concatenate((cart, np.sin(angles), np.cos(angles), rates))

    def step(self, action: Any) -> Step:
        self.do_simulation(action, self.frame_skip)
        (x, _, height), (_, lower, upper) = self.data.site_xpos[0].tolist(), self.qvel.tolist()
        reward = 10 - 0.01 * x**2 - (height - 2) ** 2 - 1e-3 * lower**2 - 5e-3 * upper**2
        return self.observe(), reward, height <= 1, {}
