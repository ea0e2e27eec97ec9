"""baselines' Q-functions. `learn` takes one in the network's place, and a script's own graph calls it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Sequence

from baselines_imit.common import layers, models
from baselines_imit.common.tf_util import note_former_name
from baselines_imit.runtime.policy import LAYER_NORM_EPSILON
from baselines_imit.runtime.tf import Tensor, tf

from ..layers import dense

__all__ = ["QFunction", "build_q_func", "cnn_to_mlp", "mlp"]


def _numbered(name: str, index: int) -> str:
    return f"{name}_{index}" if index else name


def _as_baselines_names_convolutions(getter: Any, name: str, *args: Any, **kwargs: Any) -> Tensor:
    """`convnet/c1/w` becomes `convnet/Conv_1/weights`."""
    scope, found, rest = name.rpartition("/convnet/c")
    index, _, kind = rest.partition("/")
    if found and index.isdigit():
        name = f"{scope}/convnet/{_numbered('Conv', int(index))}/{'weights' if kind == 'w' else 'biases'}"
        kwargs["shape"] = kwargs["shape"] if kind == "w" else kwargs["shape"][-1:]
    return getter(name, *args, **kwargs)


def _former_name(name: str, hidden_layers: int) -> str:
    """What an earlier release called a variable of a QFunction. Both names are relative to its scope."""
    stream, _, layer = name.partition("/") if name.startswith(("action_value/", "state_value/")) else ("", "", name)
    match = re.fullmatch(r"(convnet/Conv|fully_connected|LayerNorm)(?:_(\d+))?/(\w+)", layer)
    if match is None:
        return name
    kind, index, part = match[1], int(match[2] or 0), {"weights": "w", "biases": "b"}.get(match[3])
    head, hidden = ("vf", "vf") if stream == "state_value" else ("pi", "pi/action_value")
    if kind == "convnet/Conv":
        return f"convnet/c{index}/{part}"
    if kind == "LayerNorm":
        return f"{hidden}/{layer}"
    return f"{head}/{part}" if index == hidden_layers else f"{hidden}/mlp_fc{index}/{part}"


@dataclass
class QFunction:
    """Its fields are settings of deepq. In a script's graph its variables have baselines' names."""

    network: models.Network
    hiddens: Sequence[int]
    dueling: bool
    layer_norm: bool

    def __call__(self, inpt: Tensor, num_actions: int, scope: str, reuse: Any = False) -> Tensor:
        """[N, num_actions]."""
        with tf.variable_scope(scope, reuse=reuse, custom_getter=_as_baselines_names_convolutions) as entered:
            values = self._values(self.network.latent(inpt), num_actions)
        prefix = f"{entered.name}/"
        for variable in tf.global_variables(re.escape(prefix)):
            note_former_name(variable, prefix + _former_name(variable.op.name[len(prefix) :], len(self.hiddens)))
        return values

    def _values(self, latent: Tensor, num_actions: int) -> Tensor:
        with tf.variable_scope("action_value"):
            scores = self._stream(latent, num_actions)
        if not self.dueling:
            return scores
        with tf.variable_scope("state_value"):
            return self._stream(latent, 1) + scores - tf.reduce_mean(scores, 1, keepdims=True)

    def _stream(self, x: Tensor, outputs: int) -> Tensor:
        for index, size in enumerate(self.hiddens):
            x = dense(x, size, _numbered("fully_connected", index), names="weights biases")
            if self.layer_norm:
                with tf.variable_scope(_numbered("LayerNorm", index)):
                    x = layers.layer_norm(x, "gamma", "beta", LAYER_NORM_EPSILON)
            x = tf.nn.relu(x)
        return dense(x, outputs, _numbered("fully_connected", len(self.hiddens)), names="weights biases")


class _OneStream(QFunction):
    """Its layers lie directly in the scope."""

    def _values(self, latent: Tensor, num_actions: int) -> Tensor:
        return self._stream(latent, num_actions)


def build_q_func(
    network: Any, hiddens: Sequence[int] = (256,), dueling: bool = True, layer_norm: bool = False, **network_kwargs: Any
) -> QFunction:
    return QFunction(models.make_network(network, **network_kwargs), list(hiddens), dueling, layer_norm)


def mlp(hiddens: Sequence[int] = (), layer_norm: bool = False) -> QFunction:
    return _OneStream(models.make_network("mlp", num_layers=0), list(hiddens), False, layer_norm)


def cnn_to_mlp(
    convs: Sequence[Sequence[int]], hiddens: Sequence[int], dueling: bool = False, layer_norm: bool = False
) -> QFunction:
    """`convs` holds (filters, size, stride) for each convolution. Pixels are taken as the env gives them."""
    return build_q_func("conv_only", hiddens, dueling, layer_norm, convs=convs, pixel_max=1)
