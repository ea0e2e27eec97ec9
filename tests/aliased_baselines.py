"""baselines' earlier forms as a script sees them. test_exec.py runs this file through `exec`."""

import functools
import importlib
import pickle
import runpy
from pathlib import Path
from types import SimpleNamespace

import gym
import numpy as np
import pytest
import tensorflow as tf
from as_recorded import EveryThird, Point, drawn_by_name, weights_by_name
from baselines import logger
from baselines.a2c import utils as a2c_utils
from baselines.common import tf_util as U
from baselines.common.vec_env import DummyVecEnv
from baselines.gail import behavior_clone, run_mujoco
from baselines.gail import trpo_mpi as gail
from baselines.gail.adversary import TransitionClassifier
from baselines.gail.dataset.mujoco_dset import Dset
from baselines.gail.mlp_policy import MlpPolicy
from helpers import CHECKPOINTS, needs, read_progress

from baselines_imit.compat.stand_ins import view

ROWS = np.random.RandomState(0).randn(12, 3).astype(np.float32)


class Aim(gym.Env):
    """Five steps, in which the action should be 1."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Box(-9, 9, (1,))

    def reset(self):
        self.steps = 0
        return np.zeros(1)

    def step(self, action):
        self.steps += 1
        return np.zeros(1), -((float(action[0]) - 1) ** 2), self.steps == 5, {}


def policy_fn(name, ob_space, ac_space, reuse=False):
    return MlpPolicy(name=name, ob_space=ob_space, ac_space=ac_space, reuse=reuse, hid_size=4, num_hid_layers=1)


@pytest.fixture(autouse=True)
def seeded(session):
    np.random.seed(0)
    tf.set_random_seed(0)


TRUST_REGION = dict(timesteps_per_batch=128, max_kl=0.05, cg_iters=5, gamma=0.0, lam=0.0, entcoeff=0.0, max_iters=8)


def test_trpo_trains_a_scripts_own_policy():
    from baselines.trpo_mpi import trpo_mpi

    pi = trpo_mpi.learn(Aim(), policy_fn, **TRUST_REGION)
    assert pi.act(False, np.zeros(1))[0] == pytest.approx(1, abs=0.25)


def test_gail_imitates_against_the_envs_reward_and_its_checkpoint_is_evaluated():
    env, expert = Aim(), Dset(np.zeros((256, 1)), np.full((256, 1), -1.0), randomize=True)
    how = dict(g_step=1, d_step=4, d_stepsize=0.02, save_per_iter=99, ckpt_dir="saved", log_dir=None, task_name="aim")
    gail.learn(env, policy_fn, TransitionClassifier(env, 8), expert, 0, False, None, **how, **TRUST_REGION)
    with tf.Graph().as_default(), U.single_threaded_session():
        length, score = run_mujoco.runner(env, policy_fn, "saved/aim", 100, 1, stochastic_policy=False)
    assert length == 5
    assert score < -5 * 1.5**2  # the action is below -0.5


def test_cloning_saves_a_policy_that_acts_as_the_expert():
    class Expert:
        def get_next_batch(self, size, split):
            return np.zeros((32, 1)), np.ones((32, 1))

    path = behavior_clone.learn(Aim(), policy_fn, Expert(), max_iters=100, optim_stepsize=0.03, ckpt_dir="saved")
    assert run_mujoco.runner(Aim(), policy_fn, path, 100, 1, False, reuse=True)[1] > -0.2


def test_ppo_trains_a_policy_class():
    from baselines.ppo2 import policies, ppo2

    env = DummyVecEnv([Aim] * 2)
    model = ppo2.learn(policy=policies.MlpPolicy, env=env, nsteps=64, lr=0.003, gamma=0.0, total_timesteps=1280)
    assert model.sess.run(model.act_model.pd.mean, {model.act_model.X: np.zeros((2, 1))}) == pytest.approx(1, abs=0.3)
    assert "model/pi_fc1/w" in tf.trainable_variables()[0].name


def test_ppo_takes_a_class_with_its_own_keywords_and_loads_a_list_of_weights():
    from baselines.ppo2 import policies, ppo2

    class Own(policies.MlpPolicy):
        def step(self, ob, state, mask):
            return super().step(ob)

    model = ppo2.learn(policy=Own, env=DummyVecEnv([Aim]), nsteps=4, noptepochs=1, total_timesteps=4)
    Path("weights").write_bytes(pickle.dumps([np.ones(it.shape) for it in tf.trainable_variables()]))
    model.load("weights")
    assert U.GetFlat(tf.trainable_variables())().min() == 1


def test_microbatches_take_the_step_of_the_whole_minibatch():
    from baselines.ppo2 import ppo2
    from baselines.ppo2.microbatched_model import MicrobatchedModel

    weights = []
    for model_fn in (ppo2.Model, functools.partial(MicrobatchedModel, microbatch_size=2)):
        with tf.Graph().as_default(), U.single_threaded_session():
            how = dict(network="mlp", num_layers=1, nsteps=16, max_grad_norm=None, total_timesteps=16, seed=0)
            ppo2.learn(env=DummyVecEnv([Aim]), model_fn=model_fn, **how)
            weights.append(U.GetFlat(tf.trainable_variables())())
    np.testing.assert_allclose(*weights, atol=1e-5)


def learned_by(script):
    """The names of the variables, after this script has called `learn` from a file of its own."""
    from baselines.ppo2 import ppo2

    path = Path("script.py").resolve()
    path.write_text(script)
    with tf.Graph().as_default(), U.single_threaded_session():
        learn = functools.partial(ppo2.learn, env=DummyVecEnv([Aim]), network="mlp", nsteps=4, total_timesteps=4)
        runpy.run_path(str(path), {"learn": learn, "tf": tf})
        return [it.name for it in tf.trainable_variables()]


@pytest.mark.parametrize(
    ("script", "scope"),
    [
        ("learn(num_hidden=8); tf.trainable_variables('ppo2_model')", "ppo2_model"),
        ("learn(); tf.get_default_graph().get_tensor_by_name('ppo2_model/pi/w:0')", "ppo2_model"),
        ("learn(); other = dict(model_fn=None)", "ppo2_model"),
        ("ppo2_model = learn(); ppo2_model.save('ppo2_model')", "pi"),
        ("learn(target_kl=0.1); other = dict(model_fn=None)", "pi"),
    ],
)
def test_a_file_that_counts_on_baselines_model_gets_it(script, scope):
    assert {name.partition("/")[0] for name in learned_by(script)} == {scope}


def test_baselines_model_is_evaluated_and_calls_the_scripts_functions():
    from baselines.common.vec_env import VecMonitor
    from baselines.ppo2 import ppo2

    calls = []
    hooks = dict(init_fn=lambda: calls.append("init"), update_fn=calls.append, eval_env=VecMonitor(DummyVecEnv([Aim])))
    with tf.Graph().as_default(), U.single_threaded_session(), logger.scoped_configure("logs", ["csv"]):
        ppo2.learn(env=DummyVecEnv([Aim]), network="mlp", nsteps=8, total_timesteps=16, model_fn=ppo2.Model, **hooks)
    assert calls == ["init", 1, 2]
    assert float(read_progress("logs")[0]["eval_eplenmean"]) == 5


@pytest.mark.parametrize("name", ["a2c", "ppo2", "trpo_mpi"])
def test_keywords_that_baselines_dropped_beside_a_network_function_are_dropped(name, monkeypatch):
    from baselines.common.models import mlp

    warnings, learn = [], importlib.import_module(f"baselines.{name}.{name}").learn
    monkeypatch.setattr(logger, "warn", warnings.append)
    given = dict(env=DummyVecEnv([Aim]), total_timesteps=0, gamma=0.5, clip_vf=True)
    with tf.Graph().as_default(), U.single_threaded_session():
        assert learn(network=lambda x: mlp()(x), **given).settings.gamma == 0.5
        assert sum("clip_vf can have no effect" in text for text in warnings) == 1
        with pytest.raises(ValueError, match="clip_vf"):
            learn(network="mlp", **given)


def test_a_copy_of_build_policy_finds_the_running_filter():
    from baselines.common.policies import _normalize_clip_observation

    with tf.Graph().as_default(), U.single_threaded_session() as session:
        clipped, rms = _normalize_clip_observation(tf.constant([[-90.0], [13.0], [90.0]]), [-2, 3])
        U.initialize()
        rms.update(np.tile([[8.0], [12.0]], (5000, 1)))
        np.testing.assert_allclose(session.run(clipped), [[-2], [1.5], [3]], atol=1e-3)


def test_a_policy_is_made_from_an_env():
    from baselines.common.policies import PolicyWithValue

    X = tf.placeholder(tf.float32, [None, 1])
    pi = PolicyWithValue(env=Aim(), observations=X, latent=X, twice=2 * X)
    U.initialize()
    assert (pi.step(np.ones((3, 1)))[0].shape, U.eval(pi.twice, {X: [[2]]})) == ((3, 1), 4)


def test_the_helpers_of_2017(session):
    images = U.Uint8Input([3])
    y = U.dense(images.get(), 2, "out", tf.ones_initializer())
    picked = U.fancy_slice_2d(tf.constant(ROWS), [4, 1], [2, 0])
    U.initialize()
    assert U.function([images], y)(np.array([[255, 255, 0]], np.uint8)).tolist() == [[2, 2]]
    assert [it.op.name for it in U.scope_vars("out")] == ["out/w", "out/b"]
    np.testing.assert_array_equal(U.eval(picked), ROWS[[4, 1], [2, 0]])
    np.testing.assert_allclose(U.eval(U.std(ROWS, axis=0)), ROWS.std(0), rtol=1e-5)
    rows = tf.placeholder(tf.float32, [None, 3])
    np.testing.assert_allclose(U.mem_friendly_function([], [rows], U.sum(rows, 0), 5)(ROWS), ROWS.mean(0), atol=1e-6)


def test_the_filter_of_2017():
    from baselines.common.filters import StackFilter, ZFilter

    normalise = ZFilter((3,))
    last = [normalise(row) for row in ROWS][-1]
    np.testing.assert_allclose(last, (ROWS[-1] - ROWS.mean(0)) / ROWS.std(0, ddof=1), atol=1e-5)
    stack = StackFilter(3)
    assert [stack(np.array([it])).tolist() for it in (1, 2)] == [[1, 1, 1], [1, 1, 2]]


def test_the_logger_of_2018():
    with logger.ProfileKV("sampling"):
        pass
    assert "wait_sampling" in logger.getkvs()


@needs("stable_baselines")
@pytest.mark.parametrize("file", ["model.zip", "model.pkl"])
def test_stable_baselines_loads_what_it_saved_on_python_3_7(file):
    from stable_baselines import PPO2

    folder = CHECKPOINTS / "sb_ppo2_Pendulum-v0"
    model, probe = PPO2.load(str(folder / file), n_cpu_tf_sess=1), np.load(folder / "probe.npz")
    np.testing.assert_allclose(model.predict(probe["obs"], deterministic=True)[0], probe["action"], atol=1e-5)


@needs("stable_baselines")
def test_its_logger_writes_for_tensorboard():
    from stable_baselines import logger

    with logger.ScopedConfigure("theirs", ["tensorboard"]):
        logger.logkv("score", 3)
        logger.dumpkvs()
    events = tf.train.summary_iterator(str(next(Path("theirs/tb").iterdir())))
    assert [(value.tag, value.simple_value) for event in events for value in event.summary.value] == [("score", 3)]


def test_ddpgs_loop_of_2018_logs_what_baselines_did():
    from baselines.ddpg import models, noise, training

    parts = dict(actor=models.Actor(2, layer_norm=True), critic=models.Critic(), memory=EveryThird(25, (2,), (3,)))
    parts.update(param_noise=None, action_noise=noise.OrnsteinUhlenbeckActionNoise(np.zeros(2), np.full(2, 0.3)))
    off = dict.fromkeys(["render", "render_eval", "normalize_returns", "popart"], False)
    counts = dict(nb_epochs=3, nb_epoch_cycles=2, nb_train_steps=3, nb_rollout_steps=10, nb_eval_steps=8, batch_size=8)
    rates = dict(reward_scale=0.5, critic_l2_reg=0.01, actor_lr=1e-3, critic_lr=1e-2, gamma=0.9, clip_norm=2.0)
    with weights_by_name(), logger.scoped_configure("logs", ["csv"]):
        training.train(Point(), normalize_observations=True, eval_env=Point(), **parts, **off, **counts, **rates)
    row = read_progress("logs")[-1]
    expected = {
        "rollout/return": -35.37677,
        "train/loss_critic": 2.89927,
        "reference_Q_mean": -2.1551,
        "total/steps": 60,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=2e-3)
    assert row["eval/episodes"] == 2


def test_her_of_2018_keeps_every_step_and_pickles_its_policy():
    from baselines.her.experiment import train

    small = dict(hidden=8, layers=1, batch_size=16, n_cycles=2, n_batches=2, n_test_rollouts=1)
    with weights_by_name():
        train.launch("PointWithGoal-v0", "logs", 1, 1, 0, "future", 5, True, small)
    assert read_progress("logs")[0]["train/episode"] == 4
    assert Path("logs/policy_best.pkl").exists()


def a_batch():
    rng = np.random.RandomState(3)
    obs, returns, actions = rng.randint(0, 3, (10, 4)), rng.randn(10).astype("f"), rng.randint(3, size=10)
    return obs, None, returns, np.zeros(10), actions, rng.randn(10).astype("f")


SPACES = gym.spaces.Box(-9, 9, (4,)), gym.spaces.Discrete(3)


@needs("stable_baselines")
def test_acktr_steps_as_baselines_does(monkeypatch):
    from baselines.acktr import own_model
    from baselines.common.policies import build_policy

    monkeypatch.setattr(own_model, "tf", view(tf, random_normal=lambda _: tf.constant(drawn_by_name([10], "n"))))
    policy = build_policy(SimpleNamespace(observation_space=SPACES[0], action_space=SPACES[1]), "mlp", num_hidden=8)
    with weights_by_name():
        model = own_model.Model(policy, *SPACES, 2, 1000, nsteps=5, lr=0.02, is_async=False)
        losses = [model.train(*a_batch()) for _ in range(20)]
    assert losses[-1] == pytest.approx([-1.43753, 0.50828, 0.85813], rel=2e-3)


def test_a_loaded_model_acts_as_baselines_did():
    from baselines import deepq
    from baselines.a2c import a2c

    env, small = DummyVecEnv([lambda: gym.make("CartPole-v0")]), dict(total_timesteps=0, num_layers=0)
    deepq.learn(env, "mlp", **small).save("model")
    assert deepq.learn(env, "mlp", load_path="model", **small).epsilon == 0.02
    assert (a2c.learn("lstm", env, total_timesteps=0, nlstm=2).initial_state == []) is False


def test_a2c_of_2018_steps_as_baselines_did():
    from baselines.a2c import a2c, policies

    with weights_by_name():
        model = a2c.Model(policies.MlpPolicy, *SPACES, 2, 5, lr=0.05, total_timesteps=100)
        for variable in tf.trainable_variables():  # which had no outer scope
            variable.load(drawn_by_name(variable.shape.as_list(), variable.op.name.replace("a2c_model/", "")))
        losses = [model.train(*a_batch()) for _ in range(3)]
    assert losses[-1] == pytest.approx([-1.29409, 2.12854, 0.69947], rel=2e-3)


class StackedPolicy:
    """As a script wrote one in 2017, when a layer ended with a ReLU unless it was told otherwise."""

    def __init__(self, sess, ob_space, ac_space, nenv, nsteps, nstack, reuse=False):
        self.X = tf.placeholder(tf.float32, [nenv * nsteps, ob_space.shape[0] * nstack])
        with tf.variable_scope("model", reuse=reuse):
            self.hidden = a2c_utils.fc(self.X, "fc1", nh=8)
            self.pi = a2c_utils.fc(self.hidden, "pi", ac_space.n, act=lambda x: x)
            self.vf = a2c_utils.fc(self.hidden, "v", 1, act=lambda x: x)
        action, self.initial_state = a2c_utils.sample(self.pi), []
        self.step = lambda ob, *_: (*sess.run([action, self.vf[:, 0]], {self.X: ob}), [])
        self.value = lambda ob, *_: sess.run(self.vf[:, 0], {self.X: ob})


def test_a2c_of_2017_stacks_frames():
    from baselines.a2c import a2c

    env = DummyVecEnv([lambda: gym.make("CartPole-v0")] * 2)
    model = a2c.Model(StackedPolicy, env.observation_space, env.action_space, 2, 5, 3, 1)
    obs, *others = a2c.Runner(env, model, nsteps=5, nstack=3, gamma=0.9).run()
    np.testing.assert_array_equal(obs[1, :8], obs[0, 4:])
    assert np.isfinite(model.train(obs, *others)).all()
    assert U.eval(model.train_model.hidden, {model.train_model.X: obs}).min() == 0
    with weights_by_name():
        assert a2c.learn(StackedPolicy, env, 0, total_timesteps=20).step_model.X.shape == (2, 16)


@needs("stable_baselines")
@pytest.mark.parametrize("alg", ["acer", "acktr"])
def test_acer_and_acktr_load_what_they_saved(alg):
    from baselines.run import get_learn_function

    env, probe = DummyVecEnv([lambda: gym.make("CartPole-v0")]), np.ones((1, 4))
    learn = functools.partial(get_learn_function(alg), network="mlp", env=env, num_layers=1, nsteps=5)
    model = learn(seed=0, total_timesteps=100, **({"replay_start": 50} if alg == "acer" else {}))
    model.save("model")
    values = model.step(probe)[1]
    with tf.Graph().as_default(), U.single_threaded_session():
        np.testing.assert_array_equal(learn(seed=1, total_timesteps=0, load_path="model").step(probe)[1], values)


def test_trpos_policy_for_atari_has_two_networks():
    from baselines.trpo_mpi.nosharing_cnn_policy import CnnPolicy

    pi = CnnPolicy("pi", gym.spaces.Box(0, 255, (84, 84, 4)), SPACES[1])
    shapes = {it.op.name: it.shape.as_list() for it in pi.get_trainable_variables()}
    assert (len(shapes), shapes["pi/pol/lin/kernel"], shapes["pi/vf/value/kernel"]) == (16, [1296, 128], [128, 1])
