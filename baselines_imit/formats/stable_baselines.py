"""stable-baselines 2 (.zip and .pkl) and stable-baselines3 (.zip): settings, and weights by name or order."""

from __future__ import annotations

import itertools
import re
from collections import OrderedDict
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.formats.description import Description, Weights, filter_scaling, layers_in_order
from baselines_imit.runtime import activations, spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.gym import spaces as gym_spaces
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.unpickle import Record

NO_NOISE = -30.0  # the log std of an actor that has no distribution
_TORCH_ACTIVATIONS = {"leakyrelu": "lrelu", "silu": "swish"}
# A setting that only this learner saves.
_MARKS = {"target_entropy": "SAC", "policy_delay": "TD3", "actor_lr": "DDPG", "exploration_fraction": "DQN"}


def read(settings: Mapping[str, Any], weights: Any) -> Description:
    policy = getattr(settings.get("policy") or settings.get("policy_class"), "name", "")
    if re.search("Lstm|Recurrent|Cnn", policy):
        raise Refused(f"it has a {policy.rpartition('.')[2]}, and only MLPs are read from other projects")
    kwargs = settings.get("policy_kwargs") or {}
    observations, actions = _space(settings["observation_space"]), _space(settings["action_space"])
    learner = next((name for mark, name in _MARKS.items() if mark in settings), None)
    is_third = isinstance(weights, Mapping) and any(name.endswith(".weight") for name in weights)
    if is_third:
        found = _third(weights)
    elif learner is None:
        found = _actor_critic(weights, kwargs)
    else:
        found = _actor(learner, settings, weights, spaces.Flat(actions).shape[0])
    found.observation_space, found.action_space = observations, actions

    named = kwargs.get("act_fun") or kwargs.get("activation_fn")
    name = getattr(named, "short_name", "").lower()
    name = _TORCH_ACTIVATIONS.get(name, name)
    if name in activations.NUMPY:
        found.activation, found.activation_is_known = name, True
    else:  # a policy class of the user's may have chosen its own
        found.activation_is_known = named is None and policy.startswith("stable_baselines")
    return found


def _space(record: Record) -> Space:
    fields, kind = record.fields, record.short_name
    if kind == "Box":
        return gym_spaces.Box(fields["low"], fields["high"], dtype=fields["low"].dtype)
    if kind == "Dict":
        return gym_spaces.Dict(OrderedDict((key, _space(part)) for key, part in fields["spaces"].items()))
    if kind not in ("Discrete", "MultiDiscrete", "MultiBinary"):
        raise Refused(f"it has a space of the kind {kind}")
    return getattr(gym_spaces, kind)(fields["nvec"] if kind == "MultiDiscrete" else int(fields["n"]))


def _actor_critic(weights: Any, kwargs: Mapping[str, Any]) -> Description:
    """PPO1, PPO2, TRPO, GAIL, A2C and ACKTR.

    The order is: shared layers, the policy's and the value's by turns, the two heads, the log std, an unused head.
    """
    named = weights if isinstance(weights, Mapping) else {}
    layers = layers_in_order(
        [array for name, array in named.items() if name.startswith("model/")] if named else weights
    )
    count = next(index for index, layer in enumerate(layers) if layer[0].shape[1] == 1)
    value_head, head, *rest = layers[count:]
    notes = []
    if named:
        shared, own = (
            sum(bool(re.fullmatch(rf"model/{part}_fc\d+/w:0", name)) for name in named) for part in ("shared", "pi")
        )
    elif kwargs.get("net_arch"):
        last = kwargs["net_arch"][-1]
        shared, own = (
            len(kwargs["net_arch"]) - isinstance(last, dict),
            len(last.get("pi", [])) if isinstance(last, dict) else 0,
        )
    else:
        fitting = [
            it
            for it in itertools.product(range(count + 1), repeat=2)
            if _chains(layers[:count], it[0], it[1], head, value_head)
        ]
        shared, own = min(fitting, key=lambda it: (abs(count - it[0] - 2 * it[1]), it[0]))
        if (shared, 2 * own) != (0, count) and len(fitting) > 1:
            notes.append(f"It does not name its layers; {shared} shared and {own} of the policy's own are assumed.")
    hidden, values = _split(layers[:count], shared, own)
    logstd = rest[0][0] if rest and len(rest[0]) == 1 else None
    return Description(
        "stable-baselines",
        hidden,
        head,
        "tanh",
        logstd=logstd,
        value=[*values, value_head],
        shared_layers=shared,
        notes=notes,
    )


def _split(layers: Sequence[Weights], shared: int, own: int) -> tuple[list[Weights], list[Weights]]:
    rest = list(layers[shared:])
    paired = 2 * min(own, len(rest) - own)
    policy, value = rest[0:paired:2], rest[1:paired:2]
    (policy if 2 * own > paired else value).extend(rest[paired:])
    return [*layers[:shared], *policy], value


def _chains(layers: Sequence[Weights], shared: int, own: int, head: Weights, value_head: Weights) -> bool:
    """Whether each layer then takes what the one before it gives."""
    if shared + own > len(layers):
        return False
    hidden, values = _split(layers, shared, own)
    chains = [[*hidden, head], [*hidden[:shared], *values, value_head]]
    same_inputs = len(chains[0][0][0]) == len(chains[1][0][0])
    return same_inputs and all(a[0].shape[1] == len(b[0]) for chain in chains for a, b in zip(chain, chain[1:]))


def _actor(learner: str, settings: Mapping[str, Any], weights: Any, width: int) -> Description:
    """SAC, TD3, DDPG and DQN, whose acting network comes first. A duelling DQN's other stream changes no choice."""
    named = weights if isinstance(weights, Mapping) else {}
    layers = layers_in_order([array for name, array in named.items() if "_rms/" not in name] if named else weights)
    count = next(index for index, layer in enumerate(layers) if layer[0].shape[1] == width)
    found = Description(
        f"stable-baselines {learner}", layers[:count], layers[count], "relu", trainable=False, squashed=learner != "DQN"
    )
    if learner == "SAC":
        found.head = _side_by_side(*layers[count : count + 2])
    elif learner != "DQN":
        found.logstd = np.full(width, NO_NOISE)
    if learner == "DDPG":
        sums = {name.partition(":")[0].rpartition("/")[2]: array for name, array in named.items() if "obs_rms/" in name}
        clip = float(settings["observation_range"][1])
        if sums:
            scaling = filter_scaling(sums, clip)
            found.statistics.update(
                ob_rms=statistics.moments(scaling.mean, scaling.std**2, sums["count"]), clipob=clip, epsilon=0.0
            )
        elif settings["normalize_observations"]:
            raise Refused("it was trained with a filter of its observations, which that version did not save")
    return found


def _side_by_side(mean: Weights, logstd: Weights) -> Weights:
    return np.hstack([mean[0], logstd[0]]), np.concatenate([mean[1], logstd[1]])


def _third(weights: Mapping[str, np.ndarray]) -> Description:
    if any("features_extractor" in name or "lstm" in name for name in weights):
        raise Refused("it has a feature extractor or an LSTM, and only MLPs are read from other projects")

    def layers(prefix: str) -> list[Weights]:
        found = [name[:-7] for name in weights if re.fullmatch(rf"{re.escape(prefix)}(\.\d+)?\.weight", name)]
        return [(weights[f"{name}.weight"].T, weights[f"{name}.bias"]) for name in found]

    origin = "stable-baselines3"
    if layers("action_net"):
        shared, logstd = layers("mlp_extractor.shared_net"), weights.get("log_std")
        if logstd is not None and logstd.ndim > 1:
            raise Refused("it explores by gSDE, which is not supported")
        hidden, value = (
            shared + layers("mlp_extractor.policy_net"),
            layers("mlp_extractor.value_net") + layers("value_net"),
        )
        return Description(origin, hidden, layers("action_net")[0], "tanh", False, logstd, value, len(shared))
    if layers("q_net.q_net"):
        *hidden, head = layers("q_net.q_net")
        return Description(f"{origin} DQN", hidden, head, "relu", trainable=False)
    if "actor.log_std" in weights:
        raise Refused("it explores by gSDE, which is not supported")
    if layers("actor.log_std"):
        head = _side_by_side(*layers("actor.mu"), *layers("actor.log_std"))
        return Description(f"{origin} SAC", layers("actor.latent_pi"), head, "relu", trainable=False, squashed=True)
    *hidden, head = layers("actor.mu")
    return Description(
        f"{origin} TD3", hidden, head, "relu", logstd=np.full(len(head[1]), NO_NOISE), trainable=False, squashed=True
    )
