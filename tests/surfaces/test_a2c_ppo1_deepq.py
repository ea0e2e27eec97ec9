"""The learners as scripts for baselines call them."""

import inspect

import numpy as np
import pytest
from helpers import read_progress

import baselines_imit
from baselines_imit import deepq, envs, logger
from baselines_imit.a2c import a2c
from baselines_imit.common import tf_util
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.policies import build_policy
from baselines_imit.compat.early_baselines.policies import MlpPolicy
from baselines_imit.deepq.utils import ObservationInput
from baselines_imit.ppo1 import cnn_policy, mlp_policy, pposgd_simple
from baselines_imit.runtime.tf import tf


@pytest.fixture
def session():
    with tf.Graph().as_default() as graph, tf_util.make_session(num_cpu=1, graph=graph) as made:
        tf.set_random_seed(0)
        np.random.seed(0)
        yield made


def two(env_id):
    return make_vec_env(env_id, "any", 2, 0, force_dummy=True)


def test_the_defaults_are_baselines():
    def defaults(learn):
        return [it.default for it in inspect.signature(learn).parameters.values()][2:-1]

    assert defaults(a2c.learn) == [None, 5, 80e6, 0.5, 0.01, 0.5, 7e-4, "linear", 1e-5, 0.99, 0.99, 100, None]
    assert defaults(deepq.learn)[:14] == [None, 5e-4, 1e5, 5e4, 0.1, 0.02, 1, 32, 100, 1e4, None, 1000, 1.0, 500]


def test_a2c_steps_as_tensorflows_rmsprop_does(session):
    env = two("CartPole-v0")
    model = a2c.Model(build_policy(env, "mlp", num_hidden=4), env, nsteps=5, lr=0.1, total_timesteps=40)
    obs, states, returns, masks, actions, values, _ = a2c.Runner(env, model).run()
    pi, weights = model.train_model, tf.trainable_variables()
    loss = tf.reduce_mean((returns - values) * pi.pd.neglogp(tf.constant(actions)) - 0.01 * pi.pd.entropy())
    loss += 0.5 * tf.reduce_mean(tf.square(pi.vf - returns))
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 0.5)
    optimizer = tf.train.RMSPropOptimizer(0.1 * (1 - 9 / 40), decay=0.99, epsilon=1e-5)
    step = optimizer.apply_gradients(zip(gradients, weights))
    tf_util.initialize()
    read, before = tf_util.GetFlat(weights), tf_util.GetFlat(weights)()
    session.run(step, {pi.X: obs})
    expected = read()
    tf_util.SetFromFlat(weights)(before)
    model.train(obs, states, returns, masks, actions, values)
    np.testing.assert_allclose(read() - before, expected - before, atol=1e-6)


@pytest.mark.slow
def test_a2c_trains_a_recurrent_network_and_a_policy_class(session):
    settings = dict(nlstm=8, lr=0.02, alpha=0.9, ent_coef=0, log_interval=1000, nsteps=6, lrschedule="constant")
    model = a2c.learn(
        "lstm", make_vec_env("toy_envs:Recall-v0", "any", 8, 0, force_dummy=True), 0, total_timesteps=14_420, **settings
    )
    assert model.num_timesteps == 14_400
    assert model.episode_means()[0] > 0.9
    with logger.scoped_configure("logs", ["csv"]):
        a2c.learn(MlpPolicy, two("CartPole-v0"), 0, total_timesteps=35, log_interval=1)
    assert [row["total_timesteps"] for row in read_progress("logs")] == [10, 20, 30]


def test_ppo1_trains_the_scripts_own_policy(session):
    def policy_fn(name, ob_space, ac_space):
        return mlp_policy.MlpPolicy(name=name, ob_space=ob_space, ac_space=ac_space, hid_size=16, num_hid_layers=1)

    settings = dict(clip_param=0.2, entcoeff=0, optim_epochs=4, optim_stepsize=2e-2, optim_batchsize=50, gamma=0, lam=1)
    with logger.scoped_configure("logs", ["csv"]):
        env = envs.make("toy_envs:Follow-v0")
        pi = pposgd_simple.learn(
            env, policy_fn, timesteps_per_actorbatch=200, max_timesteps=2000, schedule="linear", **settings
        )
    assert [pi.act(False, np.array([x]))[0].item() for x in (-0.5, 0.5)] == pytest.approx([-0.5, 0.5], abs=0.2)
    names = {it.op.name for it in tf.global_variables()}
    assert {"pi/obfilter/count", "pi/vf/fc1/kernel", "pi/pol/final/bias", "pi/pol/logstd", "oldpi/pol/logstd"} <= names
    assert {"loss_pol_surr", "loss_kl", "ev_tdlam_before", "EpRewMean"} <= set(read_progress("logs")[-1])


@pytest.mark.slow
def test_ppo1_takes_images_and_a_limit_in_seconds(session):
    def policy_fn(*arguments):
        return cnn_policy.CnnPolicy(*arguments, kind="small")

    settings = dict(clip_param=0.2, entcoeff=0, optim_epochs=1, optim_stepsize=1e-3, optim_batchsize=0, gamma=0, lam=1)
    env = envs.make("toy_envs:Corner-v0")
    pi = pposgd_simple.learn(env, policy_fn, timesteps_per_batch=20, max_seconds=0.1, **settings)
    assert pi.act(True, env.reset())[0] in (0, 1)


def test_deepq_stops_at_its_callback_and_returns_an_act_function():
    def is_solved(names, _):
        assert sum(names["episode_rewards"]) == names["t"]
        return len(names["episode_rewards"]) > 3

    act = deepq.learn(envs.make("CartPole-v0"), q_func=deepq.models.mlp([8]), seed=0, callback=is_solved)
    assert act.num_episodes == 3
    act.save_act("model.pkl")
    obs = np.random.default_rng(0).normal(size=(200, 4))
    greedy = act(obs, stochastic=False)
    assert 0.35 < np.mean(act(obs) != greedy) < 0.65  # epsilon is still 1
    np.testing.assert_array_equal(deepq.load_act("model.pkl")(obs), greedy)
    np.testing.assert_array_equal(baselines_imit.load_policy("model.pkl").predict(obs)[0], greedy)


def test_a_scripts_own_q_learning_loop_finds_the_values(session):
    env = envs.make("toy_envs:Recall-v0")
    act, train, update_target, debug = deepq.build_train(
        lambda name: ObservationInput(env.observation_space, name),
        deepq.models.mlp([]),
        2,
        tf.train.AdamOptimizer(0.03),
        gamma=0.5,
    )
    tf_util.initialize()
    buffer = deepq.PrioritizedReplayBuffer(2, alpha=0.5)
    for action, reward, done in [(0, 9, True), (0, 0, True), (1, 1, False)]:  # the first is overwritten
        buffer.add(np.zeros(1), action, reward, np.zeros(1), done)
    for _ in range(300):
        *steps, weights, indices = buffer.sample(8, beta=1)
        buffer.update_priorities(indices, np.abs(train(*steps, weights)) + 0.01)
        update_target()
    assert debug["q_values"](np.zeros((1, 1)))[0] == pytest.approx([0, 2], abs=0.1)
    assert act(np.zeros((50, 1)), update_eps=0).tolist() == [1] * 50
