"""baselines' convolutional and recurrent policies, and its deepq."""

import io
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from foreign import probes
from helpers import FOREIGN
from made_models import model_of_network
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit import load_policy
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.formats.files import read_model
from baselines_imit.ppo2 import ppo2
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.runtime.tf import tf


def actions_of(policy):
    obs, state, actions = probes.observations(policy.observation_space), None, []
    for step in range(probes.STEPS):
        action, state = policy.predict(obs[step], state, mask=probes.episode_starts(step))
        actions.append(action)
    return np.array(actions)


@pytest.mark.parametrize(
    ("network", "shape"),
    [
        ("cnn_small()", (23, 30, 2)),
        ("impala_cnn(depths=[2, 3])", (9, 14, 3)),
        pytest.param("lstm(nlstm=3)", (5,), marks=pytest.mark.slow),
        pytest.param("lstm(nlstm=3, layer_norm=True)", (5,), marks=pytest.mark.slow),
        pytest.param("cnn_lstm(nlstm=2)", (44, 36, 1), marks=pytest.mark.slow),
    ],
)
def test_numpy_runs_a_network_as_tensorflow_does_and_finds_it_again_for_training(network, shape):
    ours, path = model_of_network(network, shape)
    theirs = read_model(path).fitted_to(ours)
    wanted = actions_of(load_policy(ours))
    assert np.ptp(wanted, axis=(0, 1)).max() > 1e-3
    assert_allclose(actions_of(theirs.policy()), wanted, atol=1e-5)
    assert theirs.network == network
    np.testing.assert_equal(theirs.variables, ours.variables)


@pytest.mark.parametrize(("shape", "cells"), [((84, 84, 4), 7 * 7), ((96, 96, 3), 8 * 8), ((210, 160, 3), 22 * 16)])
@pytest.mark.parametrize("value_first", [False, True])
def test_the_oldest_cnn_files_are_lists_whose_image_size_is_inferred(shape, cells, value_first):
    trunk = [
        (8, 8, shape[2], 2),
        (1, 2, 1, 1),
        (4, 4, 2, 2),
        (1, 2, 1, 1),
        (3, 3, 2, 2),
        (1, 2, 1, 1),
        (2 * cells, 6),
        6,
    ]
    head, value = [np.zeros((6, 6)), np.arange(6.0) == 4], [np.zeros((6, 1)), np.zeros(1)]
    arrays = [*map(np.ones, trunk), *(value + head if value_first else head + value)]
    Path("00001").write_bytes(pickle.dumps([array.astype(np.float32) for array in arrays]))
    assert load_policy("00001").predict(np.zeros(shape, np.uint8))[0] == 4


class Blank(gym.Env):
    def __init__(self, model):
        self.observation_space, self.action_space = model.observation_space, model.action_space

    def reset(self):
        return np.zeros(self.observation_space.shape, self.observation_space.dtype)

    def step(self, action):
        return self.reset(), 0.0, False, {}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sb-ppo2-cnn-lnlstm", "sb3-ppo-cnn"])
def test_a_learner_starts_from_another_librarys_convolutional_policy(name):
    model = read_model(FOREIGN / "models" / f"{name}.gz")
    env, settings = DummyVecEnv([lambda: Blank(model)]), dict(nsteps=4, nminibatches=1, network=model.network)
    learner = ppo2.learn(env=env, total_timesteps=0, load_path=model, **settings)
    assert_allclose(actions_of(learner.agent.actor()), actions_of(model.policy()), atol=2e-5)


class QNetwork:
    """deepq's variables, made while their outputs are worked out. All layers are as wide as the actions."""

    def __init__(self):
        self.rng = np.random.RandomState(0)
        self.obs = self.rng.normal(size=(200, 6)).astype(np.float32)
        self.variables = {"deepq/eps:0": np.float32(0.02)}

    def variable(self, name, *shape):
        spread = 0.1 if name.endswith(("/b", "/biases", "/beta")) else 1.0
        for scope in ("target_q_func", "perturbed_q_func", "q_func"):
            value = self.variables[f"deepq/{scope}/{name}:0"] = self.rng.normal(0, spread, shape).astype(np.float32)
        return value

    def dense(self, name, x, width=6, parts=("weights", "biases")):
        return x @ self.variable(f"{name}/{parts[0]}", x.shape[1], width) + self.variable(f"{name}/{parts[1]}", width)

    def stream(self, scope, x, width, layer_norm):
        for suffix in ("", "_1"):
            x = self.dense(f"{scope}fully_connected{suffix}", x)
            if layer_norm:
                beta, gamma = (self.variable(f"{scope}LayerNorm{suffix}/{part}", 6) for part in ("beta", "gamma"))
                x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gamma + beta
            x = np.maximum(x, 0)
        return self.dense(f"{scope}fully_connected_2", x, width)


def write_act(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    Path("act.pkl").write_bytes(pickle.dumps((packed.getvalue(), {"q_func": None, "num_actions": 6})))


@pytest.mark.parametrize("layer_norm", [False, True])
def test_a_dueling_deepq_chooses_the_best_action_from_either_file(layer_norm, inspect):
    net = QNetwork()
    latent = np.tanh(net.dense("mlp_fc0", net.obs, parts="wb"))
    advantages = net.stream("action_value/", latent, 6, layer_norm)
    values = net.stream("state_value/", latent, 1, layer_norm) + advantages - advantages.mean(1, keepdims=True)
    Path("variables").write_bytes(pickle.dumps(net.variables))
    write_act({"model": pickle.dumps(net.variables)})
    assert len(set(values.argmax(1))) > 1
    for path in ("variables", "act.pkl"):
        assert_array_equal(load_policy(path).predict(net.obs)[0], values.argmax(1))
        assert (inspect(path)["format"], inspect(path)["trainable"]) == ("baselines deepq", False)


def test_the_older_save_act_holds_a_checkpoint(session):
    net = QNetwork()
    values = net.stream("", net.obs, 6, layer_norm=True)
    variables = [tf.Variable(value, name=name[:-2]) for name, value in net.variables.items()]
    session.run(tf.variables_initializer(variables))
    tf.train.Saver(variables).save(session, "saved/model", write_meta_graph=False)
    write_act({path.name: path.read_bytes() for path in Path("saved").iterdir()})
    for path in ("saved", "act.pkl"):
        assert_array_equal(load_policy(path).predict(net.obs)[0], values.argmax(1))
    one_hot = SimpleNamespace(observation_space=spaces.Discrete(6), action_space=spaces.Discrete(6))
    policy = read_model("act.pkl").fitted_to(one_hot).policy()
    assert_array_equal(policy.predict(np.arange(6))[0], policy.act(np.eye(6)))


@pytest.mark.parametrize(
    ("shapes", "reason"),
    [
        ({"m/pi/mlp_fc0/w": (3, 4), "m/pi/attention/w": (4, 4), "m/pi/w": (4, 2)}, "what pi/attention/w does"),
        ({"m/pi/c1/w": (5, 5, 3, 4), "m/pi/fc1/w": (4, 4), "m/pi/w": (4, 2)}, "whose strides it does not record"),
        ({"m/pi/mlp_fc0/w": (3, 4), "m/pi/w": (8, 2)}, "laid out for a custom network"),
        ({"m/l1/w": (3, 4), "m/l2/w": (4, 2)}, "laid out for a custom network"),
        ({"m/pi_fc1/w": (3, 4), "m/out/w": (4, 2)}, "whose output layer has none of the names"),
        ({"main/pi/dense/kernel": (3, 4)}, r"TensorFlow variables \(main/pi/dense/kernel"),
    ],
)
def test_a_custom_network_is_refused_as_one(shapes, reason):
    variables = {name: np.ones(shape) for name, shape in shapes.items()}
    variables.update({f"{name.rpartition('/')[0]}/b": np.ones(shape[-1]) for name, shape in shapes.items()})
    Path("model").write_bytes(pickle.dumps(variables))
    with pytest.raises(UserError, match=f"Cannot use the model model: .*{reason}"):
        load_policy("model")
