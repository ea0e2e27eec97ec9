"""openai/baselines' settings for each type of env."""

from __future__ import annotations

from typing import Any

from baselines_imit.runtime.expressions import parse

__all__ = ["atari", "mujoco", "retro"]


def mujoco() -> dict[str, Any]:
    return {
        "nsteps": 2048,
        "nminibatches": 32,
        "noptepochs": 10,
        "lr": parse("lambda f: 3e-4 * f"),  # parsed, so that it prints as its source
        "cliprange": 0.2,
        "ent_coef": 0.0,
        "gamma": 0.99,
        "lam": 0.95,
        "value_network": "copy",
        "log_interval": 1,
    }


def atari() -> dict[str, Any]:
    return {
        "nsteps": 128,
        "nminibatches": 4,
        "noptepochs": 4,
        "lr": parse("lambda f: 2.5e-4 * f"),
        "cliprange": 0.1,
        "ent_coef": 0.01,
        "gamma": 0.99,
        "lam": 0.95,
        "log_interval": 1,
    }


retro = atari
