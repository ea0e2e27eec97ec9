"""Runs of gradient steps on several losses at once, with target networks that follow the trained ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import GetFlat, flatgrad, function, numel, var_shape
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.graphs import Subgraph, compiled
from baselines_imit.runtime.settings import Schedule, value_at
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["GradientSteps", "Objective", "Result", "polyak"]


def polyak(target: Any, weights: Any, tau: Any) -> Any:
    return (1 - tau) * target + tau * weights


@dataclass
class Objective:
    """A loss, and the variables that Adam moves to lower it. It is logged under `name`, and the `metrics` beside it."""

    name: str
    loss: Tensor
    variables: Sequence[Tensor]
    stepsize: Schedule
    every: int = 1  # it is part of one gradient step in this many
    target: Sequence[Tensor] = ()  # a copy of the variables, which moves a fraction `tau` of the way to them
    tau: float = 0.0
    target_every: int = 1  # after one gradient step in this many
    clip_norm: float | None = None  # of each variable's gradient, on each rank
    metrics: Mapping[str, Tensor] = field(default_factory=dict)  # their means are logged

    def __post_init__(self) -> None:
        self.adam = MpiAdam(self.variables)
        self.names = [self.name, *self.metrics]
        self.gradient = flatgrad(self.loss, self.variables, self.clip_norm)
        self.columns = tf.stack([tf.reduce_mean(values) for values in (self.loss, *self.metrics.values())])
        moves = [tf.assign(copy, polyak(copy, it, self.tau)) for copy, it in zip(self.target, self.variables)]
        self.move_target = function([], [], updates=moves)


class Result(NamedTuple):
    metrics: dict[str, float]  # means over the steps and the ranks; an objective that had no step is left out
    errors: np.ndarray  # [steps * minibatch size], of this rank's rows; empty if there are none


class _Carried(NamedTuple):
    """What the compiled loop carries for one objective, as flat vectors."""

    weights: Tensor
    m: Tensor
    v: Tensor
    target: Tensor
    sums: Tensor  # of its columns


class GradientSteps:
    """A step takes the gradients of all objectives at the same weights, applies them, and then moves the targets.

    `inputs` are the placeholders of a minibatch, and `errors` [minibatch size] is a tensor to return for each row.
    Ranks average their gradients at every step. One process can run all steps as one loop, compiled by XLA.
    """

    def __init__(self, inputs: Sequence[Tensor], objectives: Sequence[Objective], errors: Tensor = None) -> None:
        self.inputs, self.objectives = inputs, objectives
        self.count = 0  # of the steps so far
        self._errors = tf.zeros([0]) if errors is None else errors
        self._session = tf.get_default_session()
        self._evaluators: dict[tuple[int, ...], Callable[..., Any]] = {}
        self._loop: Callable[..., Any] | None = None
        # XLA's convolutions on a CPU are no faster.
        self._may_compile = mpi.world().size == 1 and all(len(it.shape) < 4 for it in inputs)

    @property
    def is_compiled(self) -> bool:
        return self._loop is not None and self._may_compile

    def run(self, arrays: Sequence[np.ndarray], fraction_left: float, compile: bool = False) -> Result:
        """One step for each minibatch of `arrays`, which are [steps, minibatch size, ...]."""
        numbers = self.count + 1 + np.arange(len(arrays[0]))
        is_due = np.array([numbers % it.every == 0 for it in self.objectives]).T  # [steps, objectives]
        target_is_due = np.array([numbers % it.target_every == 0 for it in self.objectives]).T
        stepsizes = [value_at(it.stepsize, fraction_left) for it in self.objectives]

        outcome = None
        if compile and self._may_compile and self._compile():
            try:
                outcome = self._run_loop(arrays, stepsizes, is_due, target_is_due)
            except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):  # an operation that XLA lacks
                self._may_compile = False
        sums, errors = outcome or self._run_one_by_one(arrays, stepsizes, is_due, target_is_due)
        self.count += len(numbers)

        metrics: dict[str, float] = {}
        for objective, totals, steps in zip(self.objectives, sums, is_due.sum(0)):
            if steps:
                metrics.update(zip(objective.names, (totals / steps).tolist()))
        return Result(metrics, np.ravel(errors))

    def _check(self, objective: Objective, loss: float) -> None:
        if not np.isfinite(loss):
            raise TrainingError(f"{objective.name} is {loss}. Lower its learning rate, or normalise the rewards.")

    def _run_one_by_one(
        self, arrays: Sequence[np.ndarray], stepsizes: Sequence[float], is_due: np.ndarray, target_is_due: np.ndarray
    ) -> tuple[list[np.ndarray], Any]:
        sums, errors = [np.zeros(len(it.names)) for it in self.objectives], []
        for step, minibatch in enumerate(zip(*arrays)):
            due = tuple(np.flatnonzero(is_due[step]).tolist())
            vector, row_errors = self._evaluator(due)(*minibatch)
            vector = mpi.world().mean(vector)
            errors.append(row_errors)
            for index in due:
                objective = self.objectives[index]
                size, width = len(objective.adam.m), len(objective.names)
                gradient, columns, vector = vector[:size], vector[size : size + width], vector[size + width :]
                self._check(objective, columns[0])
                objective.adam.apply(gradient, stepsizes[index])
                sums[index] += columns
            for objective, moves in zip(self.objectives, target_is_due[step]):
                if moves and objective.target:
                    objective.move_target()
        return sums, errors

    def _evaluator(self, due: tuple[int, ...]) -> Callable[..., Any]:
        """Gives the gradients and columns of these objectives as one vector, for one message, and the errors."""
        if due not in self._evaluators:
            with self._session.graph.as_default(), self._session.as_default():
                parts = [part for i in due for part in (self.objectives[i].gradient, self.objectives[i].columns)]
                self._evaluators[due] = function(self.inputs, [tf.concat([tf.zeros([0]), *parts], 0), self._errors])
        return self._evaluators[due]

    def _run_loop(
        self, arrays: Sequence[np.ndarray], stepsizes: Sequence[float], is_due: np.ndarray, target_is_due: np.ndarray
    ) -> tuple[list[np.ndarray], Any]:
        adams = [it.adam for it in self.objectives]
        counts = (np.array([adam.t for adam in adams]) + is_due.cumsum(0)).tolist()  # Adam's t at each step
        rates = [[adam.rate(size, max(1, t)) for adam, size, t in zip(adams, stepsizes, row)] for row in counts]
        taus = target_is_due * [it.tau for it in self.objectives]
        assert self._loop is not None
        errors, *results = self._loop(is_due, rates, taus, *[it.m for it in adams], *[it.v for it in adams], *arrays)
        for objective, m, v, sums, t in zip(self.objectives, results[::3], results[1::3], results[2::3], counts[-1]):
            self._check(objective, sums[0])
            objective.adam.check_finite(m)
            objective.adam.restore({"m": m, "v": v, "t": t})
        return results[2::3], errors

    def _compile(self) -> bool:
        """Builds the loop, unless a loss cannot be part of one. Its steps are those of the other way, to rounding."""
        if self._loop is not None:
            return True
        with self._session.graph.as_default(), self._session.as_default(), tf.device(self._errors.device):
            graphs = [Subgraph(self.inputs, [it.gradient, it.columns]) for it in self.objectives]
            graphs.append(Subgraph(self.inputs, [self._errors]))
            self._may_compile = all(graph.is_pure for graph in graphs)
            if self._may_compile:
                self._loop = _build_loop(self.inputs, self.objectives, graphs, var_shape(self._errors))
        return self._may_compile

    def state(self) -> dict[str, Any]:
        return {"count": self.count, "adams": [it.adam.state() for it in self.objectives]}

    def restore(self, state: dict[str, Any]) -> None:
        self.count = state["count"]
        for objective, saved in zip(self.objectives, state["adams"]):
            objective.adam.restore(saved)


def _unflattened(vector: Tensor, variables: Sequence[Tensor]) -> list[Tensor]:
    parts = tf.split(vector, [numel(it) for it in variables]) if variables else []
    return [tf.reshape(part, var_shape(it)) for part, it in zip(parts, variables)]


def _build_loop(
    inputs: Sequence[Tensor], objectives: Sequence[Objective], graphs: Sequence[Subgraph], error_shape: Sequence[int]
) -> Callable[..., Any]:
    """A function that runs the steps and assigns the variables. `graphs` are the objectives', then the errors'.

    It takes is_due, Adam's rates and the taus, each [steps, objectives], then every m, every v, and the minibatches.
    It returns the errors, and then m, v and the summed columns of each objective.
    """
    count = len(objectives)
    moving = {it.op.name for objective in objectives for it in (*objective.variables, *objective.target)}
    fixed = {it.op.name: it for graph in graphs for it in graph.variables if it.op.name not in moving}

    def loop(is_due: Tensor, rates: Tensor, taus: Tensor, *others: Tensor) -> list[Tensor]:
        given = iter(others)
        ms, vs, minibatches, weights, targets, constants = (
            [next(given) for _ in range(size)] for size in (count, count, len(inputs), count, count, len(fixed))
        )

        def body(step: Tensor, errors: Tensor, carried: list[_Carried]) -> list[Any]:
            minibatch = [tf.gather(it, step) for it in minibatches]
            values = dict(zip(fixed, constants))
            for objective, own in zip(objectives, carried):
                for variables, vector in ((objective.variables, own.weights), (objective.target, own.target)):
                    values.update(zip([it.op.name for it in variables], _unflattened(vector, variables)))

            def evaluate(graph: Subgraph) -> list[Tensor]:
                return graph(minibatch, [values[it.op.name] for it in graph.variables])

            def advanced(index: int) -> _Carried:
                objective, own = objectives[index], carried[index]
                due, rate, tau = (tf.gather(tf.gather(it, step), index) for it in (is_due, rates, taus))

                def descended() -> _Carried:
                    gradient, columns = evaluate(graphs[index])
                    gradient, columns = tf.reshape(gradient, own.m.shape), tf.reshape(columns, own.sums.shape)
                    m, v, change = objective.adam.advance(own.m, own.v, gradient, rate, tf.sqrt)
                    return _Carried(own.weights - change, m, v, own.target, own.sums + columns)

                new = descended() if objective.every == 1 else tf.cond(due, descended, lambda: own)
                return new._replace(target=polyak(new.target, new.weights, tau)) if objective.target else new

            (latest,) = evaluate(graphs[-1])
            is_this_step = tf.one_hot(step, tf.shape(rates)[0])[:, None]
            errors += is_this_step * tf.reshape(latest, [1, *error_shape])
            return [step + 1, errors, [advanced(index) for index in range(count)]]

        sums = [tf.zeros([len(it.names)]) for it in objectives]
        no_errors = tf.zeros([tf.shape(rates)[0], *error_shape])
        start = [tf.constant(0), no_errors, [_Carried(*it) for it in zip(weights, ms, vs, targets, sums)]]
        _, errors, carried = tf.while_loop(lambda step, *_: step < tf.shape(rates)[0], body, start, back_prop=False)
        return [errors, *[vector for own in carried for vector in own]]

    fed = [tf.placeholder(dtype, [None, count]) for dtype in (tf.bool, tf.float32, tf.float32)]
    fed += [tf.placeholder(tf.float32, it.adam.m.shape) for it in [*objectives, *objectives]]
    fed += [tf.placeholder(it.dtype, [None, *var_shape(it)]) for it in inputs]
    read = [it.adam.getflat.op for it in objectives]
    read += [GetFlat(it.target).op if it.target else tf.zeros([1]) for it in objectives]
    errors, *vectors = compiled(loop, [*fed, *read, *map(tf.identity, fixed.values())])

    outputs, width = [errors], len(_Carried._fields)
    assignments: list[Tensor] = []
    for index, objective in enumerate(objectives):
        own = _Carried(*vectors[index * width : (index + 1) * width])
        outputs += [own.m, own.v, own.sums]
        assignments += map(tf.assign, objective.variables, _unflattened(own.weights, objective.variables))
        assignments += map(tf.assign, objective.target, _unflattened(own.target, objective.target))
    return function(fed, outputs, updates=assignments)
