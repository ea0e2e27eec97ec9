"""baselines' own ACKTR (Wu et al. 2017, arXiv:1708.05144), for scripts. `exec` leads `acktr.learn` here.

The loss is A2C's. K-FAC takes its curvature from the log-likelihood of the batch's actions, and of noisy values under
a Gaussian around V. It needs the graphs of `exec` or TensorFlow 1.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.common.a2c_util import Scheduler
from baselines_imit.common.policies import build_policy
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import tf

from ..a2c.own_model import Policies, run_updates
from ..a2c.runner import Runner
from .kfac import KfacOptimizer

__all__ = ["Model", "learn"]


class Model(Policies):
    """It builds in the default session, in the scope `acktr_model`. `nprocs` is not used, as in baselines.

    With `is_async`, the threads of `q_runner` must run while it trains.
    """

    def __init__(
        self,
        policy: Any,
        ob_space: Space,
        ac_space: Space,
        nenvs: int,
        total_timesteps: int,
        nprocs: int = 32,
        nsteps: int = 20,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        vf_fisher_coef: float = 1.0,
        lr: float = 0.25,
        max_grad_norm: float = 0.5,
        kfac_clip: float = 0.001,
        lrschedule: str = "linear",
        is_async: bool = True,
    ) -> None:
        super().__init__("acktr_model", policy, ob_space, ac_space, nenvs, nsteps)
        advantages, returns = (tf.placeholder(tf.float32, [nenvs * nsteps]) for _ in range(2))
        stepsize = tf.placeholder(tf.float32, ())

        neglogp, entropy = self.pd.neglogp(self.actions), tf.reduce_mean(self.pd.entropy())
        policy_loss = tf.reduce_mean(advantages * neglogp) - ent_coef * entropy
        value_loss = self.value_loss_scale * tf.reduce_mean(tf.square(self.values - returns))
        gradients = tf.gradients(policy_loss + vf_coef * value_loss, self.params)

        noisy_values = tf.stop_gradient(self.values + tf.random_normal(tf.shape(self.values)))
        self.pg_fisher = -tf.reduce_mean(neglogp)
        self.vf_fisher = -vf_fisher_coef * tf.reduce_mean(tf.square(self.values - noisy_values))
        self.joint_fisher = self.pg_fisher + self.vf_fisher
        self.optim = KfacOptimizer(
            learning_rate=stepsize,
            clip_kl=kfac_clip,
            kfac_update=1,
            stats_decay=0.99,
            cold_iter=10,
            blockdiag_bias=True,
            max_grad_norm=max_grad_norm,
            is_async=is_async,
            verbose=0,
        )
        self.optim.compute_and_apply_stats(self.joint_fisher, var_list=self.params)
        update, self.q_runner = self.optim.apply_gradients(list(zip(gradients, self.params)))
        fed = [*self.inputs, self.actions, advantages, returns, stepsize]
        self._step = tf_util.function(fed, [policy_loss, value_loss, entropy], updates=[update])
        self.lr = Scheduler(lr, total_timesteps, lrschedule)
        tf_util.initialize()

    def train(self, obs: Any, states: Any, rewards: Any, masks: Any, actions: Any, values: Any) -> list[float]:
        """One step, in which `rewards` are the returns. Gives the policy loss, the value loss and the entropy."""
        self.lr.n += len(obs) - 1  # the rate is that of the batch's last step
        return self._step(*self.feed(obs, states, masks), actions, rewards - values, rewards, self.lr.value())


@contextlib.contextmanager
def _decomposing(model: Model) -> Iterator[None]:
    """Runs the thread that decomposes K-FAC's factors, if there is one."""
    coordinator, runner = tf.train.Coordinator(), model.q_runner
    threads = [] if runner is None else runner.create_threads(model.sess, coordinator, daemon=True, start=True)
    try:
        yield
    finally:
        coordinator.request_stop()
        coordinator.join(threads)


def learn(
    network: Any = None,
    env: Env = None,
    seed: int | None = None,
    total_timesteps: int = int(40e6),
    gamma: float = 0.99,
    log_interval: int = 100,
    nprocs: int = 32,
    nsteps: int = 20,
    ent_coef: float = 0.01,
    vf_coef: float = 0.5,
    vf_fisher_coef: float = 1.0,
    lr: float = 0.25,
    max_grad_norm: float = 0.5,
    kfac_clip: float = 0.001,
    save_interval: int | None = None,
    lrschedule: str = "linear",
    load_path: str | None = None,
    is_async: bool = True,
    *,
    policy: Any = None,
    **network_kwargs: Any,
) -> Model:
    """A policy class of 2018 may be given as `policy`, or in the network's place."""
    set_global_seeds(seed)
    policy = policy or (network if isinstance(network, type) else build_policy(env, network, **network_kwargs))
    model = Model(
        policy,
        env.observation_space,
        env.action_space,
        env.num_envs,
        total_timesteps,
        nprocs,
        nsteps,
        ent_coef,
        vf_coef,
        vf_fisher_coef,
        lr,
        max_grad_norm,
        kfac_clip,
        lrschedule,
        is_async,
    )
    if load_path is not None:
        model.load(load_path)
    with _decomposing(model):
        run_updates(Runner(env, model, nsteps, gamma), total_timesteps, log_interval, save_interval)
    return model
