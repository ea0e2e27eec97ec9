"""What each reader of a foreign model fills in, and how that becomes a ModelFile."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Sequence, Tuple

import numpy as np

from baselines_imit.common.models import Mlp
from baselines_imit.common.mpi_running_mean_std import CLIP, MIN_VARIANCE
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.gym import spaces as gym_spaces
from baselines_imit.runtime.policy import Layer, Scaling
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused

# (w [in, out], b [out]), followed by layer normalisation's (beta, gamma) if there is any.
Weights = Tuple[np.ndarray, ...]


@dataclass
class Description:
    origin: str
    hidden: Sequence[Weights]  # the policy's
    head: Weights
    activation: str
    activation_is_known: bool = False
    logstd: np.ndarray | None = None
    value: Sequence[Weights] = ()  # the value function's own layers and its head, if the file has them
    shared_layers: int = 0  # of `hidden`, that `value` starts from
    observation_space: Space = None
    action_space: Space = None
    statistics: dict[str, Any] = field(default_factory=lambda: dict(statistics.NONE))
    filter: dict[str, np.ndarray] | None = None  # runningsum, runningsumsq and count
    squashed: bool = False
    trainable: bool = True
    env_id: str | None = None
    notes: list[str] = field(default_factory=list)


def layers_in_order(arrays: Sequence[Any]) -> list[Weights]:
    """Groups variables that lie in the order of their creation: each matrix with the vectors that follow it."""
    groups: list[list[np.ndarray]] = []
    for array in map(np.asarray, arrays):
        if array.ndim > 2:
            raise Refused("it is a convolutional network, and only MLPs are read from other projects")
        if array.ndim == 2:
            groups.append([array])
        elif array.ndim == 1 and groups:
            groups[-1].append(array)
    return [tuple(group) for group in groups]


def _variables(scope: str, layers: Sequence[Weights], head: Weights) -> dict[str, np.ndarray]:
    named = {f"{scope}/w": head[0], f"{scope}/b": head[1]}
    for index, layer in enumerate(layers):
        names = [f"mlp_fc{index}/w", f"mlp_fc{index}/b", *(f"{Mlp.norm_scope(index)}/{it}" for it in ("beta", "gamma"))]
        named.update({f"{scope}/{name}": array for name, array in zip(names, layer)})
    named = {name: np.asarray(array, np.float32) for name, array in named.items()}
    return {name: array if name.endswith("/w") else array.ravel() for name, array in named.items()}


def _mlp(layers: Sequence[Weights], activation: str) -> Mlp:
    return Mlp([layer[0].shape[1] for layer in layers], activation, any(len(it) > 2 for it in layers), "orthogonal")


def to_model(found: Description, activation: str | None) -> ModelFile:
    """`activation` replaces the one that the file records or that is assumed."""
    notes = list(found.notes)
    if activation is None and not found.activation_is_known and found.hidden:
        notes.append(f"It does not record its activation; {found.activation} is assumed. --activation gives another.")
    activation = activation or found.activation
    network, variables = _mlp(found.hidden, activation), _variables("pi", found.hidden, found.head)
    layers = [*(network.layers(variables, "pi") or []), Layer(variables["pi/w"], variables["pi/b"], "identity")]
    logstd = None if found.logstd is None else np.asarray(found.logstd, np.float32).ravel()
    if logstd is not None:
        variables["pi/logstd"] = logstd[None]

    inputs, outputs = len(layers[0].w), len(layers[-1].b)
    observations = found.observation_space or gym_spaces.Box(-np.inf, np.inf, (inputs,), np.float64)
    actions = found.action_space
    if actions is None:
        actions = gym_spaces.Discrete(outputs) if logstd is None else unbounded(outputs)
    head = {
        "observation_dependent_var": spaces.is_box(actions) and logstd is None,
        "rescale_actions": False,
        "copos": False,
    }
    if found.value:
        variables.update(_variables("vf", found.value[:-1], found.value[-1]))
        head.update(_value_settings(found, activation))

    scalings = statistics.scaling_of(found.statistics)
    if found.filter is not None:
        variables.update({name: np.asarray(value, np.float64) for name, value in found.filter.items()})
        scalings.append(filter_scaling(found.filter))
    if not all(np.isfinite(array).all() for array in variables.values()):
        raise Refused("its weights are NaN or infinite")
    return ModelFile(
        env_id=found.env_id,
        env_kwargs="{}",
        observation_space=spaces.as_box(observations),
        action_space=actions,
        network=network.text(),
        head=head,
        variables=variables if found.trainable else {},
        statistics=found.statistics,
        scalings=scalings,
        layers=layers,
        logstd=logstd,
        origin=found.origin,
        squashed=found.squashed,
        knows_spaces=found.observation_space is not None,
        notes=notes,
    )


def _value_settings(found: Description, activation: str) -> dict[str, Any]:
    own = _mlp(found.value[:-1], activation)
    if found.shared_layers == len(found.hidden) and not own.sizes:
        return {"value_network": "shared", "shared_layers": 0}
    is_copy = not found.shared_layers and own == _mlp(found.hidden, activation)
    return {"value_network": "copy" if is_copy else own.text(), "shared_layers": found.shared_layers}


def unbounded(size: int) -> Space:
    return gym_spaces.Box(-np.inf, np.inf, (size,), np.float32)


def filter_scaling(sums: dict[str, np.ndarray], clip: float = CLIP) -> Scaling:
    """That of baselines' filter in the graph, rounded to float32 as it is there."""
    mean, squares = ((sums[name] / sums["count"]).astype(np.float32) for name in ("runningsum", "runningsumsq"))
    return Scaling(mean.astype(float), np.sqrt(np.maximum(squares - mean**2, MIN_VARIANCE)).astype(float), clip)
