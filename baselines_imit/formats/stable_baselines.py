"""stable-baselines 2 (.zip and .pkl). Since 2.6 its weights have names. Older ones are placed by their structure."""

from __future__ import annotations

import itertools
import re
from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.formats.description import NO_BOUND, NO_NOISE, Description, filter_scaling
from baselines_imit.formats.sb_settings import SavedSettings, class_name, side_by_side
from baselines_imit.formats.tf_variables import has_convolutions, layers_in_order, matrix_of, width_of
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.mixed_layers import Lstm
from baselines_imit.runtime.policy import Scaling
from baselines_imit.storage.limits import Refused

_ORIGIN = "stable-baselines"
# The first of these settings that a file has tells its learner. The earliest TD3 saved none of its own.
_MARKS = {
    "target_entropy": "SAC",
    "actor_lr": "DDPG",
    "exploration_fraction": "DQN",
    "policy_delay": "TD3",
    "tau": "TD3",
}
_SHARED = r"c\d|fc1|shared_fc\d+|lstm1"
_HER = (
    "It was trained with HER, and takes a goal env's observation, achieved_goal and desired_goal joined in that order."
)


def read(settings: Mapping[str, Any], weights: Any) -> Description:
    saved = SavedSettings(settings)
    extractor = class_name(saved.kwargs.get("cnn_extractor"))
    if extractor not in ("", "stable_baselines.common.policies.nature_cnn"):
        raise Refused("it has a custom cnn_extractor, and only its author's code says what that does")
    learner = next((name for mark, name in _MARKS.items() if mark in settings), None)
    if learner is not None:
        found = _off_policy(learner, saved, weights)
    elif isinstance(weights, Mapping):
        found = _named_actor_critic(saved, weights)
    else:
        found = _listed_actor_critic(saved, weights)
    if has_convolutions(found.hidden):
        found.scalings[:0] = _to_unit_range(saved.observation_space)
    if "goal_selection_strategy" in settings:
        found.notes.append(_HER)
    return saved.complete(found)


def _layers(saved: SavedSettings, weights: Any, names: str = "") -> list[Any]:
    """Of a list, all layers. Of a mapping, those whose names start with a match of `names`."""
    if isinstance(weights, Mapping):
        weights = [array for name, array in weights.items() if re.match(names, name)]
    return layers_in_order(weights, saved.kwargs.get("pad", "VALID"))


def _to_unit_range(space: Space) -> list[Scaling]:
    """A convolutional policy sees its observations scaled by their bounds, if all are finite."""
    low, high = space.low.astype(float), space.high.astype(float)
    is_bounded = np.isfinite(low).all() and np.isfinite(high).all() and np.any(high != low)
    return [Scaling(low, high - low, NO_BOUND)] if is_bounded else []


def _named_actor_critic(saved: SavedSettings, weights: Mapping[str, np.ndarray]) -> Description:
    """PPO1, PPO2, TRPO, GAIL, A2C, ACER and ACKTR."""
    for name in weights:
        if name.startswith("model/") and not re.match(rf"model/({_SHARED}|(pi|vf)_fc\d+|pi|vf|q)/", name):
            raise Refused(f"it has a custom policy, and only its author's code says what {name} does")
    hidden = _layers(saved, weights, rf"model/({_SHARED}|pi_fc\d+)/")
    (head,) = _layers(saved, weights, r"model/pi/(w|b):")
    value = _layers(saved, weights, r"model/vf(_fc\d+)?/")
    shared = len(_layers(saved, weights, rf"model/({_SHARED})/"))
    logstd = weights.get("model/pi/logstd:0")
    return Description(_ORIGIN, hidden, head, "tanh", logstd=logstd, value=value, shared_layers=shared)


def _listed_actor_critic(saved: SavedSettings, weights: Sequence[np.ndarray]) -> Description:
    """The order is: shared layers, the policy's and the value's, the value head, the policy's head, the log std for
    Box actions, and an unused head of action values. TRPO then repeats it all for the old policy.
    """
    layers, is_gaussian = _layers(saved, weights), spaces.is_box(saved.action_space)
    head_widths = [1] + [spaces.Flat(saved.action_space).shape[0]] * (3 if is_gaussian else 2)
    widths = [width_of(layer) for layer in layers]
    count = next(index for index in range(len(layers)) if widths[index : index + len(head_widths)] == head_widths)
    body, value_head, head = layers[:count], layers[count], layers[count + 1]
    logstd = layers[count + 2][0] if is_gaussian else None

    notes = []
    if has_convolutions(body) or (body and isinstance(body[-1], Lstm)):
        shared, own = count, 0
    elif saved.kwargs.get("net_arch"):
        *others, last = saved.kwargs["net_arch"]
        shared, own = (len(others), len(last.get("pi", []))) if isinstance(last, dict) else (len(others) + 1, 0)
    else:
        splits = itertools.product(range(count + 1), repeat=2)
        fitting = [(shared, own) for shared, own in splits if _chains(body, shared, own, head, value_head)]
        shared, own = min(fitting, key=lambda split: (abs(count - split[0] - 2 * split[1]), split[0]))
        if (shared, 2 * own) != (0, count) and len(fitting) > 1:
            notes.append(f"It does not name its layers; {shared} shared and {own} of the policy's own are assumed.")
    hidden, value = _split(body, shared, own)
    return Description(_ORIGIN, hidden, head, "tanh", False, logstd, [*value, value_head], shared, notes=notes)


def _split(layers: Sequence[Any], shared: int, own: int) -> tuple[list[Any], list[Any]]:
    """The policy's layers and the value's own. They take turns, except after an LSTM, where the policy's come first."""
    rest = list(layers[shared:])
    if any(isinstance(layer, Lstm) for layer in layers):
        return list(layers[: shared + own]), rest[own:]
    paired = 2 * min(own, len(rest) - own)
    policy, value = rest[0:paired:2], rest[1:paired:2]
    (policy if 2 * own > paired else value).extend(rest[paired:])
    return [*layers[:shared], *policy], value


def _chains(layers: Sequence[Any], shared: int, own: int, head: Any, value_head: Any) -> bool:
    """Whether, so split, each layer takes what the one before it gives."""
    if shared + own > len(layers):
        return False
    hidden, value = _split(layers, shared, own)
    chains = [[*hidden, head], [*hidden[:shared], *value, value_head]]
    same_inputs = len(matrix_of(chains[0][0])) == len(matrix_of(chains[1][0]))
    neighbours = [pair for chain in chains for pair in zip(chain, chain[1:])]
    return same_inputs and all(width_of(before) == len(matrix_of(after)) for before, after in neighbours)


def _off_policy(learner: str, saved: SavedSettings, weights: Any) -> Description:
    """SAC, TD3, DDPG and DQN. A dueling DQN's state value changes no choice, and is left out."""
    heads = 2 if learner == "SAC" else 1
    actor: Sequence[Any]
    if isinstance(weights, Mapping):
        actor = _layers(saved, weights, "deepq/model/action_value/" if learner == "DQN" else "model/pi/")
    elif learner == "DQN":
        actor = _action_stream(_layers(saved, weights), copies=4 if saved.all.get("param_noise") else 2)
    else:
        actor = _before_critic(_layers(saved, weights), heads)
    head = side_by_side(*actor[-2:]) if learner == "SAC" else actor[-1]
    found = Description(f"{_ORIGIN} {learner}", actor[:-heads], head, "relu", trainable=False)
    found.squashed = learner != "DQN"
    if learner in ("TD3", "DDPG"):
        found.logstd = np.full(width_of(head), NO_NOISE)
    if learner == "DDPG":
        found.scalings = [_ddpg_scaling(saved.all, weights)]
    return found


def _action_stream(layers: Sequence[Any], copies: int) -> Sequence[Any]:
    """The list holds several copies of the Q-network. A dueling one ends in the single output of its state value."""
    network = layers[: len(layers) // copies]
    if has_convolutions(network):
        return network[:5]  # the Nature CNN and the head
    return network[: len(network) // 2] if width_of(network[-1]) == 1 else network


def _before_critic(layers: Sequence[Any], heads: int) -> Sequence[Any]:
    """The actor comes first. A critic follows, with hidden layers as wide as the actor's and a single output."""
    widths = [width_of(layer) for layer in layers]
    for depth in range(1, len(layers)):
        end = depth + heads
        if widths[end : end + depth + 1] == [*widths[:depth], 1]:
            return layers[:end]
    raise Refused("it has a custom policy whose weights have no names, so the actor's cannot be told from the critic's")


def _ddpg_scaling(settings: Mapping[str, Any], weights: Any) -> Scaling:
    """DDPG clips its observations to `observation_range`, whether or not it normalises them."""
    low, high = map(float, settings["observation_range"])
    if low != -high:
        raise Refused(f"it clips observations to ({low}, {high}), and only a symmetric range is supported")
    if not settings["normalize_observations"]:
        return Scaling(np.array(0.0), np.array(1.0), min(high, NO_BOUND))
    if isinstance(weights, Mapping):
        arrays = [array for name, array in weights.items() if "obs_rms/" in name]
    else:  # the only float64 arrays with an axis are the sum and the sum of squares, and the count follows them
        is_sum = [array.dtype == np.float64 and array.ndim > 0 for array in weights]
        arrays = weights[is_sum.index(True) :] if any(is_sum) else []
    if not arrays:
        raise Refused("it was trained with observation normalisation, whose statistics that version did not save")
    return filter_scaling(dict(zip(("runningsum", "runningsumsq", "count"), arrays)), min(high, NO_BOUND))
