"""A policy as plain arrays, and the NumPy code that acts with it at a tenth of the cost of a TensorFlow call."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.runtime import activations, normalized, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space

LAYER_NORM_EPSILON = 1e-12


@dataclass
class Scaling:
    """x -> clip((x - mean) / std, -clip, clip)."""

    mean: np.ndarray
    std: np.ndarray
    clip: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum((x - self.mean) / self.std, -self.clip), self.clip)

    def tiled(self, shape: tuple[int, ...]) -> Callable[[np.ndarray], np.ndarray]:
        """The same function for float64 inputs of one shape, with nothing left to broadcast."""
        mean, std, low, high = (
            np.broadcast_to(it, shape).copy() for it in (self.mean, self.std, -self.clip, self.clip)
        )
        return lambda x: np.minimum(np.maximum((x - mean) / std, low), high)


@dataclass
class Layer:
    """activation(x @ w + b), with layer normalisation before the activation if `gamma` and `beta` are given."""

    w: np.ndarray
    b: np.ndarray
    activation: str
    gamma: np.ndarray | None = None
    beta: np.ndarray | None = None


class Dense:
    """Runs a stack of layers on a batch: of any size, or else of `rows`. It is quickest for that size."""

    def __init__(self, layers: Sequence[Layer], rows: int = 1) -> None:
        self.layers = layers
        biases = [it.b[None] if rows == 1 else np.tile(it.b, (rows, 1)) for it in layers]
        self._steps = [(it.w, b, it.gamma, it.beta, activations.NUMPY[it.activation]) for it, b in zip(layers, biases)]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = (x if x.ndim == 2 else x.reshape(len(x), -1)).astype(np.float32)
        for w, b, gamma, beta, activation in self._steps:
            x = x.dot(w)
            x += b
            if gamma is not None:
                x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + LAYER_NORM_EPSILON)
                x = x * gamma + beta
            x = activation(x)
        return x


def has_channels_first(shape: tuple[int, ...], space: Space) -> bool:
    """Whether `shape` is that of the space's images as PyTorch holds them: [channels, height, width]."""
    return len(space.shape) == 3 and tuple(shape) == (space.shape[2], *space.shape[:2])


@dataclass
class Policy:
    """Raw observations -> `scalings` -> `network` -> a distribution over actions.

    The network gives logits for Discrete, MultiDiscrete and MultiBinary actions. For Box actions it gives a Gaussian's
    means if `logstd` [A] is set, and otherwise the means followed by the log standard deviations.

    `squashed` Box actions then pass through tanh and are stretched to their bounds, as in SAC, TD3 and DDPG.

    A `recurrent` network maps (inputs, state) to (output, state). `act` carries `state` [batch, size] from call to
    call; None stands for zeros.
    """

    observation_space: Space
    action_space: Space
    scalings: Sequence[Scaling]
    network: Callable[..., Any]
    logstd: np.ndarray | None = None
    env_id: str | None = None
    recurrent: bool = False
    squashed: bool = False
    clips: bool = True  # in `predict`
    state: np.ndarray | None = None
    rng: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)
    replaces_vec_normalize: bool = False  # whether its first scaling is what a VecNormalize did in training

    def __post_init__(self) -> None:
        self._kind = spaces.kind(self.action_space)
        self._std = None if self.logstd is None else np.exp(self.logstd)[None]

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Noise for `act`, for a batch of actions of the given shape."""
        space = self.action_space
        if self._kind == "Box":
            return rng.standard_normal((*shape, *space.shape), dtype=np.float32)
        if self._kind == "MultiBinary":
            return rng.logistic(size=(*shape, *space.shape))
        return rng.gumbel(size=(*shape, sum(spaces.category_counts(space))))

    def act(self, obs: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        """Unclipped actions for a batch of raw observations: sampled by `noise`, or the most likely ones."""
        for scaling in self.scalings:
            obs = scaling(obs[0])[None] if len(obs) == 1 else scaling(obs)  # equal shapes are faster
        if self.recurrent:
            output, self.state = self.network(obs, self.state)
        else:
            output = self.network(obs)
        if self._kind != "Box":
            return self._choose(output if noise is None else output + noise)
        if self._std is not None:
            actions = output if noise is None else output + self._std * noise
        else:
            size = output.shape[1] // 2
            mean, logstd = output[:, :size], output[:, size:]
            actions = mean if noise is None else mean + np.exp(logstd.clip(-20, 2) if self.squashed else logstd) * noise
        if not self.squashed:
            return actions
        low, high = self.action_space.low, self.action_space.high
        return low + (np.tanh(actions) + 1) / 2 * (high - low)

    def for_batches_like(self, obs: np.ndarray) -> Policy:
        """A copy that acts alike on such batches only, and faster: NumPy is slow to broadcast over a few rows."""
        if type(self.network) is not Dense or obs.dtype != np.float64:
            return self
        stages = [scaling.tiled(obs.shape) for scaling in self.scalings]
        stages.append(Dense(self.network.layers, len(obs)))

        def network(x: np.ndarray) -> np.ndarray:
            for stage in stages:
                x = stage(x)
            return x

        tiled = replace(self, scalings=[], network=network)
        tiled._std = None if self._std is None else np.tile(self._std, (len(obs), 1))
        return tiled

    def forget(self, ended: Any) -> None:
        """Zeroes the state of the envs whose episodes have ended."""
        if self.state is not None:
            self.state = self.state * ~np.asarray(ended, bool).reshape(-1, 1)

    def _choose(self, scores: np.ndarray) -> np.ndarray:
        if self._kind == "Discrete":
            return scores.argmax(1)
        if self._kind == "MultiBinary":
            return (scores > 0).astype(np.int8)
        return np.stack([part.argmax(1) for part in np.split(scores, np.cumsum(self.action_space.nvec)[:-1], 1)], 1)

    def predict(
        self, obs: Any, state: Any = None, deterministic: bool = True, mask: Any = None
    ) -> tuple[np.ndarray, Any]:
        """(actions, state) for an observation or a batch, raw or from a VecNormalize. Actions are clipped.

        A recurrent policy needs the state from the call before, and `mask` true where an episode has just ended.
        Images may also have their channels first, as in stable-baselines3.
        """
        self.state = state
        self.forget(False if mask is None else mask)
        obs = spaces.as_input(self.observation_space, obs)
        shape = self.observation_space.shape
        if self.replaces_vec_normalize:
            obs = normalized.as_raw(obs, shape)
        single = obs.shape == shape
        if not single and obs.shape[1:] != shape:
            if not has_channels_first(obs.shape[-3:], self.observation_space) or obs.ndim > 4:
                raise UserError(
                    f"This policy takes observations of shape {shape}, or a batch of them, not {obs.shape}."
                )
            obs, single = np.moveaxis(obs, -3, -1), obs.ndim == 3
        batch = obs[None] if single else obs
        actions = self.act(batch, None if deterministic else self.draw_noise(self.rng, (len(batch),)))
        if self._kind == "Box" and self.clips:
            actions = np.minimum(np.maximum(actions, self.action_space.low), self.action_space.high)
        return (actions[0] if single else actions), self.state

    def seed(self, seed: int | None) -> None:
        """Seeds the noise of `predict(deterministic=False)`."""
        self.rng = np.random.default_rng(seed)


class RandomPolicy(Policy):
    """Uniform over the action space; a standard normal where a Box has no bounds."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        super().__init__(observation_space, action_space, [], lambda obs: obs)

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        noise = super().draw_noise(rng, shape)
        if self._kind != "Box":
            return noise
        low, high = self.action_space.low, self.action_space.high
        bounded = np.maximum(np.abs(low), np.abs(high)) < 1e30
        uniform = rng.uniform(np.where(bounded, low, 0), np.where(bounded, high, 0), noise.shape)
        return np.where(bounded, uniform, noise).astype(np.float32)

    def act(self, obs: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        noise = self.draw_noise(self.rng, (len(obs),)) if noise is None else noise
        return noise if self._kind == "Box" else self._choose(noise)
