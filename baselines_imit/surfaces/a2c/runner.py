"""baselines' rollout loop, for forks that train a `Model` themselves. `--alg=a2c` uses engine/collector.py."""

from __future__ import annotations

from typing import Any

from baselines_imit.runtime.gym import Env

from ..ppo2 import runner

__all__ = ["Runner"]


class Runner(runner.Runner):
    def __init__(self, env: Env, model: Any, nsteps: int = 5, gamma: float = 0.99) -> None:
        super().__init__(env=env, model=model, nsteps=nsteps, gamma=gamma, lam=1.0)

    def run(self) -> tuple[Any, ...]:
        """(obs, the first states, returns, masks, actions, values, the ended episodes' infos), env by env."""
        obs, returns, masks, actions, values, _, states, episodes = super().run()
        return obs, states, returns, masks, actions, values, episodes
