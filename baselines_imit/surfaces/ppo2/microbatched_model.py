"""A `Model` for minibatches that do not fit in memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.runtime.errors import UserError

from .model import Model

__all__ = ["MicrobatchedModel"]


class MicrobatchedModel(Model):
    """Steps along the mean of the microbatches' gradients, each of which is clipped by itself, as in baselines."""

    def __init__(self, *, nbatch_train: int, microbatch_size: int, **kwargs: Any) -> None:
        if nbatch_train % microbatch_size:
            raise UserError(f"microbatch_size ({microbatch_size}) must divide the minibatch of {nbatch_train}.")
        self.microbatch_size, self.nmicrobatches = microbatch_size, nbatch_train // microbatch_size
        super().__init__(nbatch_train=nbatch_train, microbatch_size=microbatch_size, **kwargs)

    def train(
        self,
        lr: float,
        cliprange: float,
        obs: np.ndarray,
        returns: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        neglogpacs: np.ndarray,
        states: Any = None,
    ) -> list[float]:
        if states is not None:
            raise UserError("A recurrent policy cannot be trained in microbatches. Use Model.")
        samples, results = self._samples(obs, returns, actions, values, neglogpacs), []
        for start in range(0, len(obs), self.microbatch_size):
            feed = {placeholder: rows[start : start + self.microbatch_size] for placeholder, rows in samples.items()}
            results.append(self.sess.run([*self.grads, *self.stats_list], {**feed, self.CLIPRANGE: cliprange}))
        means = [np.mean(column, 0) for column in zip(*results)]
        self.sess.run(self._train_op, {**dict(zip(self.grads, means)), self.LR: lr})
        return means[len(self.grads) :]
