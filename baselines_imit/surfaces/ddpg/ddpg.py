"""DDPG, at baselines' path. The code is in algorithms/ddpg.py."""

from __future__ import annotations

from typing import Any

from baselines_imit.algorithms.ddpg import Ddpg, DdpgSettings

__all__ = ["Settings", "learn", "make_learner"]

Settings = DdpgSettings
make_learner = Ddpg


def learn(
    network: Any = "mlp",
    env: Any = None,
    seed: int | None = None,
    total_timesteps: int | None = None,
    **settings: Any,
) -> Any:
    """baselines' function. The other keywords are those of DdpgSettings and of the network."""
    return Ddpg.learn(env=env, network=network, seed=seed, total_timesteps=total_timesteps, **settings)
