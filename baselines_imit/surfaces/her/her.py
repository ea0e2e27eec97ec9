"""Hindsight experience replay, at baselines' path. The code is in algorithms/her.py."""

from __future__ import annotations

from typing import Any, Mapping

from baselines_imit.algorithms.her import Her, HerSettings
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.gym import Env

from . import own_agent
from .own_agent import mpi_average, train

__all__ = ["Settings", "learn", "make_learner", "mpi_average", "train"]

Settings = HerSettings
make_learner = Her

# What only baselines' own agent has.
_OF_ITS_AGENT = {"network_class", "relative_goals", "max_u", "clip_obs", "scope", "test_with_polyak", "bc_loss"}
_RENAMED = {"layers": "num_layers", "hidden": "num_hidden", "policy_save_interval": "save_interval"}


def learn(
    *,
    env: Env,
    network: Any = "mlp",
    demo_file: str | None = None,
    override_params: Mapping[str, Any] | None = None,
    **given: Any,
) -> Any:
    """baselines' function. As there, the network 'mlp' stands for the learner's own, of three layers of 256.

    With `demo_file`, or a parameter that `--alg=her` lacks, own_agent.py trains baselines' `DDPG`.
    """
    if demo_file is not None or _OF_ITS_AGENT & {*given, *(override_params or {})}:
        return own_agent.learn(env=env, demo_file=demo_file, **{**given, **(override_params or {})})
    settings = {_RENAMED.get(name, name): value for name, value in {**given, **(override_params or {})}.items()}
    if network != "mlp":
        settings["network"] = network
    if "polyak" in settings:
        settings["tau"] = 1 - settings.pop("polyak")
    if "lr" in settings:
        settings["actor_lr"] = settings["critic_lr"] = settings.pop("lr")
    if "FetchReach-" in (env_id_of(env) or ""):
        settings.setdefault("n_cycles", 10)
    return Her.learn(env=env, **settings)
