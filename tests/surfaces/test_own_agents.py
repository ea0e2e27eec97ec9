"""baselines' agents for a script's own loop. The expected numbers are those of baselines' own, at ea25b9e."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from as_recorded import EveryThird, Point, PointWithGoal, weights_by_name
from helpers import read_progress
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit import deepq, envs, logger
from baselines_imit.acer import own_model as acer
from baselines_imit.acer.buffer import Buffer
from baselines_imit.acer.runner import Runner
from baselines_imit.common import tf_util
from baselines_imit.common.policies import build_policy
from baselines_imit.common.vec_env import DummyVecEnv, VecFrameStack
from baselines_imit.ddpg import ddpg_learner, models, noise
from baselines_imit.deepq import simple
from baselines_imit.deepq.utils import ObservationInput
from baselines_imit.her import her
from baselines_imit.her.experiment import config
from baselines_imit.her.replay_buffer import ReplayBuffer
from baselines_imit.her.rollout import RolloutWorker
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf


def recorded(value):
    return pytest.approx(value, rel=2e-3, abs=1e-4)


@pytest.fixture
def session():
    with weights_by_name() as made:
        yield made


def test_ddpg_with_pop_art_steps_as_baselines_does(session):
    agent = ddpg_learner.DDPG(
        models.Actor(2, network="mlp", layer_norm=True),
        models.Critic(network="mlp"),
        EveryThird(25, (2,), (3,)),
        (3,),
        (2,),
        action_noise=noise.NormalActionNoise(np.zeros(2), np.ones(2)),
        **dict(normalize_returns=True, enable_popart=True, return_range=(-2, 2), reward_scale=2.0),
        **dict(critic_l2_reg=0.01, critic_lr=0.01, clip_norm=1.0, tau=0.1, batch_size=8),
    )
    agent.initialize(session)
    for _ in range(6):
        obs = np.random.randn(3, 3)
        agent.store_transition(obs, agent.step(obs)[0], np.random.randn(3), obs + 1, [0, 1, 0])
        losses = agent.train()
        agent.update_target_net()
    stats = agent.get_stats()
    assert losses == recorded((2.30182, 0.19621))
    assert [stats[it] for it in ("ret_rms_std", "reference_Q_mean")] == recorded([2.82293, 0.24217])


@pytest.mark.slow
def test_ddpgs_parameter_noise_lasts_an_episode_and_adapts(session):
    spec, memory = noise.AdaptiveParamNoiseSpec(0.5, desired_action_stddev=0.01), EveryThird(9, (2,), (3,))
    agent = ddpg_learner.DDPG(models.Actor(2), models.Critic(), memory, (3,), (2,), param_noise=spec)
    agent.initialize(session)
    agent.reset()
    obs = np.ones((1, 3))
    first = agent.step(obs)[0]
    agent.store_transition(obs, first, [0], obs, [0])
    noisy = agent.step(obs)[0]
    assert agent.adapt_param_noise() > 0.01
    assert spec.current_stddev == 0.5 / 1.01
    assert_array_equal(agent.step(obs)[0], noisy)
    agent.reset()
    assert not np.allclose(agent.step(obs)[0], noisy)


def write_demonstrations():
    env = PointWithGoal()
    obs = [[env.reset()] + [env.step(np.full(2, 0.1 * step))[0] for step in range(6)] for _ in range(3)]
    np.savez("demo.npz", obs=obs, acs=np.random.rand(3, 6, 2), info=[[{"is_success": 0.0}] * 6] * 3)


def two_with_goals():
    return DummyVecEnv([lambda: envs.make("PointWithGoal-v0")] * 2)


def test_her_learns_from_demonstrations_as_baselines_does(session):
    write_demonstrations()
    small = dict(hidden=8, batch_size=16, buffer_size=42, lr=0.01, max_u=1.5)
    cloning = dict(bc_loss=1, q_filter=1, num_demo=3, demo_batch_size=5, prm_loss_weight=0.5, aux_loss_weight=0.3)
    params = config.prepare_params({**config.DEFAULT_PARAMS, **small, **cloning, "env_name": "PointWithGoal-v0"})
    dims, venv = config.configure_dims(params), two_with_goals()
    policy = config.configure_ddpg(dims, params)
    worker = RolloutWorker(venv, policy, dims, logger, 6, noise_eps=0.2, random_eps=0.3)
    evaluator = RolloutWorker(venv, policy, dims, logger, 6, exploit=True, compute_Q=True)
    np.random.seed(0)
    with logger.scoped_configure("logs", ["csv"]):
        counts = dict(n_epochs=1, n_test_rollouts=2, n_cycles=6, n_batches=3, policy_save_interval=5)
        her.train(
            policy=policy, rollout_worker=worker, evaluator=evaluator, save_path="saved", demo_file="demo.npz", **counts
        )
    (row,) = read_progress("logs")
    expected = {"test/mean_Q": -0.27211, "train/success_rate": 0.33333, "stats_g/std": 1.07967, "train/episode": 12}
    assert {name: row[name] for name in expected} == recorded(expected)

    state = np.ones(3), np.ones(2), np.zeros(2)
    actions = policy.get_actions(*state)
    with weights_by_name(), open("saved/policy_best.pkl", "rb") as file:
        assert_array_equal(pickle.load(file).get_actions(*state), actions)


@pytest.mark.slow
def test_her_learn_takes_a_demo_file(session):
    write_demonstrations()
    small = dict(hidden=8, layers=1, batch_size=16, demo_batch_size=8, n_cycles=1, n_batches=2, n_test_rollouts=1)
    given = dict(network="mlp", env=two_with_goals(), total_timesteps=12, demo_file="demo.npz", override_params=small)
    assert her.learn(**given, num_demo=2).demo_buffer.get_current_episode_size() == 2
    with weights_by_name(), pytest.raises(UserError, match="has 3 episodes, but num_demo is 100"):
        her.learn(**given)


def test_hers_buffer_refuses_an_episode_that_ended_early():
    with pytest.raises(UserError, match="end early"):
        ReplayBuffer({"u": (5, 2)}, 60, 6, None).store_episode({"u": np.zeros((1, 1, 2))})


def test_acer_steps_as_baselines_does(session):
    env, rng = SimpleNamespace(observation_space=spaces.Box(-9, 9, (4,)), action_space=spaces.Discrete(3)), np.random
    model = acer.Model(
        build_policy(env, "mlp", estimate_q=True, num_hidden=8),
        env.observation_space,
        env.action_space,
        **dict(
            nenvs=2, nsteps=5, ent_coef=0.01, q_coef=0.5, gamma=0.9, c=1.2, trust_region=True, alpha=0.9, delta=0.05
        ),
        **dict(
            max_grad_norm=1.0, lr=0.05, rprop_alpha=0.99, rprop_epsilon=1e-5, total_timesteps=100, lrschedule="linear"
        ),
    )
    rng.seed(0)
    for steps in (0, 10, 20, 30):
        batch = rng.randn(12, 4), rng.randint(3, size=10), rng.randn(10), rng.rand(10) < 0.2, rng.dirichlet([1] * 3, 10)
        row = dict(zip(*model.train(*batch, None, np.zeros(12), steps)))
    expected = {
        "loss_q": 0.72885,
        "loss_f": 0.28262,
        "loss_bc": 0.01233,
        "norm_grads": 0.80824,
        "avg_norm_adj": 0.34913,
    }
    assert {name: row[name] for name in expected} == recorded(expected)


def test_acers_buffer_gives_back_the_stacks_of_frames():
    env = VecFrameStack(DummyVecEnv([lambda: envs.make("CartPole-v0")] * 2), 3)
    model = SimpleNamespace(initial_state=None, _step=lambda *_, **__: (np.zeros(2, int), np.ones((2, 2)), None))
    runner, buffer = Runner(env, model, 11), Buffer(env, 11, size=11)
    for _ in range(4):
        frames, *rollout = runner.run()
        buffer.put(frames, *rollout[1:])
        assert rollout[4].any()
        for replayed, original in zip(buffer.get(), rollout):
            assert_array_equal(replayed, original)


def test_deepqs_graph_with_parameter_noise_is_baselines(session):
    space, rng = spaces.Box(0, 1, (4, 4, 1)), np.random.RandomState(0)
    q_func, optimizer = deepq.models.build_q_func("mlp", [4], layer_norm=True), tf.train.AdamOptimizer(0.01)
    act, train, update_target, _ = deepq.build_train(
        lambda name: ObservationInput(space, name), q_func, 3, optimizer, 1.0, 0.9, param_noise=True
    )
    tf_util.initialize()
    update_target()
    for _ in range(3):
        errors = train(
            rng.rand(6, 4, 4, 1), rng.randint(3, size=6), rng.randn(6), rng.rand(6, 4, 4, 1), [0] * 6, rng.rand(6)
        )
    assert errors[:3].tolist() == recorded([0.34362, 0.36821, -1.42062])

    act(rng.rand(1, 4, 4, 1), reset=True, update_param_noise_threshold=9.0, update_param_noise_scale=True)
    values = session.run({it.op.name: it for it in tf.global_variables()})
    assert values["deepq/param_noise_scale"] == recorded(0.0101)
    for name in ("mlp_fc0/w", "action_value/LayerNorm/gamma", "state_value/fully_connected_1/weights"):
        is_same = np.array_equal(values[f"deepq/q_func/{name}"], values[f"deepq/perturbed_q_func/{name}"])
        assert is_same == ("fully_connected" not in name)


@pytest.mark.slow
def test_deepq_trains_a_scripts_own_q_function_and_no_reader_guesses_its_layers(session):
    def q_func(obs, num_actions, scope, reuse=False):
        with tf.variable_scope(scope, reuse=reuse):
            return tf.tanh(obs) @ tf.get_variable("fully_connected/weights", [3, num_actions])

    class Bandit(Point):
        action_space = spaces.Discrete(2)

        def step(self, action):
            return self.x, float(self.x[0] if action else -self.x[0]), True, {}

    settings = dict(learning_starts=20, lr=0.03, prioritized_replay=True, print_freq=None, num_cpu=1, seed=0)
    act = simple.learn(Bandit(), q_func, max_timesteps=200, **settings)
    obs = np.array([[1, 0.3, 0], [-1, 0, 0.3]])
    assert act(obs, stochastic=False).tolist() == [1, 0]
    act.save("model.pkl")
    with pytest.raises(UserError, match="load_path"):
        deepq.load("model.pkl")
    weights = session.run(tf.trainable_variables()[0])
    with weights_by_name() as other:
        deepq.learn(Bandit(), q_func, total_timesteps=0, load_path="model.pkl")
        assert_allclose(other.run(tf.trainable_variables()[0]), weights)
