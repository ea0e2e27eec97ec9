"""What all built-in tasks share."""

from __future__ import annotations

from typing import Any

from baselines_imit.envs import seeding
from baselines_imit.runtime.env_api import NativeEnv


class Task(NativeEnv):
    """An env with gym's old API and seeding, whose state can be saved."""

    def __init__(self) -> None:
        self.seed()

    def seed(self, seed: int | None = None) -> list[int]:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def snapshot(self) -> dict[str, Any]:
        return {"random": self.np_random.get_state()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.np_random.set_state(tuple(snapshot["random"]))
