"""gym's classic-control tasks, with the old seeding and float64 observations.

The installed library draws them, and steps those whose dynamics it has kept.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.envs.task import Task
from baselines_imit.runtime.env_api import Step, render_any
from baselines_imit.runtime.gym import classic_control


class _ClassicTask(Task):
    """A task gives `start`, which draws the first state. Unless it says otherwise, it observes its state."""

    def __init__(self, gym_class: str, **kwargs: Any) -> None:
        super().__init__()
        self._env = getattr(classic_control(), gym_class)(**kwargs)
        observations, actions = self._env.observation_space, self._env.action_space
        low, high = np.nan_to_num([observations.low, observations.high])  # gym gave the largest float for no bound
        self.observation_space = seeding.Box(low, high, dtype=np.float32)
        self.action_space = (
            seeding.Discrete(int(actions.n))
            if hasattr(actions, "n")
            else seeding.Box(actions.low, actions.high, dtype=np.float32)
        )
        self.metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": 30}

    @property
    def state(self) -> np.ndarray:
        return np.array(self._env.state, np.float64)

    @state.setter
    def state(self, state: Any) -> None:
        self._env.state = np.array(state, np.float64)

    def start(self) -> Any:
        raise NotImplementedError

    def observe(self) -> np.ndarray:
        return self.state

    def reset(self) -> np.ndarray:
        self._env.reset()
        self.state = self.start()
        return self.observe()

    def step(self, action: Any) -> Step:
        _, reward, done, *_ = self._env.step(action)
        return self.observe(), reward, bool(done), {}

    def snapshot(self) -> dict[str, Any]:
        return {**super().snapshot(), "state": self.state}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.reset()
        super().restore(snapshot)
        self.state = snapshot["state"]

    def render(self, mode: str = "human") -> Any:
        return render_any(self._env, mode)

    def close(self) -> None:
        self._env.close()


class CartPoleEnv(_ClassicTask):
    def __init__(self) -> None:
        super().__init__("CartPoleEnv")

    def start(self) -> Any:
        return self.np_random.uniform(-0.05, 0.05, 4)


class AcrobotEnv(_ClassicTask):
    def __init__(self) -> None:
        super().__init__("AcrobotEnv")

    def start(self) -> Any:
        return self.np_random.uniform(-0.1, 0.1, 4)

    def observe(self) -> np.ndarray:
        upper, lower, *speeds = self.state.tolist()
        return np.array([math.cos(upper), math.sin(upper), math.cos(lower), math.sin(lower), *speeds])


class MountainCarEnv(_ClassicTask):
    def __init__(self, goal_velocity: float = 0) -> None:
        super().__init__("MountainCarEnv", goal_velocity=goal_velocity)

    def start(self) -> Any:
        return self.np_random.uniform(-0.6, -0.4), 0


class Continuous_MountainCarEnv(_ClassicTask):
    """Reward: 100 at the goal - 0.1 action^2. Today's library rounds this task's state to float32."""

    start = MountainCarEnv.start

    def __init__(self, goal_velocity: float = 0) -> None:
        super().__init__("Continuous_MountainCarEnv", goal_velocity=goal_velocity)

    def step(self, action: Any) -> Step:
        (position, speed), push = self.state.tolist(), float(action[0])
        speed = _within(speed + (0.0015 * _within(push, 1) - 0.0025 * math.cos(3 * position)), 0.07)
        position = min(max(position + speed, -1.2), 0.6)
        self.state = position, max(speed, 0) if position == -1.2 else speed
        arrived = position >= 0.45 and speed >= self._env.goal_velocity
        return self.observe(), 100 * arrived - 0.1 * push**2, arrived, {}


class PendulumEnv(_ClassicTask):
    """Reward: -(angle^2 + 0.1 speed^2 + 0.001 torque^2). Unlike Pendulum-v1, it turns before its speed is clipped."""

    def __init__(self, g: float = 10.0) -> None:
        super().__init__("PendulumEnv", g=g)
        self.g, self.m, self.l, self.dt = g, 1.0, 1.0, 0.05
        self.max_torque, self.max_speed = 2.0, 8.0

    def start(self) -> Any:
        return self.np_random.uniform([-math.pi, -1], [math.pi, 1])

    def observe(self) -> np.ndarray:
        angle, speed = self.state.tolist()
        return np.array([math.cos(angle), math.sin(angle), speed])

    def step(self, action: Any) -> Step:
        (angle, speed), torque = self.state.tolist(), _within(float(action[0]), self.max_torque)
        from_top = (angle + math.pi) % (2 * math.pi) - math.pi
        reward = -(from_top**2 + 0.1 * speed**2 + 0.001 * torque**2)
        speed += (1.5 * self.g / self.l * math.sin(angle) + 3 * torque / (self.m * self.l**2)) * self.dt
        self.state = angle + speed * self.dt, _within(speed, self.max_speed)
        self._env.last_u = torque  # for drawing
        return self.observe(), reward, False, {}


def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)
