"""baselines' Q-functions. `learn` takes one in the network's place, and a script's own graph calls it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from baselines_imit.common import models
from baselines_imit.formats.q_network import q_values
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["QFunction", "build_q_func", "cnn_to_mlp", "mlp"]


@dataclass
class QFunction:
    """Its fields are settings of deepq."""

    network: models.Network
    hiddens: Sequence[int]
    dueling: bool
    layer_norm: bool

    def __call__(self, inpt: Tensor, num_actions: int, scope: str, reuse: Any = False) -> Tensor:
        """[N, num_actions]."""
        with tf.variable_scope(scope, reuse=reuse):
            return q_values(self.network.latent(inpt), num_actions, self.hiddens, self.dueling, self.layer_norm)


def build_q_func(
    network: Any, hiddens: Sequence[int] = (256,), dueling: bool = True, layer_norm: bool = False, **network_kwargs: Any
) -> QFunction:
    return QFunction(models.make_network(network, **network_kwargs), list(hiddens), dueling, layer_norm)


def mlp(hiddens: Sequence[int] = (), layer_norm: bool = False) -> QFunction:
    return build_q_func("mlp", hiddens, False, layer_norm, num_layers=0)


def cnn_to_mlp(
    convs: Sequence[Sequence[int]], hiddens: Sequence[int], dueling: bool = False, layer_norm: bool = False
) -> QFunction:
    """`convs` holds (filters, size, stride) for each convolution. Pixels are taken as the env gives them."""
    return build_q_func("conv_only", hiddens, dueling, layer_norm, convs=convs, pixel_max=1)
