"""The built-in tasks, against recordings of the originals."""

import json

import numpy as np
import pytest
from helpers import TESTS, golden, run_python

from baselines_imit import envs
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.envs.seeding import np_random
from baselines_imit.runtime.gym import IS_OLD_GYM, gym
from baselines_imit.runtime.mujoco import mujoco
from baselines_imit.runtime.tasks import BUILT_IN

FREE_BODIES = ["Ant-v2", "Humanoid-v2", "HumanoidStandup-v2"]
EXACT = [env_id for env_id in BUILT_IN if env_id not in FREE_BODIES]


def one_step_errors(data, env):
    """[steps, 2]: the largest error in the observation, and in the reward or any of its terms. Ends must be equal."""
    errors = []
    for t, action in enumerate(data["action"]):
        env.reset()
        if "state" in data:
            env.state = data["state"][t]
        else:
            env.set_state(data["qpos"][t], data["qvel"][t])
            env.data.qacc_warmstart[:] = data["qacc_warmstart"][t]
            for name in ("xpos", "xipos"):
                if f"{name}_before" in data:
                    getattr(env.data, name)[:] = data[f"{name}_before"][t]
        obs, reward, done, info = env.step(action)
        assert done == (data["done"][t] and not ("truncated" in data and data["truncated"][t]))
        terms = [abs(info[key[5:]] - data[key][t]) for key in data if key.startswith("info_")]
        errors.append((np.abs(obs - data["obs"][t]).max(), max([abs(reward - data["reward"][t]), *terms])))
    return np.array(errors)


@pytest.mark.parametrize("recording", [*EXACT, "Hopper-v2-policy"])
def test_one_step_matches_the_original(recording):
    errors = one_step_errors(golden(recording), envs.make(recording.replace("-policy", "")).unwrapped)
    assert np.all(errors < [1e-8, 1e-8 if recording.startswith("Hopper") else 1e-6])


@pytest.mark.parametrize("env_id", FREE_BODIES)
def test_one_step_of_a_free_body_is_close_and_closer_with_the_old_integrator(env_id):
    fast, slow = (
        one_step_errors(golden(env_id), envs.make(env_id, classical_rk4=it).unwrapped) for it in (False, True)
    )
    version = tuple(map(int, mujoco.__version__.split(".")[:2]))
    limit = 1e-8 if version <= (3, 2) or env_id == "Ant-v2" else 3e-4
    assert np.median(fast, 0).max() < 1e-4
    assert slow.max() < limit
    if version < (4, 0):  # its own integrator is the old one
        assert fast.max() < limit
    else:
        assert np.median(slow[:, 0]) < np.median(fast[:, 0]) / 4


def test_bodies_have_the_old_masses_and_inertias():
    for env_id, recorded in golden("masses").items():
        model = envs.make(env_id).unwrapped.model
        np.testing.assert_allclose(np.column_stack([model.body_mass, np.sort(model.body_inertia)])[1:], recorded[1:])


@pytest.mark.parametrize("env_id", [it for it in EXACT if it != "HalfCheetah-v2"])  # which is chaotic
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
        for name in ("reset_obs", "reset2_obs"):
            np.testing.assert_allclose(env.reset(), data[name][seed], atol=1e-13, rtol=0)
    env.action_space.seed(0)
    np.testing.assert_array_equal([env.action_space.sample() for _ in range(5)], data["action_space_samples"])


@pytest.mark.skipif(not IS_OLD_GYM, reason="compares with gym 0.15 itself")
@pytest.mark.parametrize("env_id", ["Pendulum-v0", "MountainCarContinuous-v0"])
def test_our_own_dynamics_equal_old_gyms_at_their_limits(env_id):
    """Pushing along the velocity reaches the top speed, the wall and the goal, which the recordings do not."""
    ours, theirs = envs.make(env_id), gym.make(env_id)
    ours.seed(0), theirs.seed(0)
    obs, done, top_speed = ours.reset(), False, 0
    theirs.reset()
    while not done:
        action = np.array([3.0 if obs[-1] > 0 else -3.0])
        (obs, reward, done, _), expected = ours.step(action), theirs.step(action)
        np.testing.assert_allclose([*obs, reward, done], [*expected[0], *expected[1:3]], atol=1e-9)
        top_speed = max(top_speed, abs(obs[-1]))
    assert top_speed == 8 if env_id == "Pendulum-v0" else reward > 99


def test_the_pendulum_turns_before_its_speed_is_clipped():
    env = envs.make("Pendulum-v0").unwrapped
    env.state = [0, 8]
    env.step([2])
    assert env.state.tolist() == pytest.approx([8.3 * 0.05, 8])


@pytest.mark.parametrize(("env_id", "term"), [("Ant-v2", "reward_contact"), ("HumanoidStandup-v2", "reward_impact")])
def test_contact_forces_are_zero_unless_asked_for(env_id, term):
    results = []
    for contact_forces in (False, True):
        env = envs.make(env_id, contact_forces=contact_forces)
        env.seed(0)
        env.reset()
        results.append([env.step(np.zeros(env.action_space.shape)) for _ in range(20)][-1])
    (plain, _, _, plain_terms), (felt, _, _, terms) = results
    np.testing.assert_array_equal(plain[:-84], felt[:-84])
    assert (np.any(plain[-84:]), plain_terms[term]) == (False, 0)
    assert np.any(felt[-84:])
    assert terms[term] < 0


def test_a_v1_id_runs_the_v2_task_and_says_so_once():
    result = run_python(
        "-c", "from baselines_imit import envs; print([envs.make('HalfCheetah-v1').spec.id for _ in 'ab'])"
    )
    assert result.stdout == "['HalfCheetah-v2', 'HalfCheetah-v2']\n"
    assert [line[:41] for line in result.stderr.splitlines()] == ["Running HalfCheetah-v2 for HalfCheetah-v1"]


def test_seeds_are_hashed_as_gym_hashed_them():
    for seed, recorded in json.loads((TESTS / "golden" / "seeding.json").read_text()).items():
        assert np_random(int(seed))[0].uniform(size=5).tolist() == recorded["uniform"]


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_snapshot_goes_on_exactly_in_another_env(env_id):
    def play(env, steps):
        return [np.append(*env.step(action)[:2]) for action in golden(env_id)["action"][:steps, None]]

    first, second = (DummyVecEnv([lambda: envs.make(env_id)]) for _ in range(2))
    first.reset()
    play(first, 7)
    second.restore(first.snapshot())
    np.testing.assert_array_equal(play(first, 200), play(second, 200))


def test_the_time_limit_is_told_apart_from_an_ending():
    env = envs.make("MountainCar-v0")
    env.reset()
    results = [env.step(1) for _ in range(200)]
    assert [done for _, _, done, _ in results] == [False] * 199 + [True]
    assert results[-1][3] == {"TimeLimit.truncated": True}


def test_the_pendulums_limits_can_be_changed():
    task = envs.make("Pendulum-v0").unwrapped
    task.max_torque, task.state = 1.0, [0.0, 0.0]
    assert task.step([2.0])[0][2] == pytest.approx(3 * 1.0 * 0.05)
    task.max_speed = 0.1
    assert task.step([2.0])[0][2] == 0.1
