"""baselines' actor and critic, for scripts that build a graph of their own. The variables have baselines' names."""

from __future__ import annotations

from typing import Any

from baselines_imit.common.models import make_network
from baselines_imit.runtime.tf import Tensor, tf

from ..layers import dense

__all__ = ["Actor", "Critic", "Model"]


class Model:
    def __init__(self, name: str, network: Any = "mlp", **network_kwargs: Any) -> None:
        self.name, self.network_builder = name, make_network(network, **network_kwargs)

    @property
    def vars(self) -> list[Tensor]:
        return tf.global_variables(self.name)

    @property
    def trainable_vars(self) -> list[Tensor]:
        return tf.trainable_variables(self.name)

    @property
    def perturbable_vars(self) -> list[Tensor]:
        return [it for it in self.trainable_vars if "LayerNorm" not in it.name]

    def _outputs(self, x: Tensor, last_layer: str, width: int) -> Tensor:
        with tf.variable_scope(self.name, reuse=tf.AUTO_REUSE):
            latent, small = self.network_builder.latent(x), tf.random_uniform_initializer(-3e-3, 3e-3)
            return dense(latent, width, last_layer, small)


class Actor(Model):
    def __init__(self, nb_actions: int, name: str = "actor", network: Any = "mlp", **network_kwargs: Any) -> None:
        super().__init__(name, network, **network_kwargs)
        self.nb_actions = nb_actions

    def __call__(self, obs: Tensor, reuse: bool = False) -> Tensor:
        """[N, nb_actions], in [-1, 1]."""
        return tf.tanh(self._outputs(obs, "dense", self.nb_actions))


class Critic(Model):
    def __init__(self, name: str = "critic", network: Any = "mlp", **network_kwargs: Any) -> None:
        super().__init__(name, network, **network_kwargs)

    def __call__(self, obs: Tensor, action: Tensor, reuse: bool = False) -> Tensor:
        """[N, 1]."""
        return self._outputs(tf.concat([obs, action], -1), "output", 1)

    @property
    def output_vars(self) -> list[Tensor]:
        return [it for it in self.trainable_vars if "output" in it.name]
