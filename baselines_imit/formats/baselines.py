"""openai/baselines and its forks: joblib files and TensorFlow checkpoints of their policy-gradient learners."""

from __future__ import annotations

import re
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats import deepq
from baselines_imit.formats.description import Description, Weights, pixel_scaling, unbounded
from baselines_imit.formats.tf_variables import Named, has_convolutions, layers_in_order, width_of
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused

# BGAIL's Gaussians have no logstd variable. These are the (inputs, outputs) of its MuJoCo tasks.
_BGAIL_GAUSSIANS = {(11, 6), (17, 12), (111, 16), (376, 34), (11, 4)}
_NO_STATISTICS = (
    "It holds no input statistics. If it was trained with VecNormalize, as on MuJoCo, give them with --stats."
)
# The name of a policy's first layer, after the model's scope: since 2018-08, and before.
_FIRST_LAYERS = (
    r"pi/(mlp_fc0|c1|convnet/Conv|convnet/c0|layer_0|lstm|lnlstm)/(w|wx|weights|kernel)$",
    r"(polfc1|pol/fc1|pi_fc1|(?<=/)c1|(?<=/)l1)/(w|W|kernel)$",
)
_NOT_ACTING = re.compile(r"^(old|tmp_)pi/|^adversary/|/(Adam|RMSProp|ExponentialMovingAverage)(_1)?(:0)?$")


def read(tree: Any) -> Description:
    if not isinstance(tree, Mapping):
        return _from_list(tree)
    variables = {name.partition(":")[0]: np.asarray(tree[name]) for name in tree if not _NOT_ACTING.search(name)}
    if any("q_func/" in name for name in variables):
        return deepq.read(variables)
    named = Named(variables, _scope(variables))
    own = named.arrays

    hidden = named.network("pi/")
    is_older = not hidden
    if is_older:
        hidden = named.network("") or list(_older_mlp(named, "pi", "pol"))
    head, logstd = _head(named)
    if head is None:
        if is_older:
            raise Refused("it is a custom network, whose output layer has none of the names that baselines uses")
        width = width_of(hidden[-1])  # baselines made no head if the last layer was as wide as the action
        head = np.eye(width), np.zeros(width)
    named.check_all_taken(r"pi[/_]|pol|shared_fc|[cl]\d|fc\d|lin/|lstm")
    always_tanh = is_older and "pi_fc0/w" not in own
    found = Description("baselines", hidden, head, "tanh", always_tanh, logstd)
    _add_value_function(found, named)

    found.statistics = statistics.in_variables(variables)
    for prefix in ("", "obfilter/"):
        if f"{prefix}runningsum" in own:
            found.filter = {name: own[prefix + name] for name in ("runningsum", "runningsumsq", "count")}
    if has_convolutions(hidden):
        found.scalings = [pixel_scaling()]
    elif logstd is None:
        if found.filter is not None and (len(found.filter["runningsum"]), len(head[1])) in _BGAIL_GAUSSIANS:
            found.action_space = unbounded(len(head[1]) // 2)
    elif found.statistics["ob_rms"] is None and (found.filter is None or found.filter["count"] < 1):
        found.notes.append(_NO_STATISTICS)
    return found


def _scope(variables: Mapping[str, np.ndarray]) -> str:
    for pattern in _FIRST_LAYERS:
        for name in variables:
            match = re.search(pattern, name)
            if match:
                return name[: match.start()]
    matrices = [name for name, array in variables.items() if array.ndim > 1] or list(variables)
    raise Refused(f"it holds TensorFlow variables ({', '.join(matrices[:3])}, ...) that no baselines learner names so")


def _older_mlp(named: Named, part: str, older_part: str) -> list[Weights]:
    """As gail, ppo1 and ppo2 spelt it. They count from 1, and stable-baselines' bare variables from 0."""
    for prefix in (f"{older_part}fc", f"{older_part}/fc", f"{part}_fc"):
        if f"{prefix}1/w" in named.arrays:
            break
    first = 0 if f"{prefix}0/w" in named.arrays else 1
    return named.series(lambda index: f"{prefix}{index + first}")


def _head(named: Named) -> tuple[Weights | None, np.ndarray | None]:
    """The output layer and the log std."""
    own = named.arrays
    if "pi/ktprec" in own:  # COPOS's natural parameters
        return (own["pi/ktprec"] / own["pi/prec"], 0 * own["pi/prec"][0]), -0.5 * np.log(own["pi/prec"])
    logstd = next((own[name] for name in ("pi/logstd", "logstd", "pol/logstd") if name in own), None)
    return named.layer("pi", "polfinal", "pol/final", "logits"), logstd


def _add_value_function(found: Description, named: Named) -> None:
    head = named.layer("vf", "vffinal", "vf/final", "v", "value")
    layers = named.network("vf/") or _older_mlp(named, "vf", "vf")
    dense = [layer for layer in layers if isinstance(layer, tuple)]
    if head is not None and len(dense) == len(layers):
        found.value = [*dense, head]
        found.shared_layers = 0 if layers else len(found.hidden)


def _from_list(arrays: list[np.ndarray]) -> Description:
    """Before 2018-08 a file listed the weights without their names."""
    logstd = arrays[-1] if arrays[-1].ndim == 2 else None
    layers = layers_in_order(arrays[: len(arrays) - (logstd is not None)])
    return _shared_cnn(layers, logstd) if has_convolutions(layers) else _two_mlps(layers, logstd)


def _shared_cnn(layers: list[Any], logstd: np.ndarray | None) -> Description:
    """Two heads end it. The value's came second until the policies learnt Gaussian actions, and first from then on."""
    *hidden, head, value_head = layers
    if width_of(head) == 1:
        head, value_head = value_head, head
    value = [value_head] if width_of(value_head) == 1 else []  # ACER has action values there
    return Description("baselines", hidden, head, "relu", True, logstd, value, len(hidden), scalings=[pixel_scaling()])


def _two_mlps(layers: list[Weights], logstd: np.ndarray | None) -> Description:
    """The policy's head follows its own layers, or the value function's."""
    half, inputs = len(layers) // 2, len(layers[0][0])
    head_is_last = len(layers[half - 1][0]) == inputs and width_of(layers[-2]) == 1
    if head_is_last:
        hidden, value, head = layers[: half - 1], layers[half - 1 : -1], layers[-1]
    else:
        hidden, head, value = layers[: half - 1], layers[half - 1], layers[half:]
    if len(layers) % 2 or len(value[0][0]) != inputs or width_of(value[-1]) != 1:
        raise Refused("it is a list of weights that are not a policy's and a value function's MLPs")
    return Description("baselines", hidden, head, "tanh", True, logstd, value, notes=[_NO_STATISTICS])
