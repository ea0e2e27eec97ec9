"""From observation spaces to network inputs."""

from __future__ import annotations

from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf


def observation_placeholder(ob_space: Space, batch_size: int | None = None, name: str = "Ob") -> Tensor:
    return tf.placeholder(ob_space.dtype, [batch_size, *ob_space.shape], name=name)


def encode_observation(ob_space: Space, placeholder: Tensor) -> Tensor:
    """float32, and one-hot for Discrete and MultiDiscrete spaces."""
    if not spaces.is_discrete(ob_space) and spaces.kind(ob_space) != "MultiDiscrete":
        encoded = tf.cast(placeholder, tf.float32)
        encoded.space = ob_space  # by whose bounds a convolutional network checks the range of its pixels
        return encoded
    counts = spaces.category_counts(ob_space)
    columns = tf.reshape(tf.cast(placeholder, tf.int32), [-1, len(counts)])
    return tf.concat([tf.one_hot(columns[:, index], count) for index, count in enumerate(counts)], 1)


def observation_input(ob_space: Space, batch_size: int | None = None, name: str = "Ob") -> tuple[Tensor, Tensor]:
    placeholder = observation_placeholder(ob_space, batch_size, name)
    return placeholder, encode_observation(ob_space, placeholder)
