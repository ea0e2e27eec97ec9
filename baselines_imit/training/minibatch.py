"""Minibatch descent with Adam, in step on all ranks."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import flatgrad, function
from baselines_imit.core import mpi
from baselines_imit.core.tf import Tensor


class MinibatchDriver:
    """Minimises `loss`, a function of the placeholders `inputs`, over `variables`."""

    def __init__(self, inputs: Sequence[Tensor], loss: Tensor, variables: Sequence[Tensor]) -> None:
        self.gradient = function(inputs, flatgrad(loss, variables))
        self.adam = MpiAdam(variables)

    def fit(
        self, arrays: Sequence[np.ndarray], epochs: int, batch_size: int, stepsize: float, rng: np.random.Generator
    ) -> None:
        """Shuffled passes over the rows. The last partial minibatch is dropped, unless it is the only one."""
        rows = len(arrays[0])
        minibatches = max(1, min(mpi.world().allgather(rows)) // batch_size)  # ranks may hold unequal batches
        for _ in range(epochs):
            order = rng.permutation(rows)
            shuffled = [array[order] for array in arrays]
            for start in range(0, minibatches * batch_size, batch_size):
                self.adam.update(self.gradient(*[array[start : start + batch_size] for array in shuffled]), stepsize)

    def state(self) -> dict[str, Any]:
        return self.adam.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.adam.restore(state)
