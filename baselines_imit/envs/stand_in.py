from __future__ import annotations

from typing import Any

from baselines_imit.runtime.env_api import NativeEnv
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tasks import TaskSpec

NO_ENV = "none"  # as an env's id


class StandIn(NativeEnv):
    """The spaces and the name of an env that is not there."""

    can_be_shared = True  # among the envs of a VecEnv, since it is never stepped

    def __init__(self, observation_space: Space, action_space: Space, env_id: str | None, kwargs: Any = None) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.spec = env_id and TaskSpec(env_id, None, None, None, kwargs if isinstance(kwargs, dict) else {})
