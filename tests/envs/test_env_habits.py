"""Envs as people write them: how they are seeded, what `reset` gives, and what is refused."""

import functools
import random
import sys
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import needs

from baselines_imit import envs
from baselines_imit.bench import Monitor
from baselines_imit.common.atari_wrappers import FrameStack
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.input import observation_input
from baselines_imit.common.models import make_network
from baselines_imit.common.vec_env import DummyVecEnv, SubprocVecEnv, VecExtractDictObs, VecFrameStack
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.envs.training_envs import make_scoring_env
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym, gymnasium, spaces
from baselines_imit.runtime.tf import tf

Forked = functools.partial(SubprocVecEnv, context="fork")


class Plain:
    """No base class and no way to seed it."""

    def __init__(self):
        self.observation_space, self.action_space = spaces.Box(0, 1, (2,), np.float32), spaces.Discrete(2)
        self.goals = spaces.Dict({"a": spaces.Box(0, 1, (1,), np.float32), "b": spaces.Box(0, 1, (1,), np.float32)})
        self.old, self.new = np.random.RandomState(), np.random.default_rng()

    def reset(self):
        return np.array([self.old.uniform(), self.new.uniform()])

    def step(self, action):
        return self.reset(), 0.0, True, None


class SamplesSpaces(Plain):
    def reset(self):
        return np.concatenate(list(self.goals.sample().values())) * self.observation_space.sample()


class HasBothWays(Plain):
    def seed(self, seed=None):
        self.old = np.random.RandomState(seed)

    def reset(self, seed=None, options=None):
        self.new = self.new if seed is None else np.random.default_rng(seed)
        return super().reset(), None


class PassesKeywordsOn(HasBothWays):
    seed = None

    def reset(self, **kwargs):
        return super().reset(**kwargs)


class TakesNoSeedAfterAll(Plain):
    def reset(self, **kwargs):
        return super().reset(**kwargs)


class Dice(Plain):
    def reset(self):
        return np.array([np.random.uniform(), random.random()])


def forgets_to_seed():
    class Forgetful(gymnasium().Env):
        observation_space, action_space = gymnasium().spaces.Box(0, 1, (2,)), gymnasium().spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            return self.np_random.uniform(size=2), {}

    return Forgetful()


def swallows_the_seed():
    class Swallowing(gymnasium().Wrapper):
        def reset(self):
            return self.env.reset()

    return Swallowing(gymnasium().make("CartPole-v1"))


@pytest.mark.parametrize(
    "make",
    [
        Plain,
        SamplesSpaces,
        HasBothWays,
        PassesKeywordsOn,
        TakesNoSeedAfterAll,
        *(pytest.param(it, marks=needs("gymnasium")) for it in (forgets_to_seed, swallows_the_seed)),
    ],
)
def test_a_seed_reaches_every_generator(make):
    def start(env, seed):
        env.seed(seed)
        return env.reset()

    first, second = envs.make(make), envs.make(make)
    obs = start(first, 3)
    assert len(set(obs)) == len(obs)  # no two generators give one stream
    assert np.all(obs != first.reset())
    assert np.all(obs != start(second, 4))
    assert np.all((obs == start(second, 3)) & (obs == start(first, 3)))


def test_a_seed_spares_what_the_user_has_seeded():
    task = Plain()
    task.new = np.random.default_rng(7)
    env = envs.make(task)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(20)]
    env.action_space.seed(0), env.seed(3)
    assert [env.action_space.sample() for _ in range(20)] == actions
    assert env.reset()[1] == np.random.default_rng(7).uniform()


@pytest.mark.parametrize("kind", [DummyVecEnv, Forked])
def test_make_vec_env_seeds_the_global_generators(kind):
    first, again, other = (make_vec_env(Dice, n_envs=2, seed=it, vec_env_cls=kind).reset() for it in (3, 3, 9))
    assert np.all((first == again) & (first != other) & (first != first[::-1]))


def test_subprocesses_have_global_generators_of_their_own():
    np.random.seed(0)
    venv = Forked([Dice] * 2)
    assert np.all(np.diff(venv.reset(), axis=0) != 0)
    starts = [(venv.seed(5), venv.reset())[1] for _ in range(2)]
    assert np.all((starts[0] == starts[1]) & (starts[0] != starts[0][::-1]))


def test_evaluation_seeds_the_global_generators_and_gives_them_back():
    env, starts = make_scoring_env(f"{__name__}:Dice"), []
    for outside in (1, 2):
        np.random.seed(outside)
        env.seed(3)
        starts.append(env.reset().tolist())
        env.step(0)
        assert np.random.uniform() == np.random.RandomState(outside).uniform()
    assert starts[0] == starts[1]


@pytest.mark.parametrize("info", ["absent", {}, None, {"level": 1}])
def test_a_tuple_observation_is_told_from_an_observation_with_its_info(info):
    env, obs = Plain(), (1, {"cue": 0})
    env.observation_space = spaces.Tuple([spaces.Discrete(2), spaces.Dict({"cue": spaces.Discrete(2)})])
    env.reset = lambda: obs if info == "absent" else (obs, info)
    assert envs.make(env).reset() == obs


@pytest.mark.skipif(IS_OLD_GYM, reason="needs gym 0.26")
def test_an_env_from_gyms_own_make_steps_on_numpy_2():
    env = envs.make(gym.make("CartPole-v1"))
    env.reset()
    assert env.step(0)[1] == 1


def test_each_part_of_a_dict_is_stacked():
    class Parts(toy_envs.Counter):
        observation_space = spaces.Dict({"count": toy_envs.Counter.observation_space})

        def reset(self):
            return {"count": super().reset()}

        def step(self, action):
            obs, *rest = super().step(action)
            return ({"count": obs}, *rest)

    for venv in (VecFrameStack(Parts(3), 2), DummyVecEnv([lambda: FrameStack(Parts(3), 2)])):
        assert venv.observation_space.spaces["count"].shape == venv.reset()["count"][0].shape == (2,)
        steps = [venv.step([0]) for _ in range(3)]
        assert [obs["count"].tolist() for obs, *_ in steps] == [[[0, 1]], [[1, 2]], [[0, 0]]]
        assert steps[-1][3][0]["terminal_observation"]["count"].tolist() == [2, 3]


def test_a_stack_of_frames_is_resumed():
    first, second = (DummyVecEnv([lambda: FrameStack(envs.make("CartPole-v1"), 3)]) for _ in range(2))
    first.reset(), first.step([0])
    second.restore(first.snapshot())
    np.testing.assert_equal(first.step([1])[0], second.step([1])[0])


def test_an_env_file_is_found_in_the_working_folder(monkeypatch):
    monkeypatch.setattr(sys, "path", [it for it in sys.path if it])
    Path("beside_me.py").write_text("from toy_envs import Counter")
    assert envs.make("beside_me:Counter").reset() == 0
    with pytest.raises(UserError, match="working folder"):
        envs.make("not_beside_me:Counter")


def one_env_twice():
    shared = Plain()
    return DummyVecEnv([lambda: Monitor(shared)] * 2)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (one_env_twice, "One env object"),
        (lambda: make_vec_env(Plain(), n_envs=2), "One env object"),
        (lambda: DummyVecEnv([Plain()]), "list of functions"),
        (lambda: DummyVecEnv(Plain), "list of functions"),
        (lambda: DummyVecEnv([lambda: Plain]), "An env is needed"),
        (lambda: DummyVecEnv([Plain, toy_envs.Counter]), "same spaces"),
        (lambda: Forked([Plain, toy_envs.Counter]), "same spaces"),
        (lambda: DummyVecEnv([lambda: DummyVecEnv([Plain])]), "A single env"),
        (lambda: VecFrameStack(toy_envs.Match("Dict"), 2), "VecFlatten"),
        (lambda: VecFrameStack(Plain(), 0), "at least one frame"),
        (lambda: VecExtractDictObs(toy_envs.Match("Dict"), "goal"), "no part 'goal'"),
    ],
)
def test_a_mistake_is_refused_when_it_is_built(build, words):
    with pytest.raises(UserError, match=words):
        build()


def test_a_stand_in_may_fill_every_slot():
    stand_in = StandIn(spaces.Discrete(2), spaces.Discrete(2), None)
    assert DummyVecEnv([lambda: stand_in] * 2).num_envs == 2


def test_fractions_in_a_space_of_bytes_are_not_rounded_to_black():
    env = Plain()
    env.observation_space = spaces.Box(0, 255, (2,), np.uint8)
    with pytest.raises(TrainingError, match="uint8"):
        DummyVecEnv([lambda: env]).reset()


@pytest.mark.parametrize("name", ["cnn_small", "conv_only"])
def test_pictures_from_0_to_1_are_noticed_and_pixel_max_mends_them(session, name):
    picture = np.random.default_rng(0).integers(256, size=(1, 36, 36, 1))
    whole, pixels = observation_input(spaces.Box(0, 255, (36, 36, 1), np.uint8))
    scaled, fractions = observation_input(spaces.Box(0, 1, (36, 36, 1), np.float32))
    with tf.variable_scope("network", reuse=tf.AUTO_REUSE):
        usual, mended = make_network(name)(pixels), make_network(name, pixel_max=1)(fractions)
        with pytest.warns(UserWarning, match="pixel_max=1"):
            make_network(name)(fractions)
    session.run(tf.global_variables_initializer())
    np.testing.assert_allclose(*session.run([usual, mended], {whole: picture, scaled: picture / 255}), atol=1e-5)


@pytest.mark.parametrize(("tasks", "alone"), [("1", True), ("2", False), (None, False)])
def test_the_only_task_of_a_slurm_step_needs_no_mpi(monkeypatch, tasks, alone):
    monkeypatch.setattr(mpi.os, "environ", {"PMIX_RANK": "0", **({"SLURM_STEP_NUM_TASKS": tasks} if tasks else {})})
    assert mpi._is_alone(None) == alone
