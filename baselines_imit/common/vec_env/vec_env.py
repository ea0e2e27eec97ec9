"""Several envs stepped together."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Dict, List, Tuple

import numpy as np

from baselines_imit.core.gym import Space

VecStep = Tuple[np.ndarray, np.ndarray, np.ndarray, List[Dict[str, Any]]]


class VecEnv(ABC):
    """`step` gives (obs, rewards, dones, infos), each with one entry for each env.

    An env whose episode ends resets itself and returns the new episode's first observation. The last one of the old
    episode is `info['terminal_observation']`, and `info['TimeLimit.truncated']` is true if only time ran out.
    """

    closed = False
    spec: Any = None

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs = num_envs
        self.observation_space = observation_space
        self.action_space = action_space

    @abstractmethod
    def reset(self) -> np.ndarray: ...

    @abstractmethod
    def step_async(self, actions: Any) -> None: ...

    @abstractmethod
    def step_wait(self) -> VecStep: ...

    def step(self, actions: Any) -> VecStep:
        self.step_async(actions)
        return self.step_wait()

    def render(self, mode: str = "human") -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not render")

    def close(self) -> None:
        if not self.closed:
            self.close_extras()
            self.closed = True

    def close_extras(self) -> None:  # noqa: B027
        """Frees what a subclass holds."""

    def snapshot(self) -> Any:
        """What `restore` needs to go on from this very step. None if the envs cannot tell."""
        return None

    def restore(self, snapshot: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} takes no snapshots")

    @property
    def unwrapped(self) -> VecEnv:
        return self


class VecEnvWrapper(VecEnv):
    """Passes on to `venv` whatever it does not define, public attributes included."""

    def __init__(self, venv: VecEnv, observation_space: Space = None, action_space: Space = None) -> None:
        self.venv = venv
        self.spec = getattr(venv, "spec", None)
        super().__init__(
            venv.num_envs,
            venv.observation_space if observation_space is None else observation_space,
            venv.action_space if action_space is None else action_space,
        )

    def step_async(self, actions: Any) -> None:
        self.venv.step_async(actions)

    def render(self, mode: str = "human") -> Any:
        return self.venv.render(mode)

    def close_extras(self) -> None:
        self.venv.close()

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "venv":
            raise AttributeError(name)
        return getattr(self.venv, name)
