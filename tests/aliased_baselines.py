"""baselines' earlier forms as a script sees them. test_exec.py runs this file through `exec`."""

import functools
from pathlib import Path

import gym
import numpy as np
import pytest
import tensorflow as tf
from baselines import logger
from baselines.common import tf_util as U
from baselines.common.vec_env import DummyVecEnv
from baselines.gail import behavior_clone, run_mujoco
from baselines.gail import trpo_mpi as gail
from baselines.gail.adversary import TransitionClassifier
from baselines.gail.dataset.mujoco_dset import Dset
from baselines.gail.mlp_policy import MlpPolicy
from helpers import CHECKPOINTS, needs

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
