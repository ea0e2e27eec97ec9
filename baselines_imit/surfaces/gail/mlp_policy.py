"""The policy that baselines' GAIL scripts build themselves, with its variables' names."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common import tf_util
from baselines_imit.common.distributions import make_pdtype
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.runtime.gym import Space, spaces
from baselines_imit.runtime.tf import Tensor, tf

from ..acktr.utils import dense

__all__ = ["MlpPolicy"]


class MlpPolicy:
    """Normalised observations, and then one tanh network for the value `vpred` and one for the distribution `pd`."""

    recurrent = False
    logstd_name = "logstd"

    def __init__(self, name: str, reuse: bool = False, *args: Any, **kwargs: Any) -> None:
        with tf.variable_scope(name, reuse=reuse) as scope:
            self.scope = scope.name
            self._init(*args, **kwargs)

    def _init(
        self, ob_space: Space, ac_space: Space, hid_size: int, num_hid_layers: int, gaussian_fixed_var: bool = True
    ) -> None:
        self.pdtype = make_pdtype(ac_space)
        ob = tf_util.get_placeholder("ob", tf.float32, [None, *ob_space.shape])
        stochastic = tf_util.get_placeholder("stochastic", tf.bool, ())
        with tf.variable_scope("obfilter"):
            self.ob_rms = RunningMeanStd(shape=ob_space.shape)
        normalised = self.ob_rms.standardize(ob)

        def network(part: str, size: int, last_scale: float) -> Tensor:
            x = normalised
            for number in range(1, num_hid_layers + 1):
                x = tf.tanh(self.layer(x, hid_size, part, f"fc{number}", 1.0))
            return self.layer(x, size, part, "final", last_scale)

        self.vpred = network("vf", 1, 1.0)[:, 0]
        if gaussian_fixed_var and isinstance(ac_space, spaces.Box):
            mean = network("pol", ac_space.shape[0], 0.01)
            logstd = tf.get_variable(self.logstd_name, [1, ac_space.shape[0]], initializer=tf.zeros_initializer())
            self.pd = self.pdtype.pdfromflat(tf.concat([mean, tf.zeros_like(mean) + logstd], 1))
        else:
            self.pd = self.pdtype.pdfromflat(network("pol", self.pdtype.param_shape()[0], 0.01))
        self.state_in: list[Tensor] = []
        self.state_out: list[Tensor] = []
        self.ac = tf_util.switch(stochastic, self.pd.sample(), self.pd.mode())
        self._act = tf_util.function([stochastic, ob], [self.ac, self.vpred])

    def layer(self, x: Tensor, size: int, part: str, name: str, gain: float) -> Tensor:
        return dense(x, size, part + name, tf_util.normc_initializer(gain))

    def act(self, stochastic: bool, ob: np.ndarray) -> tuple[np.ndarray, float]:
        """The action and the value for one observation."""
        actions, values = self._act(stochastic, ob[None])
        return actions[0], values[0]

    def get_variables(self) -> list[Tensor]:
        return tf.global_variables(f"{self.scope}/")

    def get_trainable_variables(self) -> list[Tensor]:
        return tf.trainable_variables(f"{self.scope}/")

    def get_initial_state(self) -> list[Any]:
        return []
