"""A model's weights under the names, and in the order, that stable-baselines gives them."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.engine.agent import Agent
from baselines_imit.runtime.errors import UserError, did_you_mean

__all__ = ["names_of", "write"]

_HIDDEN = re.compile(r"(pi|vf)/mlp_fc(\d+)/([wb])")
_HEADS = ("vf/w", "vf/b", "pi/w", "pi/b", "pi/logstd")
_UNUSED = ("model/q/", "oldpi/")  # in stable-baselines' files, and of no effect on the policy


def names_of(agent: Agent) -> dict[str, str]:
    """From their name for each trainable variable, such as 'model/pi_fc0/w:0', to ours, 'pi/mlp_fc0/w'.

    The order is: shared layers, the policy's and the value's by turns, any other network, and the heads.
    """
    ours, settings = list(agent.variables.trainable), agent.settings
    shared = len(ours) if settings.value_network == "shared" else settings.shared_layers
    placed = []
    for name in ours:
        hidden = _HIDDEN.fullmatch(name)
        if hidden is None:
            placed.append(((3, _HEADS.index(name)) if name in _HEADS else (2, 0), name, name))
            continue
        part, layer, kind = hidden[1], int(hidden[2]), hidden[3]
        if part == "pi" and layer < shared:
            placed.append(((0, layer), f"shared_fc{layer}/{kind}", name))
        else:
            layer -= shared if part == "pi" else 0
            placed.append(((1, layer), f"{part}_fc{layer}/{kind}", name))
    placed.sort(key=lambda entry: entry[0])
    return {f"model/{theirs}:0": name for _, theirs, name in placed}


def write(agent: Agent, given: Mapping[str, Any] | Sequence[Any], exact_match: bool) -> None:
    """`given` is by their names, or a list in their order. With `exact_match` it must hold every variable."""
    names = names_of(agent)
    by_name = given if isinstance(given, Mapping) else dict(zip(names, given))
    missing = [name for name in names if name not in by_name]
    if exact_match and missing:
        raise MissingParameters(f"The parameters lack {', '.join(missing)}. Give them, or exact_match=False.")
    variables = agent.variables.read()
    for name, value in by_name.items():
        if name in names:
            variables[names[name]] = np.asarray(value, np.float32)
        elif not name.startswith(_UNUSED):
            raise UserError(f"This model has no parameter '{name}'.{did_you_mean(name, names)}")
    agent.variables.write(variables)


class MissingParameters(UserError, RuntimeError):
    """Also a RuntimeError, which is what scripts written for stable-baselines catch."""
