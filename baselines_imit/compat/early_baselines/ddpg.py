"""DDPG's networks and agent until August 2018, when they took one env, and the helpers of its `util`."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np

from baselines_imit.common import layers
from baselines_imit.runtime import mpi
from baselines_imit.runtime.policy import LAYER_NORM_EPSILON
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["DDPG", "choose_form", "mpi_max", "mpi_mean", "mpi_std", "mpi_sum"]

# By name, since the old import paths are a higher layer.
_learner: Any = importlib.import_module("baselines_imit.ddpg.ddpg_learner")
_dense: Any = importlib.import_module("baselines_imit.layers").dense


def _early_network(model: Any, obs: Tensor, action: Tensor | None, outputs: int) -> Tensor:
    """Two ReLU layers of 64 units. An action joins the input of the second."""

    def hidden(x: Tensor, suffix: str) -> Tensor:
        x = _dense(x, 64, f"dense{suffix}")
        if model.layer_norm:
            x = layers.layer_norm(x, f"LayerNorm{suffix}/gamma", f"LayerNorm{suffix}/beta", LAYER_NORM_EPSILON)
        return tf.nn.relu(x)

    with tf.variable_scope(model.name, reuse=tf.AUTO_REUSE):
        x = hidden(obs, "")
        x = hidden(x if action is None else tf.concat([x, action], -1), "_1")
        return _dense(x, outputs, "dense_2", tf.random_uniform_initializer(-3e-3, 3e-3))


def choose_form(models: Any) -> None:
    """An Actor or Critic that gets `layer_norm` and no `network` is the early one. So is a bare one in DDPG below."""

    def take_either(kind: Any, place_of_network: int) -> None:
        last_init, last_call = kind.__init__, kind.__call__

        @functools.wraps(last_init)
        def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
            if len(args) > place_of_network and isinstance(args[place_of_network], (bool, int)):
                args, kwargs["layer_norm"] = args[:place_of_network], bool(args[place_of_network])
            last_init(self, *args, **kwargs)
            self.may_be_early = len(args) <= place_of_network and set(kwargs) <= {"nb_actions", "name", "layer_norm"}
            self.is_early = self.may_be_early and "layer_norm" in kwargs
            self.layer_norm = kwargs.get("layer_norm", True)

        def call(self: Any, obs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            if not getattr(self, "is_early", False):
                return last_call(self, obs, *args, **kwargs)
            if kind is models.Actor:
                return tf.tanh(_early_network(self, obs, None, self.nb_actions))
            return _early_network(self, obs, args[0] if args else kwargs["action"], 1)

        kind.__init__, kind.__call__ = initialise, call

    take_either(models.Actor, 2)
    take_either(models.Critic, 1)
    last_layer = models.Critic.output_vars.fget
    models.Critic.output_vars = property(lambda critic: last_layer(critic) or critic.trainable_vars[-2:])


class DDPG(_learner.DDPG):
    """For one env: observations and actions have no batch axis. The critic's last layer decays too."""

    weights_name = "kernel"

    def __init__(self, actor: Any, critic: Any, *args: Any, **kwargs: Any) -> None:
        for network in (actor, critic):
            if getattr(network, "may_be_early", False):
                network.is_early = True
        # These two stood after return_range, and had no effect.
        super().__init__(actor, critic, *args[:14], *args[16:], **kwargs)

    def pi(self, obs: Any, apply_noise: bool = True, compute_Q: bool = True) -> tuple[np.ndarray, Any]:
        """The action [A], and its Q [1, 1] or None."""
        actions, q, _, _ = self.step(obs, apply_noise, compute_Q)
        return actions.ravel(), q

    def store_transition(self, obs0: Any, action: Any, reward: float, obs1: Any, terminal1: bool) -> None:
        super().store_transition([obs0], [action], [reward], [obs1], [terminal1])


def _of_all_ranks(value: Any) -> np.ndarray:
    """An empty list counts as one 0."""
    return np.concatenate(mpi.world().allgather(np.ravel(value) if np.size(value) else np.zeros(1))).astype(float)


def mpi_mean(value: Any) -> float:
    return float(_of_all_ranks(value).mean())


def mpi_std(value: Any) -> float:
    return float(_of_all_ranks(value).std())


def mpi_max(value: Any) -> float:
    return float(_of_all_ranks(value).max())


def mpi_sum(value: Any) -> float:
    return float(_of_all_ranks(value).sum())
