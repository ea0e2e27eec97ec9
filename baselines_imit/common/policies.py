"""The policy and value networks as a graph."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Container, Mapping

import numpy as np

from baselines_imit.common.distributions import PdType, make_pdtype
from baselines_imit.common.input import encode_observation, observation_placeholder
from baselines_imit.common.layers import fc
from baselines_imit.common.models import Mlp, Network, make_network
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function, intprod, load_state, save_state, var_shape
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.spaces import is_discrete
from baselines_imit.runtime.tf import Session, Tensor, free_name, tf
from baselines_imit.storage.files import PathLike


class PolicyWithValue:
    """From observations `X`: the action distribution `pd`, the output `pi` of its head, and the value `vf`.

    A recurrent policy has the placeholders `S` and `M` too, which `inputs` lists after `X`, and the next `state`.
    """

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
        recurrent: Mapping[str, Any] | None = None,
        estimate_q: bool = False,
    ) -> None:
        self.X, self.pdtype, self.rms, self.latent = X, pdtype, rms, latent
        self.S, self.M, self.state, self.initial_state = (
            recurrent and recurrent[name] for name in ("S", "M", "state", "initial_state")
        )
        self.inputs = [X] if recurrent is None else [X, self.S, self.M]
        self.sess = sess or tf.get_default_session()
        self.pd, self.pi = pdtype.pdfromlatent(latent, init_scale=0.01, init=init)
        if estimate_q:
            self.vf = self.q = fc(vf_latent, "q", pdtype.param_shape()[0], init=init)
        else:
            self.vf = fc(vf_latent, "vf", 1, init=init)[:, 0]
        self.action = self.pd.sample()
        self.neglogp = self.pd.neglogp(self.action)

        mode, state = self.pd.mode(), [] if recurrent is None else [self.state]
        self._step = {
            True: function(self.inputs, [self.action, self.vf, self.neglogp, *state]),
            False: function(self.inputs, [mode, self.vf, self.pd.neglogp(mode), *state]),
        }
        self._value = function(self.inputs, self.vf)
        self._head = function(self.inputs, [self.pi, *state])

    def step(
        self, observation: Any, stochastic: bool = True, S: Any = None, M: Any = None, **_: Any
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """(actions, values, state or None, neglogp), batched even for one observation."""
        actions, values, neglogp, *state = self._run(self._step[bool(stochastic)], observation, S, M)
        return actions, values, state[0] if state else None, neglogp

    def value(self, ob: Any, *_: Any, S: Any = None, M: Any = None, **__: Any) -> np.ndarray:
        return self._run(self._value, ob, S, M)

    def save(self, save_path: PathLike) -> None:
        """Writes all of the session's variables as a TensorFlow checkpoint."""
        save_state(save_path, self.sess)

    def load(self, load_path: PathLike) -> None:
        load_state(load_path, self.sess)

    def head(self, observation: Any, S: Any = None) -> Any:
        """The value of `pi`, or for a recurrent policy that and the next state: a `core.policy.Policy`'s network."""
        results = self._run(self._head, observation, S, None)
        return results[0] if self.S is None else results

    def feed(self, observation: Any, S: Any, M: Any) -> list[Any]:
        """The values for `inputs`. S and M default to zeros, for one step of each env."""
        if self.S is None:
            return [observation]
        rows = np.size(observation) // intprod(var_shape(self.X)[1:])
        return [
            observation,
            np.zeros((rows, var_shape(self.S)[1])) if S is None else S,
            np.zeros(rows) if M is None else M,
        ]

    def _run(self, call: Callable[..., Any], observation: Any, S: Any, M: Any) -> Any:
        values = self.feed(observation, S, M)
        if self.sess is None:
            return call(*values)
        with self.sess.as_default():
            return call(*values)


def build_policy(
    env: Env,
    policy_network: Any,
    value_network: Any = None,
    normalize_observations: bool = False,
    estimate_q: bool = False,
    *,
    shared_layers: int = 0,
    observation_dependent_var: bool = False,
    gaussian_fixed_var: bool = True,
    init_std: float = 1.0,
    rescale_actions: bool = False,
    copos: bool = False,
    **policy_kwargs: Any,
) -> Callable[..., PolicyWithValue]:
    """Returns a function that builds the policy in the current variable scope.

    `value_network` is None or 'shared' for one trunk, 'copy' for a second network like the first, or a network. A
    second network starts from the first `shared_layers` layers of an mlp policy.
    `normalize_observations` puts the running filter `rms` in front of both; whoever trains the policy updates it.
    `copos` gives the head in natural parameters. With `estimate_q`, `vf` and `q` hold a value for each action.
    """
    if estimate_q and not is_discrete(env.action_space):
        raise UserError(f"estimate_q needs Discrete actions, not {env.action_space}. Leave it out.")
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
        earlier = {variable.op.name for variable in tf.global_variables()}
        with tf.variable_scope("pi", reuse=tf.AUTO_REUSE):
            latent, recurrent = network.build(x)
            x = _first_layers(network, shared_layers)(x) if shared_layers else x
        vf_latent = latent
        if value_network not in (None, "shared"):
            with tf.variable_scope("vf", reuse=tf.AUTO_REUSE):
                vf_latent = (network if value_network == "copy" else make_network(value_network)).latent(x)
        _keep_names_for_heads(network, earlier)
        dependent = observation_dependent_var or not gaussian_fixed_var
        pdtype = make_pdtype(env.action_space, dependent, rescale_actions, init_std, copos)
        return PolicyWithValue(
            pdtype,
            X,
            latent,
            vf_latent,
            rms=rms,
            init=network.init,
            sess=sess,
            recurrent=recurrent,
            estimate_q=estimate_q,
        )

    return policy_fn


def _keep_names_for_heads(network: Network, earlier: Container[str]) -> None:
    """The heads share the networks' scopes. A layer that is called `b` would push their variable `b` to `b_1`.

    `earlier` has the names of the variables that were there before the networks, as when a policy is built again.
    """
    for variable in ("pi/w", "pi/b", "pi/logstd", "pi/prec", "pi/ktprec", "pi/theta", "vf/w", "vf/b"):
        name = f"{tf.get_variable_scope().name}/{variable}".lstrip("/")
        if name not in earlier and not free_name(name):
            raise UserError(
                f"The network {network} has a variable or an operation called '{variable[3:]}', as the output layer "
                "has. Give it another name, or put it in a variable scope of its own."
            )


def _first_layers(network: Network, count: int) -> Mlp:
    if not isinstance(network.function, Mlp) or count > len(network.function.sizes):
        raise UserError(f"shared_layers={count} needs an mlp with as many layers, not {network}. Leave it out.")
    return dataclasses.replace(network.function, sizes=network.function.sizes[:count])
