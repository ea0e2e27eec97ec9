"""Observations are normalised once, and no statistics are lost, in whatever order models and VecNormalize meet."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import ROOT
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit import PPO2, envs, load_policy
from baselines_imit.callbacks import evaluate_policy
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize
from baselines_imit.common.vec_env.vec_normalize import sync_envs_normalization
from baselines_imit.demos import generate_trajectories, min_episodes, rollout
from baselines_imit.runtime.errors import UserError

THEIRS = ROOT / "tests/golden/checkpoints/sb_ppo2_Hopper-v2"
OBS = np.random.default_rng(0).normal(size=(5, 3))


def pendulum(count=1, seed=0):
    return make_vec_env("Pendulum-v0", count, seed, env_kwargs={"max_episode_steps": 30})


def hopper():
    return make_vec_env("Hopper-v2", 1, 0)


def score_of_a_loop(model, env, alter=lambda obs: obs):
    """The return of one episode from the seed 0, played as scripts for stable-baselines do."""
    env.seed(0)
    obs, total, done = env.reset(), 0.0, False
    while not done:
        obs, _, (done,), _ = env.step(model.predict(alter(obs))[0])
        total += env.get_original_reward()[0]
    return total


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model that was trained behind a VecNormalize, and its file."""
    model = PPO2("MlpPolicy", VecNormalize(pendulum()), n_steps=64, learning_rate=0.01, seed=0).learn(128)
    model.get_env().training = False
    path = tmp_path_factory.mktemp("trained") / "model.zip"
    model.save(path)
    return model, path


@pytest.mark.parametrize("wrapper", ["its own", "a new one"])
@pytest.mark.parametrize("alter", [lambda obs: obs, lambda obs: obs.astype(np.float32), lambda obs: obs[0].tolist()])
def test_a_loop_on_a_vec_normalize_scores_as_evaluate(trained, wrapper, alter):
    model, path = trained
    env = model.get_env() if wrapper == "its own" else VecNormalize(pendulum())
    wanted = rollout.evaluate(load_policy(path), envs.make("Pendulum-v0", max_episode_steps=30), 1).return_mean
    assert score_of_a_loop(model, env, alter) == pytest.approx(wanted, rel=1e-5)
    assert score_of_a_loop(load_policy(path), env, alter) == pytest.approx(wanted, rel=1e-5)


def test_raw_and_kept_observations_give_the_same_actions(trained):
    model, path = trained
    env, normalized, raw = model.get_env(), [], []
    env.reset()
    for _ in range(20):
        normalized.append(env.step([[1.0]])[0])
        raw.append(env.get_original_obs())
    wanted = load_policy(path).predict(np.concatenate(raw))[0]
    assert_array_equal(model.predict(np.concatenate(raw))[0], wanted)
    assert_array_equal(model.predict(np.concatenate(normalized))[0], wanted)
    assert_array_equal(model.predict(env.normalize_obs(OBS))[0], model.predict(OBS)[0])
    assert_array_equal(model.action_probability(normalized[0]), model.action_probability(raw[0]))


def test_a_callback_reads_the_raw_step_from_the_wrapper():
    env, seen = VecNormalize(DummyVecEnv([toy_envs.Counter])), []
    PPO2("MlpPolicy", env, n_steps=4).learn(
        4, lambda *_: seen.append((env.get_original_obs(), env.get_original_reward()))
    )
    assert seen == [(1, 1), (2, 2), (3, 3), (4, 4)]


def test_altered_observations_are_told(trained):
    model, _ = trained
    with pytest.warns(RuntimeWarning, match="normalised twice"):
        score_of_a_loop(model, model.get_env(), lambda obs: obs + 0.01)


def test_a_raw_number_that_equals_a_normalised_one_stays_raw():
    env = VecNormalize(DummyVecEnv([toy_envs.Counter]), training=False)
    env.ob_rms.mean, env.ob_rms.var = np.array([1.0]), np.array([4.0])
    model, five = PPO2("MlpPolicy", env), np.array([[5.0]])
    before = model.action_probability([[2.0]])
    two = env.normalize_obs(five)
    assert_array_equal(model.action_probability([[2.0]]), before)
    assert_array_equal(model.action_probability(two), model.action_probability(five))


@pytest.mark.filterwarnings("ignore:.*has no observation statistics")
@pytest.mark.parametrize(
    "order",
    [
        "before",
        "no env",
        "running averages after",
        *(pytest.param(order, marks=pytest.mark.slow) for order in ("set_env", "assigned after")),
    ],
)
@pytest.mark.slow
def test_their_statistics_count_whenever_they_are_loaded(order):
    loaded = VecNormalize.load(THEIRS / "vecnormalize.pkl", hopper())
    mean = loaded.obs_rms.mean.copy()
    env = VecNormalize(hopper()) if "after" in order else loaded
    env.training = False
    model = PPO2.load(THEIRS / "model.zip", None if order in ("set_env", "no env") else env)
    if order == "set_env":
        model.set_env(env)
    elif order == "running averages after":
        env.load_running_average(THEIRS)
    elif order == "assigned after":
        env.obs_rms = loaded.obs_rms
    assert_array_equal(env.obs_rms.mean, mean)

    policy = load_policy(THEIRS / "model.zip", stats=THEIRS / "obs_rms.pkl")
    wanted = pytest.approx(rollout.evaluate(policy, envs.make("Hopper-v2"), 1).return_mean, rel=1e-4)
    assert score_of_a_loop(model, env) == wanted
    env.seed(0)
    assert evaluate_policy(model, env, 1)[0] == wanted
    env.seed(0)
    assert generate_trajectories(model, env, min_episodes(1), deterministic_policy=True)[0].episode_return == wanted


def test_loaded_statistics_outrank_a_models_and_fitted_ones_do_not(trained):
    model, path = trained
    fitted = VecNormalize(pendulum())
    fitted.warm_up(200, seed=0)
    fitted.save("statistics")
    loaded = VecNormalize.load("statistics", pendulum())
    loaded.reset()
    mean = loaded.obs_rms.mean.copy()
    with pytest.warns(RuntimeWarning, match="stay in force"):
        PPO2.load(path, loaded)
    assert_array_equal(loaded.obs_rms.mean, mean)
    assert_array_equal(PPO2.load(path, fitted).predict(OBS)[0], model.predict(OBS)[0])
    assert fitted.statistics() == model.get_env().statistics()


@pytest.mark.slow
def test_a_second_model_on_the_env_leaves_the_first_its_statistics(trained):
    env = VecNormalize(pendulum(seed=1))
    first = PPO2("MlpPolicy", env, n_steps=16, seed=0).learn(16)
    actions = first.predict(OBS)[0]
    second = PPO2.load(trained[1], env)
    assert_array_equal(first.predict(OBS)[0], actions)
    first.learn(16)
    assert env.obs_rms.count == pytest.approx(32, abs=0.01)
    assert_array_equal(second.predict(OBS)[0], trained[0].predict(OBS)[0])


@pytest.mark.slow
def test_weights_fitted_to_raw_observations_keep_them_and_new_weights_do_not():
    model = PPO2("MlpPolicy", pendulum(), n_steps=16).learn(16)
    actions = model.predict(OBS)[0]
    with pytest.warns(RuntimeWarning, match="passes observations on raw"):
        model.set_env(VecNormalize(pendulum()))
    assert_array_equal(model.predict(OBS)[0], actions)

    new = PPO2("MlpPolicy", pendulum(), n_steps=16)
    new.set_env(VecNormalize(pendulum()))
    assert new.learn(16).get_env().statistics()["ob_rms"]["count"] == pytest.approx(16, abs=0.01)


@pytest.mark.slow
def test_a_filter_in_the_graph_is_not_doubled_by_its_own_statistics():
    model = PPO2("MlpPolicy", pendulum(), n_steps=16, normalize_observations=True).learn(16)
    actions, env = model.predict(OBS)[0], VecNormalize(pendulum())
    env.ob_rms = kept = model.agent.statistics()[0]
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model.set_env(env)
    assert_array_equal(model.predict(OBS)[0], actions)
    assert env.ob_rms is kept


@pytest.mark.parametrize(("switch", "rms"), [("norm_obs", "obs_rms"), ("norm_reward", "ret_rms")])
def test_a_switch_keeps_its_statistics(switch, rms):
    always, late = VecNormalize(pendulum()), VecNormalize(pendulum(), **{switch: False})
    for env in (always, late):
        env.warm_up(20, seed=0)
    late.save("statistics")
    loaded = VecNormalize.load("statistics", pendulum())
    assert not getattr(loaded, switch)
    for env in (late, loaded):
        setattr(env, switch, True)
        assert env.statistics() == always.statistics()

    never = VecNormalize(pendulum(), ob=False, ret=False)
    assert getattr(never, rms) is None
    setattr(never, switch, True)
    assert isinstance(getattr(never, rms), RunningMeanStd)


def test_statistics_travel_by_folder_by_pickle_and_by_sync():
    source, by_folder, by_sync = (VecNormalize(DummyVecEnv([toy_envs.Counter])) for _ in range(3))
    source.warm_up(20, seed=0)
    source.save_running_average("folder")
    by_folder.load_running_average("folder")
    sync_envs_normalization(source, by_sync)
    by_pickle = pickle.loads(pickle.dumps(source))
    by_pickle.set_venv(DummyVecEnv([toy_envs.Counter] * 2))
    for env in (by_folder, by_sync, by_pickle):
        assert env.statistics() == source.statistics()
    assert_allclose(pickle.loads(Path("folder/obs_rms.pkl").read_bytes()).mean, source.obs_rms.mean)
    assert_allclose(source.unnormalize_obs(by_pickle.normalize_obs(np.array([3.0]))), [3])
    with pytest.raises(UserError, match="do not fit"):
        VecNormalize(pendulum()).load_running_average("folder")
