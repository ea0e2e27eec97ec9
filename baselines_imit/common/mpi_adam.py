"""Adam on a flat parameter vector, with the gradient averaged over ranks."""

from __future__ import annotations

import math
from typing import Any, Sequence

import numpy as np

from baselines_imit.common.tf_util import GetFlat, SetFromFlat, numel
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.tf import Tensor, tf


class MpiAdam:
    def __init__(
        self,
        var_list: Sequence[Tensor],
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        scale_grad_by_procs: bool = True,
        comm: Any = None,
    ) -> None:
        self.var_list = list(var_list)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.scale_grad_by_procs = scale_grad_by_procs
        self.world = mpi.world() if comm is None else mpi.World(comm)
        self.getflat = GetFlat(var_list)
        self.setfromflat = SetFromFlat(var_list)
        self._subtract = SetFromFlat(var_list, assign=tf.assign_sub)
        size = sum(numel(variable) for variable in var_list)
        self.m = np.zeros(size, np.float32)
        self.v = np.zeros(size, np.float32)
        self.t = 0

    def update(self, localg: np.ndarray, stepsize: float) -> None:
        """One step down the gradient, of which `localg` is this rank's part."""
        combine = self.world.mean if self.scale_grad_by_procs else self.world.sum
        self.apply(combine(np.asarray(localg, np.float32)), stepsize)

    def apply(self, gradient: np.ndarray, stepsize: float) -> None:
        """One step down a gradient that is the same on all ranks."""
        self.check_finite(gradient)
        self.t += 1
        self.m, self.v, change = self.advance(self.m, self.v, gradient, self.rate(stepsize, self.t), np.sqrt)
        self._subtract(change)

    def rate(self, stepsize: float, t: int) -> float:
        """Of step t, counted from 1, with the correction for moments that start at 0."""
        return float(stepsize) * math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)

    def advance(self, m: Any, v: Any, gradient: Any, rate: Any, sqrt: Any) -> tuple[Any, Any, Any]:
        """The new moments, and what to subtract from the parameters. For arrays or tensors."""
        m = self.beta1 * m + (1 - self.beta1) * gradient
        v = self.beta2 * v + (1 - self.beta2) * gradient**2
        return m, v, rate * m / (sqrt(v) + self.epsilon)

    def check_finite(self, gradient: np.ndarray) -> None:
        if not np.isfinite(gradient).all():
            raise TrainingError(
                f"The gradient for the network of {self.var_list[0].name} is not finite. "
                "Lower its learning rate, or normalise the rewards and observations."
            )

    def sync(self) -> None:
        """Gives every rank the parameters of rank 0."""
        self.setfromflat(self.world.from_root(self.getflat))

    def check_synced(self) -> None:
        self.world.check_identical("parameters", self.getflat())

    def state(self) -> dict[str, Any]:
        return {"m": self.m, "v": self.v, "t": self.t}

    def restore(self, state: dict[str, Any]) -> None:
        self.m, self.v, self.t = state["m"], state["v"], state["t"]
