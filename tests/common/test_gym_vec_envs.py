"""The vector envs of gym and gymnasium give a learner what a DummyVecEnv of the same envs gives."""

import functools

import numpy as np
import pytest
from helpers import needs

from baselines_imit import PPO2
from baselines_imit.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack, VecMonitor, VecNormalize
from baselines_imit.common.vec_env.vec_env import as_vec_env
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym, gymnasium

LENGTHS = (2, 3, 5)


def walker(library, length):
    """An env that walks by its actions from a random start. An even length terminates, and an odd one is truncated."""

    class Walk(library.Env):
        place = library.spaces.Box(-99, 99, (1,), np.float32)
        observation_space = library.spaces.Dict({"place": place, "steps": library.spaces.Discrete(9)})
        action_space = library.spaces.Box(-1, 1, (1,), np.float32)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.x, self.steps = self.np_random.uniform(size=1).astype(np.float32), 0
            return {"place": self.x, "steps": 0}, {"fresh": True}

        def step(self, action):
            self.x, self.steps = self.x + action, self.steps + 1
            over, info = self.steps == length, {"is_success": self.steps == 3}
            return {"place": self.x, "steps": self.steps}, 1.0, over and not length % 2, over and bool(length % 2), info

    return Walk()


def assert_steps_as_a_dummy(vector_env, factories):
    ours, expected = as_vec_env(vector_env), DummyVecEnv(factories)
    ours.seed(3), expected.seed(3)
    np.testing.assert_equal(ours.reset(), expected.reset())
    for actions in np.random.default_rng(0).uniform(-1, 1, (16, 3, 1)).astype(np.float32):
        (*arrays, infos), (*expected_arrays, expected_infos) = ours.step(actions), expected.step(actions)
        np.testing.assert_equal(arrays, expected_arrays)
        for info, expected_info in zip(infos, expected_infos):
            info.pop("fresh", None)  # which a reset in the same step adds
            np.testing.assert_equal(dict(info), dict(expected_info))
    ours.close()


@needs("gymnasium")
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("kind", ["sync", "wrapped", "listed", "async"])
def test_gymnasiums_in_every_mode(kind, mode):
    library = gymnasium()
    factories = [functools.partial(walker, library, length) for length in LENGTHS]
    if kind == "async":
        env = library.vector.AsyncVectorEnv(factories, autoreset_mode=mode, context="fork", copy=False)
    else:
        env = library.vector.SyncVectorEnv(factories, autoreset_mode=mode, copy=False)
    wrap = {"wrapped": library.vector.VectorWrapper, "listed": library.wrappers.vector.DictInfoToList}.get(kind)
    assert_steps_as_a_dummy(wrap(env) if wrap else env, factories)


@pytest.mark.skipif(IS_OLD_GYM, reason="needs gym 0.26")
def test_gyms():
    factories = [functools.partial(walker, gym, length) for length in LENGTHS]
    assert_steps_as_a_dummy(gym.vector.SyncVectorEnv(factories), factories)
    assert_steps_as_a_dummy(gym.vector.AsyncVectorEnv(factories, context="fork"), factories)


@pytest.mark.skipif(not IS_OLD_GYM, reason="needs gym 0.15")
@pytest.mark.parametrize("asynchronous", [False, True])
def test_old_gyms(asynchronous):
    ours = as_vec_env(gym.vector.make("CartPole-v1", 2, asynchronous))
    expected = DummyVecEnv([lambda: gym.make("CartPole-v1")] * 2)
    ours.seed(0), expected.seed(0)
    np.testing.assert_equal(ours.reset(), expected.reset())
    for _ in range(25):
        step = ours.step([0, 1])
        np.testing.assert_equal(step[:3], expected.step([0, 1])[:3])
        assert ("terminal_observation" in step[3][0]) == (step[2][0] and not asynchronous)
    ours.close()


@needs("gymnasium")
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_gymnasiums_episode_statistics_stay_right(mode):
    library = gymnasium()
    env = library.vector.SyncVectorEnv([functools.partial(walker, library, it) for it in LENGTHS], autoreset_mode=mode)
    venv = as_vec_env(library.wrappers.vector.RecordEpisodeStatistics(env))
    venv.reset()
    for _ in range(10):
        _, _, dones, infos = venv.step(np.zeros((3, 1), np.float32))
        found = [(info["episode"]["r"], info["episode"]["l"]) for info in infos if "episode" in info]
        assert found == [(length, length) for length, done in zip(LENGTHS, dones) if done]


@needs("gymnasium")
def test_those_that_cannot_reset_one_env_alone_are_refused():
    library = gymnasium()
    with pytest.raises(UserError, match="vectorization_mode='sync'"):
        as_vec_env(library.make_vec("CartPole-v1", 2))
    with pytest.raises(UserError, match="VecNormalize in its place"):
        as_vec_env(library.wrappers.vector.NormalizeObservation(library.make_vec("CartPole-v1", 2, "sync")))


@needs("gymnasium")
def test_a_learner_trains_on_a_vector_env_with_box_actions():
    env = gymnasium().make_vec("Pendulum-v1", 2, "sync")
    model = PPO2("MlpPolicy", VecNormalize(env), n_steps=8, seed=0).learn(16)
    assert model.predict(env.single_observation_space.sample())[0].shape == (1,)


@needs("gymnasium")
def test_a_vec_env_of_stable_baselines3s_kind_goes_under_our_wrappers_and_to_a_learner():
    class Theirs:
        """Has gymnasium's spaces, and neither our base class nor `apply`."""

        def __init__(self, inner):
            self.num_envs, self.action_space = 1, gymnasium().spaces.Box(-1, 1, (1,))
            self.observation_space = gymnasium().spaces.Box(-9, 9, (3,))
            for name in ("reset", "step_async", "step_wait", "seed", "get_attr"):
                setattr(self, name, getattr(inner, name))

    venv = VecMonitor(VecFrameStack(Theirs(DummyVecEnv([lambda: gymnasium().make("Pendulum-v1")])), 2))
    assert (venv.seed(1), venv.get_attr("g"), venv.reset().shape, venv.snapshot()) == ([[1]], [10], (1, 6), None)
    assert isinstance(venv.action_space, gym.spaces.Box)
    assert PPO2("MlpPolicy", venv.venv.venv, n_steps=8, seed=0).learn(8).num_timesteps == 8


def test_a_vec_env_that_cannot_be_seeded_says_so():
    class Bare(VecEnv):
        reset = step_async = step_wait = None

    with pytest.warns(UserWarning, match="Bare has no seed method"):
        Bare(1, gym.spaces.Discrete(2), gym.spaces.Discrete(2)).seed(0)
