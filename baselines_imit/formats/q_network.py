"""The layers between a Q-network's latent and its action values, which a learner and a model's reader both build."""

from __future__ import annotations

from typing import Sequence

from baselines_imit.common.layers import fc
from baselines_imit.common.models import Mlp, Network, make_network
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["ACTION_STREAM", "q_values", "stream", "with_action_stream"]

ACTION_STREAM = "action_value"


def stream(hiddens: Sequence[int], layer_norm: bool) -> Mlp:
    return Mlp(hiddens, "relu", layer_norm, "glorot")


def _action_latent(latent: Tensor, hiddens: Sequence[int], layer_norm: bool) -> Tensor:
    with tf.variable_scope(ACTION_STREAM):
        return stream(hiddens, layer_norm)(latent)


def with_action_stream(network: Network, hiddens: Sequence[int], layer_norm: bool) -> Network:
    """The network of the policy softmax Q, whose head is that of any other policy."""
    return make_network(lambda x: _action_latent(network.latent(x), hiddens, layer_norm))


def q_values(latent: Tensor, actions: int, hiddens: Sequence[int], dueling: bool, layer_norm: bool) -> Tensor:
    """[N, actions]. The actions' variables are under pi/, and those of a dueling network's state value under vf/."""
    with tf.variable_scope("pi"):
        hidden = _action_latent(latent, hiddens, layer_norm)
    scores = fc(hidden, "pi", actions, init="glorot")
    if not dueling:
        return scores
    with tf.variable_scope("vf"):
        hidden = stream(hiddens, layer_norm)(latent)
    return fc(hidden, "vf", 1, init="glorot") + scores - tf.reduce_mean(scores, 1, keepdims=True)
