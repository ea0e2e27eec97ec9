"""The policy and value networks as a graph."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.a2c.utils import fc
from baselines_imit.common.distributions import PdType, make_pdtype
from baselines_imit.common.input import encode_observation, observation_placeholder
from baselines_imit.common.models import make_network
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.core.gym import Env
from baselines_imit.core.tf import Session, Tensor, tf


class PolicyWithValue:
    """From observations `X`: the action distribution `pd`, the output `pi` of its head, and the value `vf`."""

    initial_state = None

    def __init__(
        self,
        pdtype: PdType,
        X: Tensor,
        latent: Tensor,
        vf_latent: Tensor,
        *,
        rms: RunningMeanStd | None = None,
        init: str = "orthogonal",
        sess: Session = None,
    ) -> None:
        self.X, self.pdtype, self.rms = X, pdtype, rms
        self.sess = sess or tf.get_default_session()
        self.pd, self.pi = pdtype.pdfromlatent(latent, init_scale=0.01, init=init)
        self.vf = fc(vf_latent, "vf", 1, init=init)[:, 0]
        self.action = self.pd.sample()
        self.neglogp = self.pd.neglogp(self.action)

        mode = self.pd.mode()
        self._step = {
            True: function([X], [self.action, self.vf, self.neglogp]),
            False: function([X], [mode, self.vf, self.pd.neglogp(mode)]),
        }
        self._value = function([X], self.vf)

    def step(
        self, observation: Any, stochastic: bool = True, **_: Any
    ) -> tuple[np.ndarray, np.ndarray, None, np.ndarray]:
        """(actions, values, state, neglogp), batched even for one observation."""
        actions, values, neglogp = self._run(self._step[bool(stochastic)], observation)
        return actions, values, None, neglogp

    def value(self, ob: Any, *_: Any, **__: Any) -> np.ndarray:
        return self._run(self._value, ob)

    def _run(self, call: Callable[..., Any], observation: Any) -> Any:
        if self.sess is None:
            return call(observation)
        with self.sess.as_default():
            return call(observation)


def build_policy(
    env: Env,
    policy_network: Any,
    value_network: Any = None,
    normalize_observations: bool = False,
    *,
    observation_dependent_var: bool = False,
    rescale_actions: bool = False,
    **policy_kwargs: Any,
) -> Callable[..., PolicyWithValue]:
    """Returns a function that builds the policy in the current variable scope.

    `value_network` is None or 'shared' for one trunk, 'copy' for a second network like the first, or a network.
    `normalize_observations` puts the running filter `rms` in front of both; whoever trains the policy updates it.
    """
    network = make_network(policy_network, **policy_kwargs)

    def policy_fn(
        nbatch: int | None = None, nsteps: int | None = None, sess: Session = None, observ_placeholder: Tensor = None
    ) -> PolicyWithValue:
        X = observation_placeholder(env.observation_space, nbatch) if observ_placeholder is None else observ_placeholder
        x = encode_observation(env.observation_space, X)
        rms = None
        if normalize_observations:
            rms = RunningMeanStd(shape=x.shape.as_list()[1:])
            x = rms.standardize(x)
        with tf.variable_scope("pi", reuse=tf.AUTO_REUSE):
            latent = vf_latent = network.latent(x)
        if value_network not in (None, "shared"):
            with tf.variable_scope("vf", reuse=tf.AUTO_REUSE):
                vf_latent = (network if value_network == "copy" else make_network(value_network)).latent(x)
        pdtype = make_pdtype(env.action_space, observation_dependent_var, rescale_actions)
        return PolicyWithValue(pdtype, X, latent, vf_latent, rms=rms, init=network.init, sess=sess)

    return policy_fn
