"""The members of stable-baselines' models. On the legacy stack they are compared with that library's own."""

import io
import json
import sys
import zipfile

import numpy as np
import pytest
import toy_envs
from helpers import ROOT, assert_same_tree, needs
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit import PPO2, Trajectory
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.engine import sb_bridge
from baselines_imit.objects import ExpertDataset, saved_settings
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces

CHECKPOINTS = ROOT / "tests/golden/checkpoints"
HOPPER, PENDULUM = CHECKPOINTS / "sb_ppo2_Hopper-v2/model.zip", CHECKPOINTS / "sb_ppo2_Pendulum-v0/model.zip"
OBS = np.random.default_rng(0).normal(size=(5, 3))
ACTION_SPACES = [spaces.Box(-1, 1, (2,)), spaces.Discrete(3), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]


@pytest.fixture(scope="module")
def pendulum():
    return PPO2.load(PENDULUM)


def env_with(action_space):
    env = toy_envs.Counter()
    env.action_space = action_space
    return env


def copy_of(path, **settings):
    """A file of stable-baselines with other settings, in memory."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            body = old.read(name)
            new.writestr(name, json.dumps({**json.loads(body), **settings}) if name == "data" else body)
    copy.seek(0)
    return copy


def test_their_file_brings_its_settings():
    model = PPO2.load(HOPPER, custom_objects={"gamma": 0.5, "policy": None}, lam=0.7)
    saved = (model.n_steps, model.nminibatches, model.noptepochs, model.ent_coef, model.learning_rate, model.cliprange)
    assert (saved, model.gamma, model.lam) == ((2048, 32, 10, 0, 3e-4, 0.2), 0.5, 0.7)
    assert saved_settings.read(HOPPER, ["TRPO"]) == ({}, [])  # another algorithm's settings are not taken


@pytest.mark.slow
def test_saved_settings_that_do_not_suit_the_env_stop_only_training():
    model = PPO2.load(copy_of(PENDULUM, n_steps=5), "Pendulum-v0")
    assert (model.predict(OBS)[0].shape, model.nminibatches) == ((5, 1), 4)
    with pytest.raises(UserError, match="must divide"):
        model.learn(20)
    model.set_env(make_vec_env("Pendulum-v0", 4))
    assert model.learn(20).num_timesteps == 20


@pytest.mark.slow
def test_a_schedule_in_their_file_is_told():
    code = {":serialized:": "Y2xhYgpsaW5lYXIKLg=="}  # the function lab.linear
    model = PPO2.load(copy_of(PENDULUM, n_steps=8, learning_rate=code), "Pendulum-v0")
    with pytest.warns(RuntimeWarning, match="holds lr as Python code"):
        model.learn(8)


def test_parameters_have_their_names_and_move_between_models(pendulum):
    with zipfile.ZipFile(PENDULUM) as file:
        names, arrays = json.loads(file.read("parameter_list")), dict(np.load(io.BytesIO(file.read("parameters"))))
    assert list(pendulum.get_parameters()) == [name for name in names if "/q/" not in name]
    for name, value in pendulum.get_parameters().items():
        assert_array_equal(value, arrays[name])

    other = PPO2("MlpPolicy", "Pendulum-v0", dict(net_arch=[32, dict(pi=[16], vf=[24])], act_fun="relu"))
    new, saved = other.get_parameters(), io.BytesIO()
    pendulum.save(saved, cloudpickle=True)
    for source in (arrays, list(pendulum.get_parameters().values()), PENDULUM, io.BytesIO(saved.getvalue())):
        other.load_parameters(new)
        other.load_parameters(source)
        assert_array_equal(other.predict(OBS)[0], pendulum.predict(OBS)[0])
    with pytest.raises(RuntimeError, match="lack model/shared_fc0/w:0"):
        other.load_parameters({"model/pi/b:0": [1.0]})
    other.load_parameters({"model/pi/b:0": [1.0]}, exact_match=False)
    assert other.get_parameters()["model/pi/b:0"] == [1]


@pytest.mark.parametrize("space", ACTION_SPACES, ids=lambda space: type(space).__name__)
@pytest.mark.slow
def test_action_probability_agrees_with_the_distribution(space):
    model, obs = PPO2("MlpPolicy", env_with(space), seed=0), OBS[:, :1]
    model.load_parameters({name: 0.3 + 20 * value for name, value in model.get_parameters().items()})
    actions, form, rows = model.step(obs)[0], model.action_probability(obs), np.arange(len(obs))
    if isinstance(space, spaces.Box):
        factors = np.exp(-(((actions - form[0]) / form[1]) ** 2) / 2) / (form[1] * np.sqrt(2 * np.pi))
    elif isinstance(space, spaces.Discrete):
        factors = form[rows, actions][:, None]
    elif isinstance(space, spaces.MultiDiscrete):
        factors = np.stack([part[rows, chosen] for part, chosen in zip(form, actions.T)], 1)
    else:
        factors = np.where(actions, form, 1 - form)
    assert_allclose(model.action_probability(obs, actions=actions), factors.prod(1, keepdims=True), rtol=1e-4)
    single = model.action_probability(obs[0], actions=actions[0], logp=True)
    assert_allclose(single, np.log(factors[:1].prod(1)), atol=1e-4)


@needs("stable_baselines")
@pytest.mark.skipif(sys.version_info >= (3, 8), reason="stable-baselines needs TensorFlow 1")
@pytest.mark.slow
@pytest.mark.parametrize("space", ACTION_SPACES, ids=lambda space: type(space).__name__)
def test_members_agree_with_stable_baselines(space):
    theirs, obs = sb_bridge.library().PPO2("MlpPolicy", env_with(space), gamma=0.9, n_steps=8, seed=0), OBS[:, :1]
    theirs.load_parameters({name: 0.1 + 20 * value for name, value in theirs.get_parameters().items()})
    theirs.learn(8).save("theirs")
    ours, actions = PPO2.load("theirs"), theirs.predict(obs)[0]
    assert (ours.gamma, ours.n_steps, ours.learning_rate, ours.action_space.shape) == (0.9, 8, 2.5e-4, space.shape)
    assert_same_tree(dict(ours.get_parameters()), {k: v for k, v in theirs.get_parameters().items() if "/q/" not in k})
    for call in (
        lambda model: model.action_probability(obs),
        lambda model: model.action_probability(obs, actions=actions),
        lambda model: [model.action_probability(obs[0], actions=actions[0], logp=True)],
        lambda model: model.proba_step(obs),
        lambda model: model.step(obs, None, None, deterministic=True)[:2],
        lambda model: model.predict(obs, None, None, True)[:1],
    ):
        for our_part, their_part in zip(call(ours), call(theirs)):
            assert np.shape(our_part) == np.shape(their_part)
            assert_allclose(our_part, their_part, rtol=1e-3, atol=1e-5)


def test_their_order_of_arguments_is_understood():
    model = PPO2("MlpLstmPolicy", "Pendulum-v0", dict(n_lstm=4), nminibatches=1, seed=0)
    obs, state = OBS[:1], np.ones((1, 8), np.float32)
    for mask in ([False], [True]):
        with pytest.warns(RuntimeWarning, match="stable-baselines' order"):
            actions, _ = model.predict(obs, state, mask, True)
        assert_array_equal(actions, model.predict(obs, state, mask=mask)[0])
        assert_allclose(model.step(obs, state, mask, deterministic=True)[0], actions, atol=1e-6)
        assert (model.value(obs, state, mask) == model.value(obs)) == mask


def test_set_random_seed_repeats_the_noise_and_the_episodes():
    model, draws = PPO2("MlpPolicy", "Pendulum-v0"), []
    for seed in (3, 3, 4):
        model.set_random_seed(seed)
        draws.append(model.predict(model.get_env().reset(), deterministic=False)[0].item())
    assert draws[0] == draws[1] != draws[2]
    assert (model.observation_space.shape, model.action_space.shape, model.n_envs) == ((3,), (1,), 1)


@pytest.mark.parametrize("env_id", [pytest.param("CartPole-v1", marks=pytest.mark.slow), "Pendulum-v0"])
def test_pretrain_clones(env_id):
    model = PPO2("MlpPolicy", env_id, seed=0)
    obs = np.random.default_rng(0).normal(size=(400, *model.observation_space.shape))
    acts = (obs[:, 0] > 0).astype(int) if env_id == "CartPole-v1" else obs[:, :1].clip(-1, 1)
    dataset = ExpertDataset(traj_data=[Trajectory(obs, acts)], batch_size=32, verbose=0)
    assert model.pretrain(dataset, n_epochs=20, learning_rate=0.01) is model
    assert np.abs(model.predict(obs)[0] - acts).mean() < 0.1
    with pytest.raises(UserError, match="its own env"):
        model.pretrain([Trajectory(obs[:, :2], acts)])
