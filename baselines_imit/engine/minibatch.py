"""Minibatch descent with Adam, in step on all ranks."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import flatgrad, function, numel, var_shape
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.graphs import Subgraph, compiled
from baselines_imit.runtime.tf import Tensor, tf

WORTH_COMPILING = 10_000  # steps in a run: compiling takes about a second, and saves some 150 us of each


def shuffled_rows(
    rows: int, epochs: int, batch_size: int, rng: np.random.Generator, equal_on_all_ranks: bool = False
) -> Iterator[np.ndarray]:
    """[minibatches, batch_size] for each pass. The last partial minibatch is dropped, unless it is the only one."""
    world = mpi.world()
    fewest = rows if equal_on_all_ranks else world.sum(rows * (np.arange(world.size) == world.rank)).min()
    count = max(1, int(fewest) // batch_size)
    for _ in range(epochs):
        yield rng.permutation(rows)[: count * batch_size].reshape(count, -1)


def minibatches(
    arrays: Sequence[np.ndarray], epochs: int, batch_size: int, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    for order in shuffled_rows(len(arrays[0]), epochs, batch_size, rng):
        yield from map(list, zip(*[array[order] for array in arrays]))


def _padded(array: Any) -> np.ndarray:
    """With zeros up to a power of two rows, since XLA compiles anew for each shape."""
    array = np.asarray(array)
    padded = np.zeros((1 << (len(array) - 1).bit_length(), *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


class MinibatchDriver:
    """Minimises `loss`, a function of the placeholders `inputs`, with `adam`. `name` says whose loss it is.

    A step averages the gradient and the scalars `columns` over ranks, with this rank weighted by `rank_weight`, and
    then clips the gradient's norm. One process can run all steps of a `fit` as one loop, compiled by XLA.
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
        self._inputs, self._outputs, self._session = inputs, [loss, vector], tf.get_default_session()
        self._loop: Callable[..., Any] | None = None
        self._may_compile = mpi.world().size == 1

    def step(self, values: Sequence[Any], stepsize: float) -> np.ndarray:
        """Returns the columns, from before the step."""
        loss, vector = self.evaluate(*values)
        self._check(loss)
        vector = mpi.world().mean(vector if self._weight == 1 else vector * self._weight)
        gradient, columns = vector[: len(self.adam.m)], vector[len(self.adam.m) :]
        if self.max_grad_norm:
            norm = math.sqrt(gradient.astype(np.float64) @ gradient)
            gradient = gradient * (self.max_grad_norm / max(norm, self.max_grad_norm))
        self.adam.apply(gradient, stepsize)
        return columns

    def _check(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise TrainingError(
                f"The loss of {self.name} is {loss}. Lower its learning rate, or normalise the rewards."
            )

    def fit(
        self,
        arrays: Sequence[np.ndarray],
        epochs: int,
        batch_size: int,
        stepsize: float,
        rng: np.random.Generator,
        constants: Sequence[float] = (),
        planned_fits: int | None = None,
        equal_on_all_ranks: bool = False,
    ) -> np.ndarray:
        """Shuffled passes over `arrays`; `constants` are the remaining inputs. Returns the means of the columns.

        `planned_fits` is how many fits with minibatches of this size the run will have, if that is known.
        `equal_on_all_ranks` promises that every rank has as many rows, which saves a collective.
        """
        passes = list(shuffled_rows(len(arrays[0]), epochs, batch_size, rng, equal_on_all_ranks))
        if not passes:
            return np.zeros(0)
        order = np.concatenate(passes)
        if self._may_compile and len(order) * (planned_fits or 0) >= WORTH_COMPILING and self._compile(len(arrays)):
            try:
                return self._run_loop(order, stepsize, [*map(_padded, arrays), *constants])
            except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):  # an operation that XLA lacks
                self._may_compile = False
        return np.mean([self.step([*(it[rows] for it in arrays), *constants], stepsize) for rows in order], 0)

    def _run_loop(self, order: np.ndarray, stepsize: float, values: Sequence[Any]) -> np.ndarray:
        adam, steps = self.adam, len(order)
        rates = [adam.rate(stepsize, adam.t + step) for step in range(1, steps + 1)]
        assert self._loop is not None
        weights, m, v, sums = self._loop(steps, _padded(order), _padded(rates), adam.m, adam.v, *values)
        self._check(sums[0])
        adam.check_finite(weights)
        adam.setfromflat(weights)
        adam.m, adam.v, adam.t = m, v, adam.t + steps
        return sums[1:] / steps

    def _compile(self, arrays: int) -> bool:
        """Builds the loop, unless the loss cannot be part of one. Its steps are those of `step`, to rounding."""
        if self._loop is not None:
            return True
        with self._session.graph.as_default(), self._session.as_default(), tf.device(self._outputs[0].device):
            subgraph, adam = Subgraph(self._inputs, self._outputs), self.adam
            # XLA's convolutions on a CPU are no faster, and its loop would hold all images.
            self._may_compile = subgraph.is_pure and all(len(it.shape) < 3 for it in self._inputs)
            if not self._may_compile:
                return False
            size, sizes = len(adam.m), [numel(it) for it in adam.var_list]
            width = var_shape(self._outputs[1])[0] - size

            def loop(
                steps: Tensor, order: Tensor, rates: Tensor, m: Tensor, v: Tensor, weights: Tensor, *others: Tensor
            ) -> list[Tensor]:
                inputs, fixed = others[: len(self._inputs)], others[len(self._inputs) :]

                def body(step: Tensor, weights: Tensor, m: Tensor, v: Tensor, sums: Tensor) -> list[Tensor]:
                    rows, parts = tf.gather(order, step), zip(adam.var_list, tf.split(weights, sizes))
                    trained = {it.op.name: tf.reshape(part, var_shape(it)) for it, part in parts}
                    variables = [trained.get(it.op.name, value) for it, value in zip(subgraph.variables, fixed)]
                    loss, vector = subgraph(
                        [*[tf.gather(it, rows) for it in inputs[:arrays]], *inputs[arrays:]], variables
                    )
                    gradient, columns = tf.split(tf.reshape(vector, [size + width]), [size, width])
                    if self.max_grad_norm:
                        gradient = tf.clip_by_norm(gradient, self.max_grad_norm)
                    m, v, change = adam.advance(m, v, gradient, tf.gather(rates, step), tf.sqrt)
                    return [step + 1, weights - change, m, v, sums + tf.concat([tf.reshape(loss, [1]), columns], 0)]

                start = [tf.constant(0), weights, m, v, tf.zeros([1 + width])]
                return tf.while_loop(lambda step, *_: step < steps, body, start, back_prop=False)[1:]

            fed = [
                tf.placeholder(tf.int32, []),
                tf.placeholder(tf.int32, [None, None]),
                *[tf.placeholder(tf.float32, [it]) for it in (None, size, size)],
            ]
            values = [adam.getflat.op, *self._inputs, *map(tf.identity, subgraph.variables)]
            self._loop = function([*fed, *self._inputs], list(compiled(loop, [*fed, *values])))
        return True
