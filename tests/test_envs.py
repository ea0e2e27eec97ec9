import json

import numpy as np
import pytest
import toy_envs
from helpers import TESTS, golden

from baselines_imit import envs
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.core.gym import spaces
from baselines_imit.core.tasks import BUILT_IN
from baselines_imit.envs.seeding import np_random


@pytest.mark.parametrize("recording", ["Hopper-v2", "Hopper-v2-policy"])
def test_one_hopper_step_matches_the_original(recording):
    data, env = golden(recording), envs.make("Hopper-v2").unwrapped
    for t, action in enumerate(data["action"]):
        env.set_state(data["qpos"][t], data["qvel"][t])
        env.data.qacc_warmstart[:] = data["qacc_warmstart"][t]
        obs, reward, done, _ = env.step(action)
        assert np.abs(obs - data["obs"][t]).max() < 1e-8
        assert abs(reward - data["reward"][t]) < 1e-8
        assert done == data["done"][t]


def test_hopper_has_the_old_masses():
    model = envs.make("Hopper-v2").unwrapped.model
    for name, recorded in golden("Hopper-v2-model").items():
        np.testing.assert_allclose(getattr(model, name), recorded, atol=1e-12)


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_seeded_run_follows_the_recording(env_id):
    data, env = golden(env_id), envs.make(env_id)
    env.seed(0)
    env.reset()
    for t, action in enumerate(data["action"]):
        obs, reward, done, _ = env.step(action)
        np.testing.assert_allclose([*obs, reward], [*data["obs"][t], data["reward"][t]], atol=1e-6, rtol=0)
        assert done == data["done"][t]
        if done:
            env.reset()


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_spaces_and_seeding_are_the_old_ones(env_id):
    data, env = golden(env_id), envs.make(env_id)
    assert env.spec.max_episode_steps == data["max_episode_steps"]
    np.testing.assert_array_equal(env.observation_space.high, data["obs_high"])
    assert env.observation_space.dtype == data["obs_high"].dtype
    for seed in data["reset_seeds"]:
        env.seed(int(seed))
        np.testing.assert_array_equal(env.reset(), data["reset_obs"][seed])
        np.testing.assert_array_equal(env.reset(), data["reset2_obs"][seed])
    env.action_space.seed(0)
    np.testing.assert_array_equal([env.action_space.sample() for _ in range(5)], data["action_space_samples"])


def test_seeds_are_hashed_as_gym_hashed_them():
    for seed, recorded in json.loads((TESTS / "golden" / "seeding.json").read_text()).items():
        assert np_random(int(seed))[0].uniform(size=5).tolist() == recorded["uniform"]


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_snapshot_goes_on_exactly_in_another_env(env_id):
    def play(env, steps):
        return [env.step(action)[0] for action in golden(env_id)["action"][:steps, None]]

    first, second = (DummyVecEnv([lambda: envs.make(env_id)]) for _ in range(2))
    first.reset()
    play(first, 37)
    second.restore(first.snapshot())
    np.testing.assert_array_equal(play(first, 200), play(second, 200))


def test_the_time_limit_is_told_apart_from_an_ending():
    env = envs.make("MountainCar-v0")
    env.reset()
    results = [env.step(1) for _ in range(200)]
    assert [done for _, _, done, _ in results] == [False] * 199 + [True]
    assert results[-1][3] == {"TimeLimit.truncated": True}


def test_an_env_with_the_new_api_is_adapted():
    venv = DummyVecEnv([toy_envs.NewApi])
    venv.envs[0].seed(3)
    assert venv.reset()[0, 0] == np.float32(np.random.RandomState(3).uniform(-1, 1))
    _, _, dones, infos = [venv.step(np.zeros(1)) for _ in range(3)][-1]
    assert dones.tolist() == [True]
    assert infos[0]["TimeLimit.truncated"]


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "toy_envs:Follow-v0"])
def test_registered_envs_get_the_old_api(env_id):
    env = envs.make(env_id)
    assert isinstance(env.observation_space, spaces.Box)
    assert env.spec.id == env_id
    starts = []
    for seed in (0, 0, 1):
        env.seed(seed)
        starts.append(env.reset().tolist())
    assert starts[0] == starts[1] != starts[2]
    assert len(env.step(env.action_space.sample())) == 4
