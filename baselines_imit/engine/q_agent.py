"""A network with a value for each Discrete action, and the ways in which it explores."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping

import numpy as np

from baselines_imit.common.tf_util import function
from baselines_imit.engine.collector import Batch
from baselines_imit.engine.off_policy_agent import OffPolicyAgent, State
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.formats.q_network import ACTION_STREAM, q_values, stream
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.policy import Dense, Layer, Policy
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["EpsilonGreedy", "NoisyWeights", "QAgent", "with_random_actions"]


class QAgent(OffPolicyAgent):
    """Its policy is softmax Q, so that the most likely action is the greedy one.

    The NumPy policy leaves out a dueling network's state value, which shifts all actions' values alike.
    """

    def build(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        q = self.q(state)
        self.q(state, target=True)
        self.features = function([self.pi.X], self._latent(state))
        value = tf.reduce_sum(q * tf.one_hot(actions, int(q.shape[1])), 1)
        return q, value, value - tf.reduce_logsumexp(q, 1)

    def _latent(self, state: State, target: bool = False) -> Tensor:
        with self.scope(target), tf.variable_scope("pi"):
            return self.settings.network.latent(state.obs)

    def q(self, state: State, target: bool = False) -> Tensor:
        """[N, actions]."""
        latent, settings, actions = self._latent(state, target), self.settings, int(self.venv.action_space.n)
        with self.scope(target):
            return q_values(latent, actions, settings.hiddens, settings.dueling, settings.layer_norm)

    def action_layers(self, variables: Mapping[str, np.ndarray]) -> list[Layer]:
        """Those after the network."""
        hidden = stream(self.settings.hiddens, self.settings.layer_norm).layers(variables, f"pi/{ACTION_STREAM}")
        return [*(hidden or []), self.pi.pdtype.head(variables)[0]]

    def model_file(self) -> ModelFile:
        model = super().model_file()
        if model.layers is None:
            return model
        return dataclasses.replace(model, layers=[*model.layers[:-1], *self.action_layers(model.variables)])


def with_random_actions(actions: np.ndarray, space: Space, epsilon: float, rng: np.random.Generator) -> np.ndarray:
    """Each is replaced by a uniform one with probability `epsilon`."""
    return np.where(rng.random(len(actions)) < epsilon, rng.integers(space.n, size=len(actions)), actions)


class EpsilonGreedy(Policy):
    """The `greedy` policy's most likely action, or with probability `epsilon` a uniform one."""

    def __init__(self, greedy: Policy, epsilon: float) -> None:
        super().__init__(greedy.observation_space, greedy.action_space, greedy.scalings, greedy.network)
        self.epsilon = epsilon

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """The random actions, and -1 where the greedy one is taken."""
        greedy = np.full(int(np.prod(shape)), -1)
        return with_random_actions(greedy, self.action_space, self.epsilon, rng).reshape(shape)

    def act(self, obs: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        actions = super().act(obs)
        return actions if noise is None else np.where(noise < 0, actions, noise)


class NoisyWeights:
    """Gaussian noise in the weights and biases after the network (Plappert et al. 2018, arXiv:1706.01905).

    The noise is new for each rollout that follows the end of an episode.
    """

    def __init__(self, agent: QAgent) -> None:
        self._agent, self._rng = agent, agent.streams.own("parameter noise")
        self.std = 0.01
        self._noise: list[list[np.ndarray]] = []  # for each layer's weights and biases

    def _draw(self, layers: list[Layer]) -> list[list[np.ndarray]]:
        return [[self.std * self._rng.standard_normal(it.shape, np.float32) for it in (one.w, one.b)] for one in layers]

    def _parts(self) -> tuple[Policy, Callable[[np.ndarray], np.ndarray], list[Layer]]:
        """The actor, the function from its scaled observations to the network's output, and the layers after that."""
        agent = self._agent
        actor, layers = agent.actor(), agent.action_layers(agent.variables.read())
        is_numpy = isinstance(actor.network, Dense)
        return actor, Dense(actor.network.layers[: -len(layers)]) if is_numpy else agent.features, layers  # type: ignore[attr-defined]

    def policy(self) -> Policy:
        """Greedy, with the noise."""
        actor, features, layers = self._parts()
        self._noise = self._noise or self._draw(layers)
        noisy = _perturbed(layers, self._noise)
        return EpsilonGreedy(dataclasses.replace(actor, network=lambda obs: noisy(features(obs))), epsilon=0)

    def adapt(self, batch: Batch, wanted_kl: float) -> None:
        """At each step, moves `std` by 1% towards the one at which fresh noise changes softmax Q by `wanted_kl`."""
        actor, features, layers = self._parts()
        for obs in batch.obs:
            for scaling in actor.scalings:
                obs = scaling(obs)
            latent = features(obs)
            log_p, log_q = (_log_softmax(it(latent)) for it in (Dense(layers), _perturbed(layers, self._draw(layers))))
            kl = np.mean(np.sum(np.exp(log_p) * (log_p - log_q), 1))
            self.std *= 1.01 if kl < wanted_kl else 1 / 1.01
        if batch.dones.any():
            self._noise = []

    def state(self) -> dict[str, Any]:
        return {"std": self.std, "noise": self._noise, "rng": self._rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.std, self._noise, self._rng.bit_generator.state = state["std"], state["noise"], state["rng"]


def _perturbed(layers: list[Layer], noise: list[list[np.ndarray]]) -> Dense:
    return Dense([dataclasses.replace(it, w=it.w + w, b=it.b + b) for it, (w, b) in zip(layers, noise)])


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, 1, keepdims=True)
