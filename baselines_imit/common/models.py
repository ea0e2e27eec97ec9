"""The network registry. A builder takes keywords and returns a function from an input tensor to a latent one."""

from __future__ import annotations

import functools
import inspect
import math
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.a2c.utils import INITIALIZERS, conv, conv_to_fc, fc
from baselines_imit.core import activations, expressions
from baselines_imit.core.errors import UserError, did_you_mean
from baselines_imit.core.policy import LAYER_NORM_EPSILON, Layer
from baselines_imit.core.tf import Tensor, tf

mapping: dict[str, Callable[..., Network]] = {}


@dataclass(frozen=True)
class Network:
    """A network function that remembers how it was made, so that it can be printed, saved and varied."""

    name: str | None
    kwargs: Mapping[str, Any]
    function: Callable[[Tensor], Any] = field(compare=False)

    def __call__(self, x: Tensor) -> Any:
        return self.function(x)

    def latent(self, x: Tensor) -> Tensor:
        """The output alone: network functions of 2018 return a pair, with None for feed-forward networks."""
        output = self.function(x)
        latent, recurrent = output if isinstance(output, tuple) else (output, None)
        if recurrent is not None:
            raise UserError(
                f"The network {self} is recurrent, which this learner cannot train. Use a feed-forward one."
            )
        return conv_to_fc(latent)

    @property
    def text(self) -> str | None:
        """What `make_network` rebuilds this network from; None if no text can."""
        return str(self) if self.name is not None and expressions.parse_call(str(self))[0] == self.name else None

    @property
    def init(self) -> str:
        """The initialiser that heads on this network use."""
        return self.function.init if isinstance(self.function, Mlp) else "orthogonal"

    def __repr__(self) -> str:
        if self.name is None:
            return repr(self.function)
        shown = {key: (callable(value) and activations.name_of(value)) or value for key, value in self.kwargs.items()}
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in shown.items())})"


def register(name: str) -> Callable[[Callable[..., Any]], Callable[..., Network]]:
    """Decorates a builder, so that `network=name` finds it."""

    def decorate(builder: Callable[..., Any]) -> Callable[..., Network]:
        @functools.wraps(builder)
        def build(*args: Any, **kwargs: Any) -> Network:
            named = dict(zip(inspect.signature(builder).parameters, args), **kwargs)
            return Network(name, named, builder(*args, **kwargs))

        mapping[name] = build
        return build

    return decorate


def get_network_builder(name: Any) -> Any:
    """The builder registered under `name`. A callable is returned as it is."""
    if callable(name):
        return name
    if not isinstance(name, str) or name not in mapping:
        raise UserError(
            f"Unknown network {name!r}.{did_you_mean(str(name), mapping)} The networks are: {', '.join(mapping)}."
        )
    return mapping[name]


def _name_and_kwargs(network: Any) -> tuple[Any, Mapping[str, Any]]:
    if isinstance(network, Network):
        return network.name, network.kwargs
    return (None, {}) if callable(network) else expressions.parse_call(str(network))


def network_keywords(network: Any) -> list[str]:
    """The keywords that `make_network(network, ...)` takes; one that starts with ** stands for any."""
    name, _ = _name_and_kwargs(network)
    parameters = {} if name is None else inspect.signature(get_network_builder(name)).parameters
    return [f"**{key}" if it.kind is it.VAR_KEYWORD else key for key, it in parameters.items()]


def make_network(network: Any, **kwargs: Any) -> Network:
    """From a name, a text such as 'mlp(num_hidden=32)', a Network or a plain function; `kwargs` go to its builder."""
    name, own = _name_and_kwargs(network)
    if name is None:
        if kwargs:
            raise UserError(
                f"{', '.join(kwargs)} cannot be applied to a network that is already a function. Leave it out."
            )
        return network if isinstance(network, Network) else Network(None, {}, network)
    builder, keywords = get_network_builder(name), {**own, **kwargs}
    try:
        inspect.signature(builder).bind(**keywords)
    except TypeError as error:
        raise UserError(
            f"The network {name} {error}. It takes: {', '.join(network_keywords(name)) or 'nothing'}."
        ) from None
    return builder(**keywords)


@dataclass(frozen=True)
class Mlp:
    """The network that the NumPy actor can run too."""

    sizes: Sequence[int]
    activation: Any  # a name in `activations`, or a function of the user's
    layer_norm: bool
    init: str = field(compare=False)

    def __call__(self, x: Tensor) -> Tensor:
        activation = self.activation if callable(self.activation) else activations.in_tensorflow(self.activation)
        gain = math.sqrt(2) if self.init == "orthogonal" else 1.0
        x = conv_to_fc(x)
        for index, size in enumerate(self.sizes):
            x = fc(x, f"mlp_fc{index}", size, init_scale=gain, init=self.init)
            if self.layer_norm:
                with tf.variable_scope(self._norm_scope(index)):
                    beta = tf.get_variable("beta", [size], initializer=tf.constant_initializer(0.0))
                    gamma = tf.get_variable("gamma", [size], initializer=tf.constant_initializer(1.0))
                centred = x - tf.reduce_mean(x, 1, keepdims=True)
                variance = tf.reduce_mean(tf.square(centred), 1, keepdims=True)
                x = centred * tf.rsqrt(variance + LAYER_NORM_EPSILON) * gamma + beta
            x = activation(x)
        return x

    def text(self) -> str:
        sizes = [int(size) for size in self.sizes]
        return f"mlp(num_hidden={sizes}, activation={self.activation!r}, layer_norm={self.layer_norm})"

    def layers(self, variables: Mapping[str, np.ndarray], scope: str) -> list[Layer] | None:
        """The same network for NumPy, from its variables' values. None if the activation is the user's own."""
        if callable(self.activation):
            return None
        return [
            Layer(
                variables[f"{scope}/mlp_fc{index}/w"],
                variables[f"{scope}/mlp_fc{index}/b"],
                self.activation,
                variables.get(f"{scope}/{self._norm_scope(index)}/gamma"),
                variables.get(f"{scope}/{self._norm_scope(index)}/beta"),
            )
            for index in range(len(self.sizes))
        ]

    @staticmethod
    def _norm_scope(index: int) -> str:
        return f"LayerNorm_{index}" if index else "LayerNorm"


def _is_count(value: Any, at_least: int) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and bool(value >= at_least)


@register("mlp")
def mlp(
    num_layers: int = 2,
    num_hidden: Any = 64,
    activation: Any = "tanh",
    layer_norm: bool = False,
    init: str = "orthogonal",
) -> Mlp:
    """Dense layers, each followed by the activation. `num_hidden` is one width, or a list with one for each layer."""
    if not _is_count(num_layers, 0):
        raise UserError(f"num_layers must be a whole number of at least 0, not {num_layers!r}.")
    sizes = list(num_hidden) if isinstance(num_hidden, (list, tuple)) else [num_hidden] * num_layers
    if num_layers not in (2, len(sizes)):
        raise UserError(
            f"num_hidden={num_hidden} names {len(sizes)} layers, but num_layers is {num_layers}. Give one of them."
        )
    if not all(_is_count(size, 1) for size in sizes):
        raise UserError(f"num_hidden must be a whole number of at least 1, or a list of them, not {num_hidden!r}.")
    name = activations.name_of(activation)
    if name is None and not callable(activation):
        raise UserError(f"activation must be one of {', '.join(activations.NUMPY)}, not {activation!r}.")
    if layer_norm not in (True, False):
        raise UserError(f"layer_norm must be True or False, not {layer_norm!r}.")
    if not isinstance(init, str) or init not in INITIALIZERS:
        raise UserError(f"init must be one of {', '.join(INITIALIZERS)}, not {init!r}.")
    return Mlp(sizes, name or activation, layer_norm, init)


def _convolutional(convolutions: Sequence[tuple[int, int, int]], dense: int) -> Callable[[Tensor], Tensor]:
    """ReLU convolutions, each given as (filters, size, stride), on pixels / 255; then one dense ReLU layer."""

    def network(images: Tensor) -> Tensor:
        if len(images.shape) != 4:
            raise UserError(
                f"A convolutional network needs images, not observations of shape {images.shape[1:]}. Use mlp."
            )
        x = tf.cast(images, tf.float32) / 255
        for number, (filters, size, stride) in enumerate(convolutions, 1):
            x = tf.nn.relu(conv(x, f"c{number}", nf=filters, rf=size, stride=stride, init_scale=math.sqrt(2)))
        return tf.nn.relu(fc(conv_to_fc(x), "fc1", dense, init_scale=math.sqrt(2)))

    return network


@register("cnn")
def cnn() -> Callable[[Tensor], Tensor]:
    """The network of Mnih et al. 2015."""
    return _convolutional([(32, 8, 4), (64, 4, 2), (64, 3, 1)], dense=512)


@register("cnn_small")
def cnn_small() -> Callable[[Tensor], Tensor]:
    return _convolutional([(8, 8, 4), (16, 4, 2)], dense=128)
