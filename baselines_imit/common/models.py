"""The networks. A builder takes keywords and returns a function from an input tensor to a latent one."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.common import layers as utils
from baselines_imit.common.layers import INITIALIZERS, conv, conv_to_fc, fc
from baselines_imit.common.networks import (
    Network,
    get_network_builder,
    make_network,
    mapping,
    network_keywords,
    register,
)
from baselines_imit.runtime import activations, mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import LAYER_NORM_EPSILON, Layer
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["Network", "get_network_builder", "make_network", "mapping", "network_keywords", "register"]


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
                with tf.variable_scope(self.norm_scope(index)):
                    x = utils.layer_norm(x, "gamma", "beta", LAYER_NORM_EPSILON)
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
                variables.get(f"{scope}/{self.norm_scope(index)}/gamma"),
                variables.get(f"{scope}/{self.norm_scope(index)}/beta"),
            )
            for index in range(len(self.sizes))
        ]

    @staticmethod
    def norm_scope(index: int) -> str:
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


def _pixels(images: Tensor, pixel_max: float) -> Tensor:
    """The images divided by `pixel_max`, the value of a white pixel."""
    if len(images.shape) != 4:
        raise UserError(f"A convolutional network needs images, not observations of shape {images.shape[1:]}. Use mlp.")
    if not isinstance(pixel_max, (int, float)) or not pixel_max > 0:
        raise UserError(f"pixel_max must be a positive number, not {pixel_max!r}.")
    brightest = float(np.max(getattr(getattr(images, "space", None), "high", pixel_max)))
    if brightest < pixel_max / 10 and mpi.launcher_rank() == 0:
        warnings.warn(
            f"The env's pictures reach only {brightest:g}, but the network divides them by {pixel_max:g}, so it sees "
            f"them almost black. Give the network pixel_max={brightest:g}, or leave the pictures unscaled.",
            stacklevel=1,
        )
    return tf.cast(images, tf.float32) / pixel_max


def _convolutional(
    convolutions: Sequence[tuple[int, int, int]], dense: int, pad: str, pixel_max: float
) -> Callable[[Tensor], Tensor]:
    """ReLU convolutions, each given as (filters, size, stride), on pixels / pixel_max; then one dense ReLU layer."""

    def network(images: Tensor) -> Tensor:
        x = _pixels(images, pixel_max)
        for number, (filters, size, stride) in enumerate(convolutions, 1):
            if pad == "VALID" and min(x.shape.as_list()[1:3]) < size:
                raise UserError(
                    f"Images of shape {images.shape[1:]} are too small for this network. They must be [height, width, "
                    "channels]. Give --pad=SAME, or use conv_only or mlp."
                )
            x = tf.nn.relu(conv(x, f"c{number}", nf=filters, rf=size, stride=stride, pad=pad, init_scale=math.sqrt(2)))
        return tf.nn.relu(fc(conv_to_fc(x), "fc1", dense, init_scale=math.sqrt(2)))

    return network


@register("cnn")
def cnn(pad: str = "VALID", pixel_max: float = 255) -> Callable[[Tensor], Tensor]:
    """The network of Mnih et al. 2015."""
    return _convolutional([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512, pad, pixel_max)


def nature_cnn(unscaled_images: Tensor, pad: str = "VALID") -> Tensor:
    return cnn(pad)(unscaled_images)


@register("cnn_small")
def cnn_small(pad: str = "VALID", pixel_max: float = 255) -> Callable[[Tensor], Tensor]:
    return _convolutional([(8, 8, 4), (16, 4, 2)], 128, pad, pixel_max)


@register("conv_only")
def conv_only(
    convs: Sequence[Sequence[int]] = ((32, 8, 4), (64, 4, 2), (64, 3, 1)), pixel_max: float = 255
) -> Callable[[Tensor], Tensor]:
    """Padded ReLU convolutions, each given as (filters, size, stride), and no dense layer."""

    def network(images: Tensor) -> Tensor:
        x = _pixels(images, pixel_max)
        for number, (filters, size, stride) in enumerate(convs):
            x = tf.nn.relu(conv(x, f"convnet/c{number}", nf=filters, rf=size, stride=stride, pad="SAME", init="glorot"))
        return x

    return network


@register("impala_cnn")
def impala_cnn(depths: Sequence[int] = (16, 32, 32), pixel_max: float = 255) -> Callable[[Tensor], Tensor]:
    """The residual network of Espeholt et al. 2018 (arXiv:1802.01561)."""

    def network(images: Tensor) -> Tensor:
        x, names = _pixels(images, pixel_max), (f"layer_{number}" for number in range(5 * len(depths) + 1))

        def convolve(x: Tensor, depth: int) -> Tensor:
            return conv(x, next(names), nf=depth, rf=3, stride=1, pad="SAME", init="glorot")

        for depth in depths:
            x = tf.nn.max_pool(convolve(x, depth), [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
            for _ in range(2):
                x += convolve(tf.nn.relu(convolve(tf.nn.relu(x), depth)), depth)
        return tf.nn.relu(fc(tf.nn.relu(conv_to_fc(x)), next(names), 256, init="glorot"))

    return network


@dataclass(frozen=True)
class Recurrent:
    """An LSTM on `features`. Its input holds all T steps of env 0, then of env 1, and so on.

    S [envs, 2 * nlstm] is the state before the first step, and M [envs * T] is 1 where an episode starts.
    """

    features: Callable[[Tensor], Tensor]
    nlstm: int
    layer_norm: bool
    is_recurrent = True

    def __call__(self, x: Tensor, nenv: int = 1) -> tuple[Tensor, dict[str, Any]]:
        S, M = tf.placeholder(tf.float32, [None, 2 * self.nlstm]), tf.placeholder(tf.float32, [None])
        scope = "lnlstm" if self.layer_norm else "lstm"
        latent, state = utils.lstm_over_steps(self.features(x), M, S, scope, self.nlstm, self.layer_norm)
        return latent, {"S": S, "M": M, "state": state, "initial_state": np.zeros((nenv, 2 * self.nlstm), np.float32)}


@register("lstm")
def lstm(nlstm: int = 128, layer_norm: bool = False) -> Recurrent:
    return Recurrent(conv_to_fc, nlstm, layer_norm)


@register("cnn_lstm")
def cnn_lstm(
    nlstm: int = 128, layer_norm: bool = False, pad: str = "VALID", pixel_max: float = 255, conv_fn: Any = None
) -> Recurrent:
    """`conv_fn(images)` takes the place of the convolutional network."""
    return Recurrent(conv_fn or cnn(pad, pixel_max), nlstm, layer_norm)


@register("cnn_lnlstm")
def cnn_lnlstm(nlstm: int = 128, pad: str = "VALID", pixel_max: float = 255) -> Recurrent:
    return Recurrent(cnn(pad, pixel_max), nlstm, layer_norm=True)


@register("impala_cnn_lstm")
def impala_cnn_lstm(nlstm: int = 256, pixel_max: float = 255) -> Recurrent:
    return Recurrent(impala_cnn(pixel_max=pixel_max), nlstm, layer_norm=False)


def build_impala_cnn(unscaled_images: Tensor, depths: Sequence[int] = (16, 32, 32), **conv_kwargs: Any) -> Tensor:
    """As in baselines, `conv_kwargs` have no effect, and the last layer has 256 units."""
    return impala_cnn(depths)(unscaled_images)
