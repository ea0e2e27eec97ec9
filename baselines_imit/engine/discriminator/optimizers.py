"""The discriminator's optimiser: MpiAdam, or one of TensorFlow's with the same methods."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.tf_util import GetFlat, SetFromFlat, function, numel, var_shape
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["NAMES", "check", "make_optimizer"]

NAMES = {
    "adam": None,
    "rmsprop": "RMSPropOptimizer",
    "sgd": "GradientDescentOptimizer",
    "momentum": "MomentumOptimizer",
}


class TensorFlowOptimizer(MpiAdam):
    """Averages gradients over ranks as MpiAdam does, and leaves the step to a class of `tf.train`."""

    def __init__(self, var_list: Sequence[Tensor], optimizer_class: Any, **kwargs: Any) -> None:
        super().__init__(var_list)
        gradient, stepsize = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [])
        optimizer = optimizer_class(learning_rate=stepsize, **kwargs)
        parts = tf.split(gradient, [numel(it) for it in var_list])
        step = optimizer.apply_gradients([(tf.reshape(part, var_shape(it)), it) for part, it in zip(parts, var_list)])
        slots = [*optimizer.variables(), tf.Variable(0.0, trainable=False)]  # plain descent has none of its own
        tf.get_default_session().run([it.initializer for it in slots])
        self._step = function([gradient, stepsize], [], updates=[step])
        self._get_slots, self._set_slots = GetFlat(slots), SetFromFlat(slots)

    def apply(self, gradient: np.ndarray, stepsize: float) -> None:
        self.check_finite(gradient)
        self._step(gradient, stepsize)

    def state(self) -> dict[str, Any]:
        return {"slots": self._get_slots()}

    def restore(self, state: dict[str, Any]) -> None:
        self._set_slots(state["slots"])


def check(choice: Any) -> None:
    if not callable(choice) and not (isinstance(choice, str) and choice in NAMES):
        raise UserError(f"d_optimizer must be one of {', '.join(NAMES)}, or a class of tf.train, not {choice!r}.")


def make_optimizer(weights: Sequence[Tensor], choice: Any, kwargs: Mapping[str, Any] | None) -> MpiAdam:
    check(choice)
    keywords = {**({"momentum": 0.9} if choice == "momentum" else {}), **(kwargs or {})}
    try:
        if choice == "adam":
            return MpiAdam(weights, **keywords)
        optimizer_class = choice if callable(choice) else getattr(tf.train, str(NAMES[choice]))
        return TensorFlowOptimizer(weights, optimizer_class, **keywords)
    except TypeError as error:
        raise UserError(f"The optimiser {choice} does not take the keywords {kwargs} ({error}). Check them.") from None
