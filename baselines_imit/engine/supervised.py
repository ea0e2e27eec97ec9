"""Supervised fits with a validation set, such as that of a cloned policy."""

from __future__ import annotations

import math
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.common.distributions import DiagGaussianPd
from baselines_imit.common.tf_util import function
from baselines_imit.engine.agent import Agent
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.spaces import is_box
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["action_error", "chunks", "mean_over_chunks", "set_std", "shared_minibatches"]


def shared_minibatches(
    size: int, batch_size: int, rng: np.random.Generator, count: int | None = None
) -> Iterator[np.ndarray]:
    """This rank's rows of each minibatch in one shuffled epoch, which keeps the last, partial one.

    With a `count`, the epoch is instead that many full minibatches, drawn with replacement.
    All ranks hold all the data and the same `rng`, so their number changes nothing but rounding and that last one.
    """
    world = mpi.world()
    order = rng.permutation(size) if count is None else rng.integers(size, size=count * batch_size)
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        yield np.resize(rows, math.ceil(len(rows) / world.size) * world.size)[world.rank :: world.size]


def action_error(ac_space: Space, chosen: Tensor, actions: Tensor) -> Tensor:
    """The mean squared error of Box actions; for others, the fraction of wrong choices."""
    difference = tf.cast(chosen, tf.float32) - tf.cast(actions, tf.float32)
    return tf.reduce_mean(tf.square(difference) if is_box(ac_space) else tf.sign(tf.abs(difference)))


def chunks(size: int) -> list[slice]:
    """For a pass that does not hold the activations of all rows at once."""
    return [slice(start, min(size, start + 4096)) for start in range(0, size, 4096)]


def mean_over_chunks(function: Any, arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Of a function that gives means over rows."""
    parts = chunks(len(arrays[0]))
    values = [function(*[array[rows] for array in arrays]) for rows in parts]
    return np.average(values, axis=0, weights=[rows.stop - rows.start for rows in parts])


def set_std(agent: Agent, std: np.ndarray, obs: np.ndarray) -> None:
    """Sets the std of a Gaussian policy, on average over `obs`. The means stay as they are."""
    variables, wanted = agent.variables.read(), np.log(std)
    size, sample = len(wanted), agent.inputs(obs[:: len(obs) // 256 + 1])
    assert isinstance(agent.pi.pd, DiagGaussianPd)
    with agent.building("std"):
        change = wanted - function([agent.pi.X], tf.log(agent.pi.pd.std))(sample).mean(0)
    if "pi/logstd" in variables:
        variables["pi/logstd"] += change
    elif "pi/prec" in variables:  # a head in natural parameters
        variables["pi/prec"] *= np.exp(-2 * change)
        variables["pi/ktprec"] *= np.exp(-2 * change)
    else:
        variables["pi/b"][size:] += change
    agent.variables.write(variables)
