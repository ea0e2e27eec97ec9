"""What baselines' `Model`s of A2C and ACKTR share: their two policies, and the loop that trains them."""

from __future__ import annotations

import collections
import functools
import inspect
import os
import time
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.common import explained_variance, tf_util
from baselines_imit.common.distributions import CategoricalPd, make_pdtype
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import tf

from ..ppo2.own_model import safemean
from ..ppo2.runner import by_position
from .runner import Runner

__all__ = ["Policies", "run_updates"]


class Policies:
    """`step_model` acts on a row for each env, and `train_model`, with the same variables, takes a whole batch.

    `policy` is what `build_policy` returns, or a policy class of 2018, which takes a session and the spaces first.
    """

    def __init__(self, scope: str, policy: Any, ob_space: Space, ac_space: Space, envs: int, nsteps: int) -> None:
        self.sess = session = tf_util.get_session()
        is_of_2018: bool = inspect.isclass(policy)
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE) as own:
            if is_of_2018:
                build: Any = functools.partial(policy, session, ob_space, ac_space)
                acting, training = build(envs, 1), build(envs * nsteps, nsteps, reuse=True)
                self.step, self.value = by_position(acting.step), by_position(acting.value)
            else:
                acting, training = policy(envs, 1, session), policy(envs * nsteps, nsteps, session)
                self.step, self.value = acting.step, acting.value
        self.step_model, self.train_model, self.initial_state = acting, training, acting.initial_state
        self.value_loss_scale = 0.5 if is_of_2018 else 1.0  # baselines halved the squared error until August 2018
        self.save = functools.partial(tf_util.save_variables, sess=session)
        self.load = functools.partial(tf_util.load_variables, sess=session)

        self.params = tf.trainable_variables(f"{own.name}/")
        self.inputs = [training.X] if self.initial_state is None else [training.X, training.S, training.M]
        self.actions = make_pdtype(ac_space).sample_placeholder([None])
        self.pd = training.pd if hasattr(training, "pd") else CategoricalPd(training.pi)
        self.values = tf.reshape(training.vf, [-1])

    def feed(self, obs: Any, states: Any, masks: Any) -> list[Any]:
        """The values of `inputs`."""
        return [obs] if self.initial_state is None else [obs, states, masks]


def run_updates(runner: Runner, total_timesteps: float, log_interval: int, save_interval: int | None = None) -> None:
    """Trains the runner's model on each rollout. Checkpoints go to the logger's folder."""
    model, batch = runner.model, runner.nenv * runner.nsteps
    episodes: collections.deque[dict[str, float]] = collections.deque(maxlen=100)
    started = time.monotonic()
    for update in range(1, int(total_timesteps) // batch + 1):
        obs, states, returns, masks, actions, values, ended = runner.run()
        episodes.extend(ended)
        policy_loss, value_loss, entropy = map(float, model.train(obs, states, returns, masks, actions, values))
        if update == 1 or update % log_interval == 0:
            logger.logkvs({"nupdates": update, "total_timesteps": update * batch})
            logger.logkvs({"policy_entropy": entropy, "policy_loss": policy_loss, "value_loss": value_loss})
            logger.logkv("fps", int(update * batch / (time.monotonic() - started)))
            logger.logkv("explained_variance", explained_variance(np.ravel(values), returns))
            logger.logkv("eprewmean", safemean([episode["r"] for episode in episodes]))
            logger.logkv("eplenmean", safemean([episode["l"] for episode in episodes]))
            logger.dumpkvs()
        folder = logger.get_dir()
        if save_interval and (update == 1 or update % save_interval == 0) and folder:
            model.save(os.path.join(folder, f"checkpoint{update:05}"))
