"""gym's classic-control tasks: its own dynamics, with the old seeding and float64 observations."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from baselines_imit.core.env_api import Step
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import IS_OLD_GYM
from baselines_imit.envs import seeding
from baselines_imit.envs.task import Task


class _ClassicTask(Task):
    """A task with discrete actions whose observation is its state."""

    def __init__(self, gym_class: str) -> None:
        super().__init__()
        self._env = getattr(importlib.import_module("gym.envs.classic_control"), gym_class)()
        space = self._env.observation_space
        self.observation_space = seeding.Box(space.low, space.high, dtype=np.float32)
        self.action_space = seeding.Discrete(self._env.action_space.n)

    @property
    def state(self) -> np.ndarray:
        return np.array(self._env.state, np.float64)

    @state.setter
    def state(self, state: np.ndarray) -> None:
        self._env.state = np.array(state, np.float64)

    def reset(self) -> np.ndarray:
        self._env.np_random = self.np_random
        self._env.reset()
        return self.state

    def step(self, action: Any) -> Step:
        _, reward, done, *_ = self._env.step(action)
        return self.state, reward, bool(done), {}

    def snapshot(self) -> dict[str, Any]:
        return {**super().snapshot(), "state": self.state}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.reset()
        super().restore(snapshot)
        self.state = snapshot["state"]

    def render(self, mode: str = "human") -> Any:
        try:
            if IS_OLD_GYM:
                return self._env.render(mode)
            self._env.render_mode = mode
            return self._env.render()
        except Exception as error:  # pygame and pyglet fail in many ways
            raise UserError(f"Cannot render: {error}. It needs a display and, with gym 0.26, pygame.") from None
        finally:
            self._env.render_mode = None  # or gym draws at every step

    def close(self) -> None:
        self._env.close()


class CartPoleEnv(_ClassicTask):
    def __init__(self) -> None:
        super().__init__("CartPoleEnv")


class MountainCarEnv(_ClassicTask):
    def __init__(self) -> None:
        super().__init__("MountainCarEnv")
