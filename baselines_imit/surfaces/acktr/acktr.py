"""baselines' acktr, served by stable-baselines' class. The code is in algorithms/stable_baselines.py."""

from __future__ import annotations

from typing import Any

from baselines_imit.algorithms.stable_baselines import learner_class

__all__ = ["Settings", "learn", "make_learner"]

_Learner = learner_class("acktr")
Settings, make_learner = _Learner.Settings, _Learner.create


def learn(network: Any = "mlp", env: Any = None, seed: int | None = None, **kwargs: Any) -> Any:
    return _Learner.learn(network=network, env=env, seed=seed, **kwargs)
