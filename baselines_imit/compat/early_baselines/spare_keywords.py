"""baselines handed unknown keywords to a network's builder, and dropped them if the network was a function already.

Scripts therefore pass some that never had an effect, such as Procgen's `clip_vf`.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from typing import Any, Container

from baselines_imit import logger
from baselines_imit.common.networks import network_keywords

__all__ = ["ignore_in_build_policy", "ignore_in_learn"]


def _without_spare(keywords: dict[str, Any], network: Any, known: Container[str]) -> dict[str, Any]:
    if not callable(network):
        return keywords
    spare = [name for name in keywords if name not in known and name not in network_keywords(network)]
    if spare:
        logger.warn(f"Warning: as in baselines, {' and '.join(spare)} can have no effect on a network function.")
    return {name: value for name, value in keywords.items() if name not in spare}


def ignore_in_learn(module: Any) -> None:
    usual = module.learn

    @functools.wraps(usual)
    def learn(*args: Any, **keywords: Any) -> Any:
        fields = [it.name for it in dataclasses.fields(module.Settings)]
        known = {*inspect.signature(usual).parameters, *module.Settings.spellings(), *fields}
        return usual(*args, **_without_spare(keywords, keywords.get("network"), known))

    module.learn = learn


def ignore_in_build_policy(module: Any) -> None:
    usual = module.build_policy

    @functools.wraps(usual)
    def build_policy(env: Any, policy_network: Any, *args: Any, **keywords: Any) -> Any:
        known = inspect.signature(usual).parameters
        return usual(env, policy_network, *args, **_without_spare(keywords, policy_network, known))

    module.build_policy = build_policy
