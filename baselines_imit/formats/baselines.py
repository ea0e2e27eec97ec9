"""openai/baselines and its forks: joblib files and TensorFlow checkpoints of ppo2, trpo_mpi, gail, BGAIL and COPOS."""

from __future__ import annotations

import re
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats.description import Description, Weights, layers_in_order, unbounded
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused

# BGAIL's Gaussians have no logstd variable. These are the (inputs, outputs) of its MuJoCo tasks.
_BGAIL_GAUSSIANS = {(11, 6), (17, 12), (111, 16), (376, 34), (11, 4)}
_NO_STATISTICS = (
    "It holds no input statistics. If it was trained with VecNormalize, as on MuJoCo, give them with --stats."
)


def read(tree: Any) -> Description:
    if not isinstance(tree, Mapping):
        return _from_list(tree)
    names = [name for name in tree if not re.search(r"^(old|tmp_)pi/|^adversary/|/Adam(_1)?(:0)?$", name)]
    variables = {name.partition(":")[0]: np.asarray(tree[name]) for name in names}
    if any(array.ndim > 2 or name.endswith("/wh") for name, array in variables.items()):
        raise Refused("it is a convolutional or recurrent network, and only MLPs are read from other projects")
    first = next(
        (name for name in variables if re.search(r"(pi/mlp_fc0|polfc1|pol/fc1|pi_fc1)/(w|kernel)$", name)), None
    )
    if first is None:
        raise Refused("it has no policy under the names that baselines uses")
    scope = re.sub(r"(pi/mlp_fc0|polfc1|pol/fc1|pi_fc1)/(w|kernel)$", "", first)
    own = {
        re.sub("/bias$", "/b", re.sub("/kernel$", "/w", name[len(scope) :])): array
        for name, array in variables.items()
        if name.startswith(scope)
    }

    def layer(*spellings: str) -> Weights | None:
        return next(((own[f"{name}/w"], own[f"{name}/b"]) for name in spellings if f"{name}/w" in own), None)

    def stack(part: str, old: str) -> list[Weights]:
        layers: list[Weights] = []
        while True:
            index = len(layers)
            found = layer(
                f"{part}/mlp_fc{index}", f"{old}fc{index + 1}", f"{old}/fc{index + 1}", f"{part}_fc{index + 1}"
            )
            if found is None:
                return layers
            norm = f"{part}/LayerNorm_{index}" if index else f"{part}/LayerNorm"
            layers.append((*found, *(own[f"{norm}/{it}"] for it in ("beta", "gamma") if f"{norm}/{it}" in own)))

    hidden, values, value_head = stack("pi", "pol"), stack("vf", "vf"), layer("vf", "vffinal", "vf/final")
    head = layer("pi", "polfinal", "pol/final")
    logstd = next((own[name] for name in ("pi/logstd", "logstd", "pol/logstd") if name in own), None)
    if "pi/ktprec" in own:  # COPOS's natural parameters
        head, logstd = (own["pi/ktprec"] / own["pi/prec"], 0 * own["pi/prec"][0]), -0.5 * np.log(own["pi/prec"])
    if head is None:  # baselines made none if the last layer was as wide as the action
        width = hidden[-1][0].shape[1]
        head = np.eye(width), np.zeros(width)
    found = Description("baselines", hidden, head, "tanh", activation_is_known="pi/mlp_fc0/w" not in own, logstd=logstd)
    if value_head is not None:
        found.value, found.shared_layers = [*values, value_head], 0 if values else len(hidden)
    found.statistics = statistics.in_variables(variables)
    for prefix in ("", "obfilter/"):
        if f"{prefix}runningsum" in own:
            found.filter = {name: own[prefix + name] for name in ("runningsum", "runningsumsq", "count")}

    if logstd is None and found.filter is not None and (len(hidden[0][0]), len(head[1])) in _BGAIL_GAUSSIANS:
        found.action_space = unbounded(len(head[1]) // 2)
    if (
        logstd is not None
        and found.statistics["ob_rms"] is None
        and (found.filter is None or found.filter["count"] < 1)
    ):
        found.notes.append(_NO_STATISTICS)
    return found


def _from_list(arrays: list[np.ndarray]) -> Description:
    """Before 2018-08: two separate networks, with the policy's head after its own layers or after the value's."""
    logstd = arrays[-1] if arrays[-1].ndim == 2 else None
    layers = layers_in_order(arrays[: len(arrays) - (logstd is not None)])
    half, inputs = len(layers) // 2, len(layers[0][0])
    head_is_last = len(layers[half - 1][0]) == inputs and layers[-2][0].shape[1] == 1
    if head_is_last:
        hidden, value, head = layers[: half - 1], layers[half - 1 : -1], layers[-1]
    else:
        hidden, head, value = layers[: half - 1], layers[half - 1], layers[half:]
    if len(layers) % 2 or len(value[0][0]) != inputs or value[-1][0].shape[1] != 1:
        raise Refused("it is a list of weights that are not a policy's and a value function's MLPs")
    return Description("baselines", hidden, head, "tanh", True, logstd, value, notes=[_NO_STATISTICS])
