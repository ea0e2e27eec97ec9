"""Natural policy gradient (Kakade 2001) for one env, from baselines' parts."""

import baselines.common.tf_util as U
import numpy as np
import tensorflow as tf
from baselines import logger
from baselines.common import dataset, discount, set_global_seeds
from baselines.common.cg import cg
from baselines.common.mpi_adam import MpiAdam
from baselines.common.policies import build_policy


def collect(pi, env, steps, gamma):
    """Whole episodes: observations, actions, discounted returns, and each episode's return."""
    rows, returns, ob = [], [], env.reset()
    while len(rows) < steps:
        episode, done = [], False
        while not done:
            action = pi.step(ob)[0]
            next_ob, (reward,), (done,), _ = env.step(action)
            episode.append((ob[0], action[0], reward))
            ob = next_ob
        obs, actions, rewards = zip(*episode)
        rows += zip(obs, actions, discount(rewards, gamma))
        returns.append(sum(rewards))
    return (*map(np.array, zip(*rows)), returns)


def learn(*, env, network, total_timesteps, seed=None, batch_size=4000, max_kl=0.01, gamma=0.99, damping=0.1):
    U.get_session()
    set_global_seeds(seed)
    with tf.variable_scope("npg"):
        pi = build_policy(env, network, value_network="copy")()
    weights, value_weights = tf.trainable_variables("npg/pi"), tf.trainable_variables("npg/vf")
    action, target = pi.pdtype.sample_placeholder([None]), tf.placeholder(tf.float32, [None])
    vector = tf.placeholder(tf.float32, [sum(map(U.numel, weights))])

    kl = tf.reduce_mean(pi.pdtype.pdfromflat(tf.stop_gradient(pi.pd.flatparam())).kl(pi.pd))
    gain = tf.reduce_mean(pi.pd.logp(action) * target)
    gradient = U.function([pi.X, action, target], U.flatgrad(gain, weights))
    fisher = U.function([pi.X, vector], U.flatgrad(tf.reduce_sum(U.flatgrad(kl, weights) * vector), weights))
    value_gradient = U.function([pi.X, target], U.flatgrad(tf.reduce_mean((pi.vf - target) ** 2), value_weights))
    get_weights, set_weights, adam = U.GetFlat(weights), U.SetFromFlat(weights), MpiAdam(value_weights)
    U.initialize()

    def update(obs, actions, targets):
        advantages = targets - pi.value(obs)
        g = gradient(obs, actions, (advantages - advantages.mean()) / advantages.std())
        direction = cg(lambda v: fisher(obs, v) + damping * v, g)
        set_weights(get_weights() + direction * np.sqrt(2 * max_kl / direction.dot(g)))
        for minibatch in dataset.iterbatches([obs, targets], batch_size=64):
            adam.update(value_gradient(*minibatch), 1e-2)

    steps = 0
    while steps < total_timesteps:
        obs, actions, targets, returns = collect(pi, env, batch_size, gamma)
        update(obs, actions, targets)
        steps += len(obs)
        logger.logkvs({"EpRewMean": np.mean(returns), "TimestepsSoFar": steps})
        logger.dumpkvs()
    return pi
