"""What an old script sees. test_exec.py runs this file through `exec`.

On the legacy stack `tf` is TensorFlow 1.15 itself, so there these checks confirm what they expect of the bridge.
"""

import importlib.util
from pathlib import Path

import gym
import gym.envs.classic_control
import numpy as np
import pytest
import tensorflow as tf
import tensorflow.contrib.layers as layers
from gym.envs.mujoco import HopperEnv, mujoco_env
from gym.envs.registration import register
from gym.utils import seeding
from helpers import golden, needs

from baselines_imit.compat import tf_contrib
from baselines_imit.runtime.gym import IS_OLD_GYM

needs_keras = pytest.mark.skipif(
    not IS_OLD_GYM and importlib.util.find_spec("tf_keras") is None, reason="needs tf-keras"
)
IMAGES = np.random.RandomState(0).randn(4, 6, 6, 2).astype(np.float32)
ROWS = IMAGES[:, 0, :, 0]
SLIDER = """<mujoco><option gravity="0 0 0" timestep="0.1"/><include file="body.xml"/>
<actuator><motor joint="x" ctrlrange="-2 2"/></actuator><sensor><jointvel joint="x"/></sensor></mujoco>"""
SLIDER_BODY = """<mujoco><worldbody><body name="cart"><joint name="x" type="slide" axis="1 0 0"/>
<geom type="capsule" size="0.1 0.1" mass="4"/></body></worldbody></mujoco>"""
current_only = pytest.mark.skipif(IS_OLD_GYM, reason="the legacy stack has the real thing")


def evaluated(session, tensor):
    session.run(tf.global_variables_initializer())
    return session.run(tensor)


def names():
    return sorted(variable.op.name for variable in tf.global_variables())


def test_the_graph_api_is_that_of_version_1():
    x = tf.placeholder(tf.float32, [None, 3])
    assert type(x) is tf.Tensor
    assert x.get_shape()[1].value == 3
    with tf.Session() as session:
        assert session.run(tf.log(x), {x: np.ones((1, 3))}).tolist() == [[0, 0, 0]]
    assert importlib.import_module("tensorflow.compat.v1").layers.dense


def test_functions_are_in_tensorflows_own_dict():
    assert tf.__dict__["placeholder"] is tf.placeholder


def test_tf_layers_and_cells(session):
    with tf.variable_scope("net", reuse=tf.AUTO_REUSE):
        x = tf.layers.flatten(tf.layers.max_pooling2d(tf.layers.conv2d(tf.constant(IMAGES), 3, 3), 2, 2))
        first, again = (tf.layers.dense(x, 5, tf.tanh, name="out") for _ in range(2))
    outputs, _ = tf.nn.dynamic_rnn(tf.contrib.rnn.BasicLSTMCell(7), first[:, None], dtype=tf.float32)
    assert names()[:4] == ["net/conv2d/bias", "net/conv2d/kernel", "net/out/bias", "net/out/kernel"]
    assert evaluated(session, outputs).shape == (4, 1, 7)
    np.testing.assert_array_equal(*session.run([first, again]))
    assert tf.nn.rnn_cell.GRUCell(2).state_size == 2


@pytest.mark.parametrize("layers", [layers, tf_contrib])
def test_contrib_layers(session, layers):
    ones = tf.ones_initializer()
    dense = layers.fully_connected(ROWS, 2, weights_initializer=ones, weights_regularizer=layers.l2_regularizer(0.5))
    normed = layers.fully_connected(ROWS, 3, activation_fn=None, normalizer_fn=layers.layer_norm)
    image = layers.flatten(layers.convolution2d(IMAGES, 1, 3, stride=3, activation_fn=None, weights_initializer=ones))
    assert names() == [
        *("Conv/biases", "Conv/weights", "fully_connected/biases", "fully_connected/weights"),
        *("fully_connected_1/LayerNorm/beta", "fully_connected_1/LayerNorm/gamma", "fully_connected_1/weights"),
    ]
    dense, normed, image, penalty = evaluated(session, [dense, normed, image, tf.losses.get_regularization_loss()])
    np.testing.assert_allclose(dense[:, 0], np.maximum(ROWS.sum(1), 0), atol=1e-5)
    np.testing.assert_allclose([normed.mean(1), normed.std(1)], [[0] * 4, [1] * 4], atol=1e-4)
    np.testing.assert_allclose(image[:, 0], IMAGES[:, :3, :3].sum((1, 2, 3)), atol=1e-4)
    assert penalty == 0.5 * 12 / 2


@pytest.mark.parametrize("layers", [layers, tf_contrib])
def test_contrib_initialisers_have_their_spread(session, layers):
    starts = layers.xavier_initializer(seed=0), layers.variance_scaling_initializer(seed=0)
    xavier, he = session.run([start([400, 200]) for start in starts])
    np.testing.assert_allclose([xavier.max(), he.std()], [(6 / 600) ** 0.5, 0.8796 * (2.6 / 400) ** 0.5], rtol=0.01)


@pytest.mark.parametrize(("x", "correction"), [(ROWS, 1), (IMAGES, 144 / 143)])
@pytest.mark.parametrize("batch_normalization", [tf.layers.batch_normalization, tf_contrib.batch_normalization])
def test_batch_normalization(session, x, correction, batch_normalization):
    training, axes = tf.placeholder(tf.bool, []), tuple(range(x.ndim - 1))
    y = batch_normalization(tf.constant(x), momentum=0.75, training=training)
    made = [variable.op.name.split("/")[-1] for variable in tf.global_variables()]
    assert made == ["gamma", "beta", "moving_mean", "moving_variance"]
    session.run(tf.global_variables_initializer())
    trained, _ = session.run([y, tf.get_collection(tf.GraphKeys.UPDATE_OPS)], {training: True})
    np.testing.assert_allclose(trained, (x - x.mean(axes)) / np.sqrt(x.var(axes) + 1e-3), atol=1e-4)
    expected = (x - 0.25 * x.mean(axes)) / np.sqrt(0.75 + 0.25 * correction * x.var(axes) + 1e-3)
    np.testing.assert_allclose(session.run(y, {training: False}), expected, atol=1e-4)


@pytest.mark.parametrize("percentile", [tf.contrib.distributions.percentile, tf_contrib.percentile])
def test_percentile(session, percentile):
    six = tf.constant([[5.0, 1, 3], [2, 4, 6]])
    medians = [percentile(six, 50), percentile(six[:, :2], 50), percentile(six, 50, interpolation="lower")]
    assert session.run(medians) == [4, 2, 3]
    assert session.run(percentile(six, 100, axis=1, keep_dims=True)).tolist() == [[5], [6]]


@pytest.mark.skipif(not IS_OLD_GYM and importlib.util.find_spec("tf_slim") is None, reason="needs tf-slim")
@needs_keras
def test_slim(session):
    slim = tf.contrib.slim
    with tf.contrib.framework.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm, activation_fn=None):
        y = slim.conv2d(tf.constant(IMAGES), 3, 3)
    y = slim.dropout(y, 0.5, is_training=tf.constant(False))
    np.testing.assert_allclose(evaluated(session, y).std((0, 1, 2)), 1, atol=0.01)


@needs_keras
def test_keras_builds_in_the_graph(session):
    from tensorflow.keras.layers import Dense

    x = tf.placeholder(tf.float32, [None, 6])
    y = tf.keras.Sequential([Dense(2, kernel_initializer="ones")])(x)
    session.run(tf.global_variables_initializer())
    assert len(tf.trainable_variables()) == 2
    np.testing.assert_allclose(session.run(y, {x: ROWS})[:, 0], ROWS.sum(1), atol=1e-5)


def test_a_diagonal_gaussian_and_hyperparameters(session):
    gaussian = tf.contrib.distributions.MultivariateNormalDiag([[0.0, 1]], [[1.0, 2]])
    assert session.run(gaussian.log_prob([[0.0, 3]])) == pytest.approx([-0.5 - np.log(4 * np.pi)])
    assert tf.contrib.training.HParams(lr=0.1, n=2).override_from_dict({"n": 3}).values() == {"lr": 0.1, "n": 3}


def test_ragged_lists_become_arrays_of_objects():
    episodes = np.array([np.zeros((2, 3)), np.zeros((4, 3))])
    assert (episodes.shape, episodes.dtype, episodes[1].shape) == ((2,), object, (4, 3))
    assert np.asarray([(np.zeros(3), 1, False)] * 5).shape == (5, 3)
    with pytest.raises(ValueError, match="sequence"):
        np.array([[1], [1, 2]], float)


def test_scipys_images_are_stretched_to_bytes():
    from scipy.misc import imresize

    assert imresize(np.array([[0.0, 0.5]]), (1, 4), "nearest").tolist() == [[0, 0, 255, 255]]


def test_numpy():
    values = np.zeros(2, np.int)
    values[0] = np.array([np.product([2, 3])])
    assert (values[0], np.float, np.NINF) == (6, float, -np.Inf)
    assert np.array([1], copy=False).shape == (1,)
    assert np.array(values, copy=False) is values is not np.array(values)


@pytest.mark.parametrize(
    "module",
    ["mujoco_py.modder", "baselines.common.azure_utils", pytest.param("tensorflow.contrib.rnn.x", marks=current_only)],
)
def test_a_missing_module_is_named(module):
    with pytest.raises(ImportError, match=f"{module}.* not supplied"):
        importlib.import_module(module)


def test_missing_names_are_named():
    with pytest.raises(AttributeError, match=r"baselines\.common\.tf_util\.gone is not supplied"):
        importlib.import_module("baselines.common.tf_util").gone  # noqa: B018
    with pytest.raises(AttributeError, match=r"sim\.save is not supplied"):
        gym.make("Hopper-v2").sim.save  # noqa: B018
    if not IS_OLD_GYM:
        with pytest.raises(
            AttributeError, match=r"tensorflow\.contrib\.layers\.sparse_column_with_keys is not supplied"
        ):
            tf.contrib.layers.sparse_column_with_keys  # noqa: B018


@pytest.mark.parametrize("env_id", ["Hopper-v2", "Pendulum-v0"])
def test_make_gives_the_old_tasks(env_id):
    env = gym.make(env_id)
    env.seed(1)
    np.testing.assert_allclose(env.reset(), golden(env_id)["reset_obs"][1], atol=1e-12)
    assert len(env.step(np.zeros((1, *env.action_space.shape)))) == 4
    assert env.spec.timestep_limit == gym.spec(env_id).max_episode_steps == golden(env_id)["max_episode_steps"]


@needs("ale_py")
def test_the_registry_gives_each_envs_type():
    types = {spec.id: spec._entry_point.split(":")[0].split(".")[-1] for spec in gym.envs.registry.all()}
    ids = ["Hopper-v1", "Hopper-v2", "Pendulum-v0", "LunarLander-v2", "TetrisNoFrameskip-v4"]
    assert [types[it] for it in ids] == ["mujoco", "mujoco", "classic_control", "box2d", "atari"]
    with pytest.raises(gym.error.UnregisteredEnv, match="Hopper-v2"):
        gym.make("Hoper-v2")
    with pytest.raises(gym.error.Error, match="built in"):
        register("Hopper-v2", entry_point="mine:Hopper")


class Dice(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def seed(self, seed=None):
        self.np_random, seed = seeding.np_random(seed)

    def reset(self):
        return np.array([self.np_random.randint(9)])

    def step(self, action):
        return self.reset(), 1.0, False, {}


def test_an_old_env_is_registered_and_wrapped():
    class Doubled(gym.ObservationWrapper):
        observation = staticmethod(lambda x: 2 * x)

    class Paid(gym.RewardWrapper):
        reward = staticmethod(lambda x: x + 4)

    register("Pusher-v5", entry_point=f"{__name__}:Dice", timestep_limit=2)  # gymnasium has this id too
    env = Paid(Doubled(gym.make("Pusher-v5")))
    env.seed(0)
    rolls = seeding.np_random(0)[0].randint(9, size=3) * 2
    assert env.reset() == rolls[0]
    assert [env.step(0)[:3] for _ in range(2)] == [(rolls[1], 5, False), (rolls[2], 5, True)]


def test_a_constant_set_on_a_classic_task_acts_or_is_refused():
    def pushed(force):
        env = gym.make("CartPole-v1")
        env.unwrapped.force_mag *= force
        env.reset()
        env.unwrapped.state = np.zeros(4)
        return env.step(1)[0][1]

    assert pushed(2) == pytest.approx(2 * pushed(1))
    with pytest.raises(ValueError, match="power is fixed"):
        gym.make("MountainCarContinuous-v0").unwrapped.power = 5.0


class OwnTask(mujoco_env.MujocoEnv):
    def step(self, action):
        self.do_simulation(action, self.frame_skip)
        return self.state_vector(), self.sim.data.qpos[0], False, {}

    def reset_model(self):
        self.set_state(self.init_qpos, self.init_qvel)
        return self.state_vector()


def test_a_copy_of_gyms_hopper_has_the_physics_of_v2():
    """gym's file is in global coordinates, on both stacks."""
    xml = (Path(gym.__file__).parent / "envs" / "mujoco" / "assets" / "hopper.xml").read_text()
    assert 'coordinate="global"' in xml
    Path("own.xml").write_text(xml)
    own, real = OwnTask(str(Path("own.xml").resolve()), 4), gym.make("Hopper-v2").unwrapped
    real.sim.reset()
    assert own.reset().shape == own.observation_space.shape
    for action in np.tile(ROWS[:, :3], (8, 1)):
        own.step(action)
        real.step(action)
    np.testing.assert_allclose(own.state_vector(), real.state_vector(), atol=1e-8)


def test_an_xml_task_keeps_its_own_masses_files_and_sensors():
    Path("assets").mkdir()
    Path("assets/slider.xml").write_text(SLIDER)
    Path("assets/body.xml").write_text(SLIDER_BODY)
    env = OwnTask(str(Path("assets/slider.xml").resolve()), 5)
    env.reset()
    saved = env.sim.get_state()
    assert env.step([2.0])[0][1] == pytest.approx(2 / 4 * env.dt)
    env.sim.forward()
    assert env.sim.data.sensordata[0] == pytest.approx(0.25)
    assert env.get_body_com("cart")[0] == env.sim.data.get_body_xpos("cart")[0] == env.sim.data.qpos[0] > 0
    env.sim.set_state(saved)
    assert not env.state_vector().any()
    with pytest.raises(ValueError, match="Cannot load the MuJoCo model"):
        OwnTask("/gone.xml", 1)


@pytest.mark.parametrize(
    ("name", "model", "frame_skip"),
    [
        *[("Hopper", "hopper", 4), ("HalfCheetah", "half_cheetah", 5), ("Walker2d", "walker2d", 4)],
        *[("Swimmer", "swimmer", 4), ("Ant", "ant", 5), ("Humanoid", "humanoid", 5), ("Reacher", "reacher", 2)],
        ("InvertedDoublePendulum", "inverted_double_pendulum", 5),
    ],
)
@pytest.mark.parametrize("way", ["base constructor", "super", "new sim"])
def test_a_subclass_of_a_v2_task_loads_its_own_model(name, model, frame_skip, way):
    import mujoco_py

    task = getattr(gym.envs.mujoco, f"{name}Env")

    class Own(task):
        def __init__(self):
            if way == "base constructor":
                gym.envs.mujoco.MujocoEnv.__init__(self, f"{model}.xml", frame_skip)
            elif way == "super":
                super(task, self).__init__(f"{model}.xml", frame_skip)
            else:
                super().__init__()
                self.sim = mujoco_py.MjSim(self.model)

    own, real = Own(), gym.make(f"{name}-v2")
    own.seed(1), real.seed(1)
    np.testing.assert_allclose(own.reset(), real.reset(), atol=1e-6)
    for action in np.random.RandomState(0).uniform(-0.4, 0.4, (3, *real.action_space.shape)):
        ours, theirs = own.step(action), real.step(action)
        np.testing.assert_allclose([*ours[0], ours[1]], [*theirs[0], theirs[1]], atol=1e-5)
    np.testing.assert_array_equal(own.sim.data.ctrl, action)


def test_a_copy_of_gyms_registry_leaves_a_subclass_its_own_step():
    for task in (HopperEnv, gym.envs.classic_control.CartPoleEnv):
        assert not hasattr(task, "_step") or task._gym_disable_underscore_compat


def test_a_subclass_whose_model_has_more_bodies_is_paid_for_its_own():
    usual = (Path(mujoco_env.__file__).parent / "assets" / "reacher.xml").read_text()
    Path("more.xml").write_text(usual.replace("<worldbody>", '<worldbody><body name="post" pos="3 3 3"/>'))

    class WithPost(gym.envs.mujoco.ReacherEnv):
        def __init__(self):
            gym.envs.mujoco.MujocoEnv.__init__(self, str(Path("more.xml").resolve()), 2)

    steps = []
    for env in (WithPost(), gym.make("Reacher-v2")):
        env.seed(1)
        env.reset()
        steps.append(np.append(*env.step(np.ones(2))[:2]))
    np.testing.assert_allclose(*steps, atol=1e-5)


@pytest.mark.parametrize("name", ["Hopper", "Walker2d", "Ant", "Humanoid"])
def test_a_subclass_of_a_v3_task_can_use_and_replace_the_terms_of_its_reward(name):
    task = getattr(importlib.import_module(f"gym.envs.mujoco.{name.lower()}_v3"), f"{name}Env")

    class Costly(task):
        healthy_reward, done = 0.0, True

        def control_cost(self, action):
            return super().control_cost(action) + 7

    costly, usual = Costly(), task()
    steps = []
    for env in (costly, usual):
        env.seed(0)
        env.reset()
        steps.append(env.step(np.full(env.action_space.shape, 0.1)))
    assert steps[0][1] == pytest.approx(steps[1][1] - usual.healthy_reward - 7)
    assert (steps[0][2], steps[1][2], usual.done) == (True, False, False)


@pytest.mark.parametrize("computed", [False, True])
def test_ant_v3_shows_its_contact_forces_to_a_subclass(computed):
    from gym.envs.mujoco.ant_v3 import AntEnv

    env = AntEnv(contact_forces=computed)
    env.reset()
    for _ in range(20):
        obs = env.step(np.zeros(8))[0]
    assert env.contact_forces.ravel().tolist() == obs[27:].tolist()
    assert (env.contact_cost > 0) == computed


def test_a_subclass_that_observes_in_float32_has_such_a_space():
    class Narrow(HopperEnv):
        def _get_obs(self):
            return super()._get_obs().astype(np.float32)

    assert (Narrow().observation_space.dtype, HopperEnv().observation_space.dtype) == (np.float32, np.float64)


def test_a_subclass_that_changes_its_frame_skip_is_paid_for_its_speed():
    env = gym.envs.mujoco.HalfCheetahEnv()
    env.frame_skip = 10
    env.reset()
    before, info = env.sim.data.qpos[0], env.step(np.ones(6))[3]
    assert info["reward_run"] == pytest.approx((env.sim.data.qpos[0] - before) / 0.1)


def test_a_subclass_of_a_v2_task_decides_what_is_observed():
    class Blind(HopperEnv):
        def _get_obs(self):
            return super()._get_obs()[:5]

    env = Blind()
    assert env.observation_space.shape == env.reset().shape == env.step(np.zeros(3))[0].shape == (5,)
