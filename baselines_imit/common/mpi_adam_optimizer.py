"""TensorFlow's Adam with the gradients averaged over ranks. Importing this loads TensorFlow."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.common.mpi_util import world_of
from baselines_imit.common.tf_util import numel, var_shape
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["MpiAdamOptimizer", "check_synced"]


class MpiAdamOptimizer(tf.train.AdamOptimizer):
    """The average is weighted by `mpi_rank_weight`. With `grad_clip`, each rank's gradient is cut to norm 1 first."""

    def __init__(self, comm: Any, grad_clip: Any = None, mpi_rank_weight: float = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.comm, self.grad_clip, self.mpi_rank_weight = comm, grad_clip, mpi_rank_weight

    def compute_gradients(self, loss: Tensor, var_list: Sequence[Tensor] | None = None, **kwargs: Any) -> Any:
        """(gradient, variable) for the variables that `loss` depends on."""
        pairs = [pair for pair in super().compute_gradients(loss, var_list, **kwargs) if pair[0] is not None]
        variables, world = [variable for _, variable in pairs], world_of(self.comm)
        total_weight = float(world.sum([float(self.mpi_rank_weight)])[0])
        flat = tf.concat([tf.reshape(gradient, [-1]) for gradient, _ in pairs], 0) * self.mpi_rank_weight
        if self.grad_clip is not None:
            flat = tf.clip_by_norm(flat, 1.0)
        if world.size > 1:
            flat = tf.reshape(tf.py_func(world.sum, [flat], tf.float32), flat.shape)
        parts = tf.split(flat / total_weight, [numel(variable) for variable in variables])
        return [(tf.reshape(part, var_shape(variable)), variable) for part, variable in zip(parts, variables)]


def check_synced(localval: Any, comm: Any = None) -> None:
    world_of(comm).check_identical("values", np.asarray(localval))
