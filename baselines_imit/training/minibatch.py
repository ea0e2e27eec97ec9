"""Minibatch descent with Adam, in step on all ranks."""

from __future__ import annotations

import math
from typing import Any, Iterator, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import flatgrad, function
from baselines_imit.core import mpi
from baselines_imit.core.errors import TrainingError
from baselines_imit.core.tf import Tensor, tf


def minibatches(
    arrays: Sequence[np.ndarray], epochs: int, batch_size: int, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    """Shuffled passes over the rows. The last partial minibatch is dropped, unless it is the only one."""
    rows = len(arrays[0])
    count = max(1, min(mpi.world().allgather(rows)) // batch_size)  # ranks may hold unequal batches
    for _ in range(epochs):
        order = rng.permutation(rows)
        shuffled = [array[order] for array in arrays]
        for start in range(0, count * batch_size, batch_size):
            yield [array[start : start + batch_size] for array in shuffled]


class MinibatchDriver:
    """Minimises `loss`, a function of the placeholders `inputs`, with `adam`. `name` says whose loss it is.

    A step averages the gradient and the scalars `columns` over ranks, with this rank weighted by `rank_weight`, and
    then clips the gradient's norm.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[Tensor],
        loss: Tensor,
        adam: MpiAdam,
        columns: Sequence[Tensor] = (),
        max_grad_norm: float | None = None,
        rank_weight: float = 1.0,
    ) -> None:
        self.name, self.adam, self.max_grad_norm = name, adam, max_grad_norm
        self._weight = rank_weight / float(mpi.world().mean(float(rank_weight)))
        vector = tf.concat([flatgrad(loss, adam.var_list), *[[column] for column in columns]], 0)
        self.evaluate = function(inputs, [loss, vector])

    def step(self, values: Sequence[Any], stepsize: float) -> np.ndarray:
        """Returns the columns, from before the step."""
        loss, vector = self.evaluate(*values)
        if not math.isfinite(loss):
            raise TrainingError(f"The loss of {self.name} is {loss}. Lower its step size, or scale the rewards.")
        vector = mpi.world().mean(vector if self._weight == 1 else vector * self._weight)
        gradient, columns = vector[: len(self.adam.m)], vector[len(self.adam.m) :]
        if self.max_grad_norm:
            norm = math.sqrt(gradient.astype(np.float64) @ gradient)
            gradient = gradient * (self.max_grad_norm / max(norm, self.max_grad_norm))
        self.adam.apply(gradient, stepsize)
        return columns

    def fit(
        self, arrays: Sequence[np.ndarray], epochs: int, batch_size: int, stepsize: float, rng: np.random.Generator
    ) -> None:
        for values in minibatches(arrays, epochs, batch_size, rng):
            self.step(values, stepsize)
