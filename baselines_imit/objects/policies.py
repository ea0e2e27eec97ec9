"""The policies of stable-baselines, as the learners' settings."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from baselines_imit.common.models import mlp
from baselines_imit.runtime.errors import UserError, did_you_mean

__all__ = ["POLICIES", "policy_name", "policy_settings"]

POLICIES = {
    "MlpPolicy": {"network": "mlp", "value_network": "copy"},
    "CnnPolicy": {"network": "cnn", "value_network": "shared"},
    "MlpLstmPolicy": {"network": "lstm(nlstm=256)", "value_network": "shared"},
    "MlpLnLstmPolicy": {"network": "lstm(nlstm=256, layer_norm=True)", "value_network": "shared"},
    "CnnLstmPolicy": {"network": "cnn_lstm(nlstm=256)", "value_network": "shared"},
    "CnnLnLstmPolicy": {"network": "cnn_lnlstm(nlstm=256)", "value_network": "shared"},
}


def policy_name(policy: Any) -> str:
    """For one of the names in POLICIES, or the class of that name in stable-baselines."""
    is_their_class = isinstance(policy, type) and policy.__module__.startswith("stable_baselines")
    name = policy.__name__ if is_their_class else policy
    if not isinstance(name, str) or name not in POLICIES:
        raise UserError(
            f"Unknown policy {policy!r}.{did_you_mean(str(policy), POLICIES)} Give one of: {', '.join(POLICIES)}."
        )
    return name


def policy_settings(policy: Any, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A policy's name and keywords as the learners' settings. `net_arch` is [shared widths..., dict(pi=[], vf=[])]."""
    policy = policy_name(policy)
    if not isinstance(policy_kwargs, Mapping):
        raise UserError(f"The third argument is policy_kwargs, a dict, not {policy_kwargs!r}. Give settings by name.")
    names = {"act_fun": "activation", "activation_fn": "activation", "n_lstm": "nlstm", "layers": "num_hidden"}
    settings: dict[str, Any] = {**POLICIES[policy], **{names.get(key, key): it for key, it in policy_kwargs.items()}}
    if "log_std_init" in settings:
        settings["init_std"] = float(np.exp(settings.pop("log_std_init")))
    arch = settings.pop("net_arch", None)
    if arch is not None:
        arch = [arch] if isinstance(arch, dict) else list(arch)
        own = arch.pop() if arch and isinstance(arch[-1], dict) else {}
        if policy != "MlpPolicy" or set(own) - {"pi", "vf"}:
            raise UserError("net_arch is for MlpPolicy, and is written as [128, dict(pi=[64], vf=[32])].")
        settings.update(num_hidden=[*arch, *own.get("pi", [])], shared_layers=len(arch))
        settings["value_network"] = mlp(
            num_hidden=list(own.get("vf", [])), activation=settings.get("activation", "tanh")
        )
    return settings
