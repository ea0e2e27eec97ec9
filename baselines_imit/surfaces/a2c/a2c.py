"""A2C, at baselines' path. The code is in algorithms/a2c.py."""

from __future__ import annotations

import collections
import functools
import inspect
import time
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.a2c import A2c, A2cSettings, make_driver
from baselines_imit.common import explained_variance, set_global_seeds, tf_util
from baselines_imit.common.a2c_util import Scheduler
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf

from ..ppo2.own_model import safemean
from ..signatures import with_signature
from .runner import Runner

__all__ = ["Model", "Runner", "Settings", "learn", "make_learner"]

Settings = A2cSettings
make_learner = A2c


class Model:
    """For a script's own loop. It builds in the default session, in the scope `a2c_model`.

    `policy` is what `build_policy` returns, or a policy class of 2018, which takes a session and the spaces first.
    """

    def __init__(
        self,
        policy: Any,
        env: Env,
        nsteps: int,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        lr: float = 7e-4,
        alpha: float = 0.99,
        epsilon: float = 1e-5,
        total_timesteps: int = int(80e6),
        lrschedule: str = "linear",
    ) -> None:
        session, envs = tf_util.get_session(), env.num_envs
        with tf.variable_scope("a2c_model", reuse=tf.AUTO_REUSE) as scope:
            is_of_2018: bool = inspect.isclass(policy)
            if is_of_2018:
                build: Any = functools.partial(policy, session, env.observation_space, env.action_space)
                self.step_model, self.train_model = build(envs, 1), build(envs * nsteps, nsteps, reuse=True)
            else:
                self.step_model, self.train_model = policy(envs, 1, session), policy(envs * nsteps, nsteps, session)
        self.step, self.value = self.step_model.step, self.step_model.value
        self.initial_state = self.step_model.initial_state
        self.save = functools.partial(tf_util.save_variables, sess=session)
        self.load = functools.partial(tf_util.load_variables, sess=session)

        pi, variables = self.train_model, tf.trainable_variables(f"{scope.name}/")
        inputs = [pi.X] if self.initial_state is None else [pi.X, pi.S, pi.M]
        settings = A2cSettings(
            ent_coef=ent_coef, vf_coef=vf_coef, max_grad_norm=max_grad_norm, alpha=alpha, epsilon=epsilon
        )
        actions = pi.pdtype.sample_placeholder([None])
        self._driver = make_driver(inputs, actions, pi.pd, tf.reshape(pi.vf, [-1]), variables, settings)
        self._learning_rate, self._steps = Scheduler(lr, total_timesteps, lrschedule), 0
        tf_util.initialize()
        self._driver.adam.sync()

    def train(self, obs: Any, states: Any, rewards: Any, masks: Any, actions: Any, values: Any) -> list[float]:
        """One step, in which `rewards` are the returns. Gives the policy loss, the value loss and the entropy."""
        self._steps += len(obs)
        inputs = [obs] if states is None else [obs, states, masks]
        stepsize = self._learning_rate.value_steps(self._steps - 1)
        return self._driver.step([*inputs, actions, rewards - values, rewards], stepsize).tolist()


@with_signature(
    A2cSettings,
    "network env seed nsteps total_timesteps vf_coef ent_coef max_grad_norm lr lrschedule epsilon alpha gamma "
    "log_interval load_path",
    total_timesteps=int(80e6),
)
def learn(*, env: Env, policy: Any = None, **settings: Any) -> Any:
    """baselines' function. A policy class of 2018, as `policy` or in the network's place, is trained in a `Model`."""
    if policy is None and inspect.isclass(settings.get("network")):
        policy = settings.pop("network")
    if policy is None:
        return A2c.learn(env=env, **settings)
    return _learn_with_policy_class(policy, env, A2cSettings.from_kwargs(settings))


def _learn_with_policy_class(policy: Any, env: Env, settings: A2cSettings) -> Model:
    set_global_seeds(settings.seed)
    names = list(inspect.signature(Model).parameters)[2:]
    model = Model(policy, env, **{name: getattr(settings, name) for name in names})
    if settings.load_path is not None:
        model.load(str(settings.load_path))
    runner, batch = Runner(env, model, settings.nsteps, settings.gamma), settings.batch_size(env.num_envs)
    episodes: collections.deque[dict[str, float]] = collections.deque(maxlen=100)
    started = time.monotonic()
    for update in range(1, settings.total_timesteps // batch + 1):
        obs, states, returns, masks, actions, values, ended = runner.run()
        episodes.extend(ended)
        _, value_loss, entropy = model.train(obs, states, returns, masks, actions, values)
        if update == 1 or update % settings.log_interval == 0:
            logger.logkvs({"nupdates": update, "total_timesteps": update * batch})
            logger.logkvs({"policy_entropy": entropy, "value_loss": value_loss})
            logger.logkv("fps", int(update * batch / (time.monotonic() - started)))
            logger.logkv("explained_variance", explained_variance(np.ravel(values), returns))
            logger.logkv("eprewmean", safemean([episode["r"] for episode in episodes]))
            logger.logkv("eplenmean", safemean([episode["l"] for episode in episodes]))
            logger.dumpkvs()
    return model
