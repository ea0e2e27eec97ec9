"""From observation spaces to network inputs."""

from __future__ import annotations

from baselines_imit.core.gym import Space
from baselines_imit.core.spaces import is_discrete
from baselines_imit.core.tf import Tensor, tf


def observation_placeholder(ob_space: Space, batch_size: int | None = None, name: str = "Ob") -> Tensor:
    return tf.placeholder(ob_space.dtype, [batch_size, *ob_space.shape], name=name)


def encode_observation(ob_space: Space, placeholder: Tensor) -> Tensor:
    """float32, and one-hot for a Discrete space."""
    return tf.one_hot(placeholder, int(ob_space.n)) if is_discrete(ob_space) else tf.cast(placeholder, tf.float32)


def observation_input(ob_space: Space, batch_size: int | None = None, name: str = "Ob") -> tuple[Tensor, Tensor]:
    placeholder = observation_placeholder(ob_space, batch_size, name)
    return placeholder, encode_observation(ob_space, placeholder)
