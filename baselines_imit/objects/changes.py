"""What it takes for a new value of a setting to reach a learner that is already built."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from baselines_imit.engine.settings import LIMITS
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables

__all__ = ["IN_THE_LOSS", "READ_AT_EACH_UPDATE", "READ_AT_THE_START", "LossSettings"]

# Any other setting needs the learner to be built again, which can happen only between calls of `learn`.
READ_AT_EACH_UPDATE = {
    *("gamma", "lam", "bootstrap_timeouts", "log_interval"),
    *("lr", "cliprange", "cliprange_vf", "noptepochs", "nminibatches", "target_kl"),
    *("max_kl", "vf_stepsize", "vf_iters", "vf_batch_size", "pool_advantages", "sil_lr", "beta"),
}
IN_THE_LOSS = {"ent_coef", "vf_coef", "max_grad_norm", "cg_iters", "cg_damping"}
READ_AT_THE_START = {"init_std", "normalize_observations", "init_path", "load_path", "transfer_weights", *LIMITS}


class LossSettings:
    """Keeps a learner's loss in step with its settings.

    A loss is built with its coefficients as constants. At the first change it is built again with variables in their
    place, so that a callback may then anneal them at every step.
    """

    def __init__(self, learner: Any) -> None:
        self._learner = learner
        self._coefficients: dict[str, ScopeVariables] = {}

    def apply(self, name: str) -> None:
        """After the setting `name`, one of IN_THE_LOSS, has changed."""
        learner, value = self._learner, getattr(self._learner.settings, name)
        if name in self._coefficients:
            self._coefficients[name].write({name: np.array(value, np.float32)})
            return
        if name.endswith("_coef"):
            with learner.agent.building("coefficient") as scope:
                tf.get_variable(name, initializer=np.float32(value), trainable=False)
                self._coefficients[name] = ScopeVariables(learner.agent.session, scope)
        settings, learner.settings = learner.settings, copy.copy(learner.settings)
        try:
            for variables in self._coefficients.values():
                vars(learner.settings).update(variables.by_name)
            learner.build_loss()
        finally:
            learner.settings = settings
