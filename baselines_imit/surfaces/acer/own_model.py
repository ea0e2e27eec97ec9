"""baselines' own ACER (Wang et al. 2017, arXiv:1611.01224), for scripts. `exec` leads `acer.learn` here.

f holds the policy's probabilities, mu those that acted, and rho = f / mu. With the Retrace estimate Qret, it raises

    min(c, rho(a)) * (Qret - V) * log f(a)  +  sum over b of  f(b) * max(0, 1 - c / rho(b)) * (Q(b) - V) * log f(b)

in which only log f varies. The trust region removes the part of its gradient that leads away from an average policy.
"""

from __future__ import annotations

import functools
import time
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.a2c import RmsProp
from baselines_imit.common import a2c_util, layers, set_global_seeds, tf_util
from baselines_imit.common.a2c_util import avg_norm, get_by_index
from baselines_imit.common.input import observation_placeholder
from baselines_imit.common.policies import build_policy
from baselines_imit.common.vec_env import VecFrameStack
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.tf import Tensor, tf

from .buffer import Buffer
from .runner import Runner

__all__ = ["Acer", "Model", "learn", "q_retrace", "strip"]

EPSILON = 1e-6


def strip(var: Tensor, nenvs: int, nsteps: int, flat: bool = False) -> Tensor:
    """Rows [nenvs * (nsteps + 1), ...] without each env's last."""
    return layers.seq_to_batch(layers.batch_to_seq(var, nenvs, nsteps + 1, flat)[:nsteps], flat)


def q_retrace(
    R: Tensor, D: Tensor, q_i: Tensor, v: Tensor, rho_i: Tensor, nenvs: int, nsteps: int, gamma: float
) -> Any:
    """Qret [nenvs * nsteps], from the rewards, the dones, and Q and rho at the actions. `v` has a step more."""
    traces = tf.minimum(rho_i, 1.0)
    rewards, dones, qs, traces = (layers.batch_to_seq(it, nenvs, nsteps, flat=True) for it in (R, D, q_i, traces))
    *values, later = layers.batch_to_seq(v, nenvs, nsteps + 1, flat=True)
    targets: list[Tensor] = []
    for t in reversed(range(nsteps)):
        targets.insert(0, rewards[t] + gamma * (1 - dones[t]) * later)
        later = values[t] + traces[t] * (targets[0] - qs[t])
    return layers.seq_to_batch(targets, flat=True)


def _within_trust_region(g: Tensor, f: Tensor, average_f: Tensor, delta: float) -> tuple[Tensor, dict[str, Tensor]]:
    """The vector nearest to g whose product with k, the gradient of KL(average f || f), is at most delta."""
    k = -average_f / (f + EPSILON)
    product = tf.reduce_sum(k * g, 1)
    excess = tf.maximum((product - delta) / (tf.reduce_sum(tf.square(k), 1) + EPSILON), 0.0)
    metrics = {
        "avg_norm_k": avg_norm(k),
        "avg_norm_g": avg_norm(g),
        "avg_norm_k_dot_g": tf.reduce_mean(tf.abs(product)),
        "avg_norm_adj": tf.reduce_mean(excess),
    }
    return g - excess[:, None] * k, metrics


class Model:
    """It builds in the default session, in the scope `acer_model`. `policy` is `build_policy(..., estimate_q=True)`."""

    def __init__(
        self,
        policy: Any,
        ob_space: Space,
        ac_space: Space,
        nenvs: int,
        nsteps: int,
        ent_coef: float,
        q_coef: float,
        gamma: float,
        max_grad_norm: float | None,
        lr: float,
        rprop_alpha: float,
        rprop_epsilon: float,
        total_timesteps: int,
        lrschedule: str,
        c: float,
        trust_region: bool,
        alpha: float,
        delta: float,
    ) -> None:
        session, batch = tf_util.get_session(), nenvs * nsteps
        X = observation_placeholder(ob_space, nenvs * (nsteps + 1))
        with tf.variable_scope("acer_model", reuse=tf.AUTO_REUSE) as scope:
            self.step_model = policy(nenvs, 1, session)
            self.train_model = policy(None, nsteps + 1, session, X)
        variables = tf.trainable_variables(f"{scope.name}/")
        averages = tf.train.ExponentialMovingAverage(alpha)
        self._update_average = tf_util.function([], [], updates=[averages.apply(variables)])

        def averaged(getter: Any, *args: Any, **kwargs: Any) -> Tensor:
            variable = getter(*args, **kwargs)
            return variable if averages.average(variable) is None else averages.average(variable)

        with tf.variable_scope("acer_model", reuse=True, custom_getter=averaged):
            average_model = policy(None, nsteps + 1, session, X)

        actions = tf.placeholder(tf.int32, [batch])
        rewards, dones = tf.placeholder(tf.float32, [batch]), tf.placeholder(tf.float32, [batch])
        mu = tf.placeholder(tf.float32, [batch, ac_space.n])
        all_f, all_q = tf.nn.softmax(self.train_model.pi), self.train_model.q
        all_v = tf.reduce_sum(all_f * all_q, 1)
        f, q, average_f = (strip(it, nenvs, nsteps) for it in (all_f, all_q, tf.nn.softmax(average_model.pi)))
        v, rho, log_f = strip(all_v, nenvs, nsteps, flat=True), f / (mu + EPSILON), tf.log(f + EPSILON)
        q_taken, rho_taken, log_f_taken = (get_by_index(it, actions) for it in (q, rho, log_f))
        q_ret = tf.stop_gradient(q_retrace(rewards, dones, q_taken, all_v, rho_taken, nenvs, nsteps, gamma))

        loss_f = -tf.reduce_mean(log_f_taken * tf.stop_gradient(tf.minimum(rho_taken, c) * (q_ret - v)))
        corrections = f * tf.nn.relu(1 - c / (rho + EPSILON)) * (q - v[:, None])
        loss_bc = -tf.reduce_mean(tf.reduce_sum(log_f * tf.stop_gradient(corrections), 1))
        entropy = tf.reduce_mean(a2c_util.cat_entropy_softmax(f))
        loss_q = tf.reduce_mean(a2c_util.mse(q_taken, q_ret))
        policy_loss = loss_f + loss_bc - ent_coef * entropy
        metrics = {
            "loss": policy_loss + q_coef * loss_q,
            "loss_q": loss_q,
            "entropy": entropy,
            "loss_policy": loss_f + loss_bc,
            "loss_f": loss_f,
            "loss_bc": loss_bc,
            "explained_variance": a2c_util.q_explained_variance(q_taken, q_ret),
        }

        if trust_region:
            (g,) = tf.gradients(-batch * policy_loss, f)
            g, of_region = _within_trust_region(g, f, average_f, delta)
            of_policy = tf_util.flatgrad(tf.reduce_sum(f * tf.stop_gradient(-g / batch)), variables)
            of_q = tf_util.flatgrad(q_coef * loss_q, variables)
            gradient = of_policy + of_q
            metrics.update(of_region, avg_norm_grads_f=avg_norm(g))
            metrics.update(norm_grads_q=tf.norm(of_q), norm_grads_policy=tf.norm(of_policy))
        else:
            gradient = tf_util.flatgrad(metrics["loss"], variables)
        metrics["norm_grads"] = tf.norm(gradient)
        if max_grad_norm is not None:
            gradient = tf.clip_by_norm(gradient, max_grad_norm)

        self._names = list(metrics)
        recurrent = [*self.train_model.inputs[1:], *average_model.inputs[1:]]
        self._evaluate = tf_util.function([X, actions, rewards, dones, mu, *recurrent], [gradient, *metrics.values()])
        self._optimizer = RmsProp(variables, rprop_alpha, rprop_epsilon)
        self._learning_rate = a2c_util.Scheduler(lr, total_timesteps, lrschedule)

        acting = self.step_model
        next_state = [] if acting.initial_state is None else [acting.state]
        self._act = tf_util.function(acting.inputs, [acting.action, tf.nn.softmax(acting.pi), *next_state])
        self.step = acting.step
        self.initial_state = None if acting.initial_state is None else acting.initial_state[:1].repeat(nenvs, 0)
        self.save = functools.partial(tf_util.save_variables, sess=session)
        self.load = functools.partial(tf_util.load_variables, sess=session)
        tf_util.initialize()

    def _step(self, observation: Any, S: Any = None, M: Any = None) -> tuple[np.ndarray, np.ndarray, Any]:
        """(actions, the probabilities of all actions, the next state or None)."""
        actions, probabilities, *state = self._act(*self.step_model.feed(observation, S, M))
        return actions, probabilities, state[0] if state else None

    def train(
        self, obs: Any, actions: Any, rewards: Any, dones: Any, mus: Any, states: Any, masks: Any, steps: int
    ) -> tuple[list[str], list[float]]:
        """One step, at the learning rate that is due after `steps` env steps. Returns the metrics' names and values."""
        recurrent = [] if states is None else [states, masks] * 2
        gradient, *values = self._evaluate(obs, actions, rewards, dones, mus, *recurrent)
        self._optimizer.apply(gradient, self._learning_rate.value_steps(steps))
        self._update_average()
        return self._names, values


class Acer:
    """Updates the model on a new rollout or a replayed one. Whoever drives it keeps `steps` up to date."""

    def __init__(self, runner: Any, model: Any, buffer: Any, log_interval: int) -> None:
        self.runner, self.model, self.buffer, self.log_interval = runner, model, buffer, log_interval
        self.episode_stats = a2c_util.EpisodeStats(runner.nsteps, runner.nenv)
        self.tstart, self.steps = time.time(), 0

    def call(self, on_policy: bool) -> None:
        """As in baselines, a recurrent network is trained from the zero state."""
        if on_policy:
            frames, obs, actions, rewards, mus, dones, masks = self.runner.run()
            self.episode_stats.feed(rewards, dones)
            if self.buffer is not None:
                self.buffer.put(frames, actions, rewards, mus, dones, masks)
        else:
            obs, actions, rewards, mus, dones, masks = self.buffer.get()
        *arrays, masks = map(np.concatenate, (obs, actions, rewards, dones, mus, masks))
        names, values = self.model.train(*arrays, self.model.initial_state, masks, self.steps)

        if on_policy and self.steps // self.runner.nbatch % self.log_interval == 0:
            logger.logkvs({"total_timesteps": self.steps, "fps": int(self.steps / (time.time() - self.tstart))})
            logger.logkv("mean_episode_length", self.episode_stats.mean_length())
            logger.logkv("mean_episode_reward", self.episode_stats.mean_reward())
            logger.logkvs(dict(zip(names, map(float, values))))
            logger.dumpkvs()


def learn(
    network: Any,
    env: Env,
    seed: int | None = None,
    nsteps: int = 20,
    total_timesteps: int = int(80e6),
    q_coef: float = 0.5,
    ent_coef: float = 0.01,
    max_grad_norm: float | None = 10,
    lr: float = 7e-4,
    lrschedule: str = "linear",
    rprop_epsilon: float = 1e-5,
    rprop_alpha: float = 0.99,
    gamma: float = 0.99,
    log_interval: int = 100,
    buffer_size: int = 50000,
    replay_ratio: float = 4,
    replay_start: int = 10000,
    c: float = 10.0,
    trust_region: bool = True,
    alpha: float = 0.99,
    delta: float = 1,
    load_path: str | None = None,
    **network_kwargs: Any,
) -> Model:
    """Each new rollout is followed by Poisson(`replay_ratio`) replayed ones. The buffer's sizes are for each env."""
    set_global_seeds(seed)
    env = env if isinstance(env, VecFrameStack) else VecFrameStack(env, 1)
    model = Model(
        build_policy(env, network, estimate_q=True, **network_kwargs),
        env.observation_space,
        env.action_space,
        env.num_envs,
        nsteps,
        ent_coef,
        q_coef,
        gamma,
        max_grad_norm,
        lr,
        rprop_alpha,
        rprop_epsilon,
        total_timesteps,
        lrschedule,
        c,
        trust_region,
        alpha,
        delta,
    )
    if load_path is not None:
        model.load(load_path)
    buffer = Buffer(env, nsteps, buffer_size) if replay_ratio > 0 else None
    acer = Acer(Runner(env, model, nsteps), model, buffer, log_interval)
    for steps in range(0, int(total_timesteps), env.num_envs * nsteps):
        acer.steps = steps
        acer.call(on_policy=True)
        if buffer is not None and buffer.has_atleast(replay_start):
            for _ in range(np.random.poisson(replay_ratio)):
                acer.call(on_policy=False)
    return model
