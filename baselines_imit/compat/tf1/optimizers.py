"""The optimisers of `tf.contrib.opt` that research code uses."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import scipy.optimize

from baselines_imit.compat.stand_ins import not_supplied
from baselines_imit.runtime.tf import Session, Tensor, tf

__all__ = ["AdamWOptimizer", "NadamOptimizer", "ScipyOptimizerInterface"]


class _DenseAdam(tf.train.AdamOptimizer):
    """A variant gives `_update`. Sparse gradients are refused, or they would silently get Adam's own step."""

    def _update(self, gradient: Tensor, variable: Any) -> Any:
        raise NotImplementedError

    def _adam(self, gradient: Tensor, variable: Any, use_nesterov: bool = False) -> Any:
        slots = [variable, self.get_slot(variable, "m"), self.get_slot(variable, "v")]
        kernel = tf.raw_ops.ApplyAdam
        if hasattr(variable, "handle"):
            slots, kernel = [slot.handle for slot in slots], tf.raw_ops.ResourceApplyAdam
        values = [*self._get_beta_accumulators(), self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t]
        names = ["beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon"]
        settings = {name: tf.cast(value, gradient.dtype) for name, value in zip(names, values)}
        step = kernel(**dict(zip(("var", "m", "v"), slots)), **settings, grad=gradient, use_nesterov=use_nesterov)
        return tf.group(step)

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._update(grad, var)

    def _apply_sparse(self, *args: Any) -> Any:
        raise NotImplementedError(not_supplied(f"{type(self).__name__} on sparse gradients"))

    _resource_apply_dense, _resource_apply_sparse = _apply_dense, _apply_sparse


class NadamOptimizer(_DenseAdam):
    """Adam with Nesterov's momentum."""

    def _update(self, gradient: Tensor, variable: Any) -> Any:
        return self._adam(gradient, variable, use_nesterov=True)


class AdamWOptimizer(_DenseAdam):
    """Before Adam's step, each variable loses the fraction `weight_decay`, whatever the learning rate."""

    def __init__(self, weight_decay: Any, *args: Any, name: str = "AdamW", **kwargs: Any) -> None:
        super().__init__(*args, name=name, **kwargs)
        self._weight_decay = weight_decay

    def _update(self, gradient: Tensor, variable: Any) -> Any:
        with tf.control_dependencies([gradient]):
            decayed = tf.assign_sub(variable, self._weight_decay * variable)
        with tf.control_dependencies([decayed]):
            return self._adam(gradient, variable)


class ScipyOptimizerInterface:
    """Minimises a loss with `scipy.optimize.minimize`, which gets the other keywords. Constraints are not supplied."""

    def __init__(self, loss: Tensor, var_list: Sequence[Any] | None = None, **optimizer_kwargs: Any) -> None:
        for name in ("equalities", "inequalities", "var_to_bounds"):
            if optimizer_kwargs.pop(name, None):
                raise NotImplementedError(not_supplied(f"ScipyOptimizerInterface's {name}"))
        self._loss, self._how = loss, {"method": "L-BFGS-B", **optimizer_kwargs}
        self._variables = list(tf.trainable_variables() if var_list is None else var_list)
        self._gradients = tf.gradients(loss, self._variables, unconnected_gradients="zero")

    def minimize(
        self,
        session: Session = None,
        feed_dict: Any = None,
        fetches: Sequence[Tensor] | None = None,
        step_callback: Any = None,
        loss_callback: Any = None,
    ) -> None:
        session = session or tf.get_default_session()
        start = session.run(self._variables)
        ends = np.cumsum([np.size(value) for value in start])

        def load(flat: np.ndarray) -> None:
            for variable, value, part in zip(self._variables, start, np.split(flat, ends[:-1])):
                variable.load(part.reshape(np.shape(value)), session)

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            load(flat)
            loss, gradients, fetched = session.run([self._loss, self._gradients, fetches or []], feed_dict)
            if loss_callback is not None:
                loss_callback(*fetched)
            return float(loss), _flat(gradients)

        load(scipy.optimize.minimize(loss_and_gradient, _flat(start), jac=True, callback=step_callback, **self._how).x)


def _flat(arrays: Sequence[Any]) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrays]).astype(np.float64)
