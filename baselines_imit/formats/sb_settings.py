"""The settings that stable-baselines 2 and 3 both save beside their weights."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats.description import Description, Weights
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.gym import spaces as gym_spaces
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.unpickle import Record, records_in

__all__ = ["SavedSettings", "class_name", "side_by_side"]

_LIBRARIES = ("stable_baselines.", "stable_baselines3.", "sb3_contrib.", "imitation.policies.base.")
_OUR_ACTIVATION_NAMES = {"LeakyReLU": "lrelu", "SiLU": "swish"}


class SavedSettings:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.all = settings
        self.policy = class_name(settings.get("policy") or settings.get("policy_class"))
        self.kwargs: Mapping[str, Any] = settings.get("policy_kwargs") or {}
        self.observation_space = _space(settings["observation_space"])
        self.action_space = _space(settings["action_space"])
        if len(self.action_space.shape or ()) > 1:
            raise Refused(f"its actions have the shape {self.action_space.shape}, and only flat ones are supported")

    def complete(self, found: Description) -> Description:
        """Adds the spaces and the activation. `found` has the library's default, which a custom class may not use."""
        found.observation_space = found.observation_space or self.observation_space
        found.action_space = self.action_space
        function = self.kwargs.get("act_fun") or self.kwargs.get("activation_fn")
        if function is None:
            found.activation_is_known = self.policy.startswith(_LIBRARIES)
            return found
        module, _, name = class_name(function).rpartition(".")
        if module.startswith(("tensorflow", "torch")):
            found.activation = _OUR_ACTIVATION_NAMES.get(name, name.lower())
        else:
            found.activation = "a function of its author's"
        found.activation_is_known = True
        return found


def class_name(record: Any) -> str:
    """With its module. A class that was pickled whole, as those of a script are, has only its own name."""
    if not isinstance(record, Record):
        return ""
    if record.args is None:
        return record.name
    texts = [it for call in records_in(record) if "skeleton" in call.name for it in call.args or ()]
    return next((it for it in texts if isinstance(it, str)), "unnamed")


def _space(record: Record) -> Space:
    fields, kind = record.fields, record.short_name
    if kind == "Box":
        return gym_spaces.Box(fields["low"], fields["high"], dtype=fields["low"].dtype)
    if kind == "Dict":
        return gym_spaces.Dict(OrderedDict((key, _space(part)) for key, part in fields["spaces"].items()))
    if kind == "Discrete":
        return gym_spaces.Discrete(int(fields["n"]))
    if kind == "MultiDiscrete":
        return gym_spaces.MultiDiscrete(fields["nvec"])
    if kind == "MultiBinary":
        return gym_spaces.MultiBinary(np.asarray(fields["n"]).tolist())
    raise Refused(f"it has a space of the kind {kind}, which is not supported")


def side_by_side(mean: Weights, logstd: Weights) -> Weights:
    """SAC's two output layers as one."""
    return np.hstack([mean[0], logstd[0]]), np.concatenate([mean[1], logstd[1]])
