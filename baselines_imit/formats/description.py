"""What each reader of another project's model fills in, and how that becomes a ModelFile."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Sequence, Tuple, Union

import numpy as np

from baselines_imit.common.models import Mlp
from baselines_imit.common.mpi_running_mean_std import CLIP, MIN_VARIANCE
from baselines_imit.formats import matching_networks
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import activations, spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.gym import spaces as gym_spaces
from baselines_imit.runtime.mixed_layers import AnyLayer, Conv, GsdeHead, Lstm, MaxPool, count_windows
from baselines_imit.runtime.policy import Layer, Scaling
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused

__all__ = [
    "NO_BOUND",
    "NO_NOISE",
    "Description",
    "Hidden",
    "Weights",
    "dense_layer",
    "filter_scaling",
    "pixel_scaling",
    "to_model",
    "unbounded",
]

# A dense layer: (w [in, out], b [out]), followed by layer normalisation's (beta, gamma) if there is any.
Weights = Tuple[np.ndarray, ...]
# Weights are followed by the description's activation. A finished layer has its own.
Hidden = Union[Weights, AnyLayer]

NO_BOUND = 1e30
NO_NOISE = -30.0  # the log std of an actor that has no distribution
_USUAL_IMAGE_SIDES = (84, 64, 96, 128, 80, 210, 160)


@dataclass
class Description:
    """Observations pass through `statistics`, `filter`, `scalings`, `hidden` and `head`, in that order."""

    origin: str
    hidden: Sequence[Hidden]  # the policy's
    head: Weights | GsdeHead
    activation: str
    activation_is_known: bool = False
    logstd: np.ndarray | None = None
    value: Sequence[Weights] = ()  # the value function's own layers and its head, if the file has them
    shared_layers: int = 0  # of `hidden`, that `value` starts from
    observation_space: Space = None
    action_space: Space = None
    statistics: dict[str, Any] = field(default_factory=lambda: dict(statistics.NONE))
    filter: dict[str, np.ndarray] | None = None  # runningsum, runningsumsq and count
    scalings: list[Scaling] = field(default_factory=list)  # fixed parts of the network, such as pixels / 255
    squashed: bool = False
    trainable: bool = True
    env_id: str | None = None
    notes: list[str] = field(default_factory=list)


def to_model(found: Description, activation: str | None) -> ModelFile:
    """`activation` replaces the one that the file records or that is assumed."""
    notes = list(found.notes)
    uses_activation = any(isinstance(layer, tuple) for layer in found.hidden)
    if activation is None and uses_activation:
        if found.activation not in activations.NUMPY:
            raise Refused(f"its activation, {found.activation}, is unknown here; --activation names one to use")
        if not found.activation_is_known:
            notes.append(
                f"It does not record its activation; {found.activation} is assumed. --activation gives another."
            )
    activation = activation or found.activation
    layers = [*(_finished(layer, activation) for layer in found.hidden), _finished(found.head, "identity")]
    logstd = None if found.logstd is None else np.asarray(found.logstd, np.float32).ravel()
    _check_finite(layers, logstd)

    actions = found.action_space
    if actions is None:
        outputs = len(vars(layers[-1])["b"])
        actions = gym_spaces.Discrete(outputs) if logstd is None else unbounded(outputs)
    head = {
        "observation_dependent_var": spaces.is_box(actions) and logstd is None,
        "rescale_actions": False,
        "copos": False,
    }
    is_mlp = all(isinstance(layer, tuple) for layer in [*found.hidden, found.head])
    network: str | None
    if is_mlp:
        network, variables = _as_mlp(found, activation, head)
    else:
        network, variables = _as_other_network(found, layers, head)
    if variables and logstd is not None:
        variables["pi/logstd"] = logstd[None]

    scalings = statistics.scaling_of(found.statistics)
    if found.filter is not None:
        scalings.append(filter_scaling(found.filter))
        if variables:
            variables.update({name: np.asarray(value, np.float64) for name, value in found.filter.items()})
    dense = [layer for layer in layers if isinstance(layer, Layer)]
    return ModelFile(
        env_id=found.env_id,
        env_kwargs="{}",
        observation_space=spaces.as_box(found.observation_space or _inferred_observations(layers)),
        action_space=actions,
        network=network,
        head=head,
        variables=variables if found.trainable else {},
        statistics=found.statistics,
        scalings=[*scalings, *found.scalings],
        layers=dense if len(dense) == len(layers) else None,
        mixed_layers=None if len(dense) == len(layers) else layers,
        logstd=logstd,
        origin=found.origin,
        squashed=found.squashed,
        knows_spaces=found.observation_space is not None,
        notes=notes,
    )


def _finished(layer: Hidden, activation: str) -> AnyLayer:
    return dense_layer(layer, activation) if isinstance(layer, tuple) else layer


def dense_layer(weights: Weights, activation: str) -> Layer:
    b, *norm = (np.asarray(vector, np.float32).ravel() for vector in weights[1:])
    beta, gamma = norm or (None, None)
    return Layer(np.ascontiguousarray(weights[0], np.float32), b, activation, gamma, beta)


def _check_finite(layers: Sequence[AnyLayer], logstd: np.ndarray | None) -> None:
    parts = [logstd, *(part for layer in layers for part in vars(layer).values())]
    if not all(np.isfinite(part).all() for part in parts if isinstance(part, np.ndarray)):
        raise Refused("its weights are NaN or infinite")


def _as_mlp(found: Description, activation: str, head: dict[str, Any]) -> tuple[str, dict[str, np.ndarray]]:
    """The network and its variables as a learner names them. `head` gets the value function's settings."""
    layers: Any = [*found.hidden, found.head]
    network, variables = _mlp(layers[:-1], activation), _mlp_variables("pi", layers)
    if found.value:
        variables.update(_mlp_variables("vf", found.value))
        own = _mlp(found.value[:-1], activation)
        if _shares_all_layers(found):
            head.update(value_network="shared", shared_layers=0)
        elif own == network and not found.shared_layers:
            head.update(value_network="copy", shared_layers=0)
        else:
            head.update(value_network=own.text(), shared_layers=found.shared_layers)
    return network.text(), {} if found.scalings else variables  # a learner's MLP has no place for those


def _as_other_network(
    found: Description, layers: Sequence[AnyLayer], head: dict[str, Any]
) -> tuple[str | None, dict[str, np.ndarray]]:
    """As `_as_mlp`, if a built-in network computes the same. Only a value head on the policy's layers is kept."""
    network, variables = matching_networks.match(found.scalings, layers)
    if network is not None and _shares_all_layers(found):
        variables.update(_mlp_variables("vf", found.value))
        head.update(value_network="shared", shared_layers=0)
    return network, variables


def _shares_all_layers(found: Description) -> bool:
    return found.shared_layers == len(found.hidden) and len(found.value) == 1


def _mlp(layers: Sequence[Weights], activation: str) -> Mlp:
    return Mlp([layer[0].shape[1] for layer in layers], activation, any(len(it) > 2 for it in layers), "orthogonal")


def _mlp_variables(scope: str, layers: Sequence[Weights]) -> dict[str, np.ndarray]:
    """The last of `layers` is the head."""
    named = {f"{scope}/w": layers[-1][0], f"{scope}/b": layers[-1][1]}
    for index, layer in enumerate(layers[:-1]):
        names = [f"mlp_fc{index}/w", f"mlp_fc{index}/b", *(f"{Mlp.norm_scope(index)}/{it}" for it in ("beta", "gamma"))]
        named.update({f"{scope}/{name}": array for name, array in zip(names, layer)})
    named = {name: np.asarray(array, np.float32) for name, array in named.items()}
    return {name: array if name.endswith("/w") else array.ravel() for name, array in named.items()}


def _inferred_observations(layers: Sequence[AnyLayer]) -> Space:
    """Strides let several image sizes fit. The squarest is taken, with a usual side if there is one."""
    first_flat = next(layer for layer in layers if isinstance(layer, (Layer, Lstm)))
    inputs = len(first_flat.w if isinstance(first_flat, Layer) else first_flat.wx)
    convolutions = [layer for layer in layers if isinstance(layer, Conv)]
    if not convolutions:
        return gym_spaces.Box(-np.inf, np.inf, (inputs,), np.float64)
    cells = inputs // len(convolutions[-1].b)
    columns = max(count for count in range(1, int(math.sqrt(cells)) + 1) if cells % count == 0)
    sides = [*_USUAL_IMAGE_SIDES, *range(1, 4096)]
    height, width = (next(it for it in sides if _side_after(layers, it) == n) for n in (cells // columns, columns))
    return gym_spaces.Box(0, 255, (height, width, convolutions[0].w.shape[2]), np.uint8)


def _side_after(layers: Sequence[AnyLayer], side: int) -> int:
    for layer in layers:
        if isinstance(layer, Conv):
            side = count_windows(side, len(layer.w), layer.stride, layer.pad)
        elif isinstance(layer, MaxPool):
            side = count_windows(side, layer.size, layer.stride, "SAME")
    return side


def unbounded(size: int) -> Space:
    return gym_spaces.Box(-np.inf, np.inf, (size,), np.float32)


def pixel_scaling() -> Scaling:
    return Scaling(np.array(0.0), np.array(255.0), NO_BOUND)


def filter_scaling(sums: dict[str, np.ndarray], clip: float = CLIP) -> Scaling:
    """That of baselines' observation normalisation in the graph, rounded to float32 as it is there."""
    mean, squares = ((sums[name] / sums["count"]).astype(np.float32) for name in ("runningsum", "runningsumsq"))
    return Scaling(mean.astype(float), np.sqrt(np.maximum(squares - mean**2, MIN_VARIANCE)).astype(float), clip)
