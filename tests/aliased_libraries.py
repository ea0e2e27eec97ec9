"""The old ways of NumPy, Python and the other libraries. test_exec.py runs this file through `exec`.

On the legacy stack most of them are the real thing, which confirms what these checks expect.
"""

import io
import os
import pprint
import random
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

EPISODES = [np.zeros((2, 3)), np.ones((4, 3))]


def test_functions_take_ragged_lists():
    transition = (np.zeros(3), 1, False)
    assert np.mean([1.0, np.array([2.0])]) == 1.5
    assert np.array([np.array([2.0]), 1.0], dtype=np.float32).tolist() == [2, 1]
    assert np.vstack([transition] * 2).shape == np.transpose([transition] * 2).shape[::-1] == (2, 3)
    assert np.shape(EPISODES) == np.random.permutation(EPISODES).shape == (2,)
    assert np.hstack(part.ravel() for part in EPISODES).sum() == 12
    with pytest.raises(ValueError, match="dimensions"):
        np.hstack(EPISODES)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_ragged_episodes_are_saved_and_loaded(save):
    save("episodes.npz", obs=EPISODES, about={"seed": 1})
    loaded = np.load("episodes.npz")
    assert (loaded["obs"].dtype, loaded["obs"].shape) == (object, (2,))
    np.testing.assert_array_equal(loaded["obs"][1], EPISODES[1])
    assert loaded["about"].item() == {"seed": 1}


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_loading_an_array_of_objects_runs_no_code():
    np.save("objects.npy", np.array([MakesAFolder(), None]))
    with pytest.raises(ValueError, match=r"mkdir.*allow_pickle=True"):
        np.load("objects.npy")
    assert not os.path.exists("ran")


def test_numpys_old_spellings():
    assert np.fromstring(np.array([97, 98], np.uint8).tostring(), np.uint8).ptp() == 1
    assert np.linspace(0, 1, 3.0).tolist() == [0, 0.5, 1]
    assert str([np.cast["float32"](1.5)[()]]) == "[1.5]"
    assert np.lib.pad([1], 1, "constant").tolist() == [0, 1, 0]


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.int8, np.uint8, np.int16, np.int32, np.uint32])
def test_a_number_widens_with_pythons_and_an_array_does_not(kind):
    number, wide = kind(100), np.result_type(kind, np.int64)
    results = [number + 100, 50 - number, number * 256, number**2, 1000 // number, sum([number] * 3)]
    assert results == [200, -50, 25600, 10000, 10, 300]
    assert {it.dtype for it in results} == {wide}
    assert type(number * 0.1) is type(0.1 / number) is np.float64
    assert (number - number).dtype == (np.ones(2, kind) * number).dtype == (number * np.ones(2, kind)).dtype == kind
    assert (np.ones(2, kind) * 2).dtype == kind
    assert [1] * np.int8(2) == [1, 1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_empty_array_is_false():
    assert bool(np.float32(1) == []) is False
    assert [bool(np.array([it])) for it in (0, 2)] == [False, True]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(np.ones(2))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_numpys_inner_modules_and_common_types():
    from numpy.core.numerictypes import find_common_type
    from numpy.lib.function_base import average

    assert average([1, 3]) == 2
    assert find_common_type([np.float32], [np.int64, np.float64]) == np.float32
    assert find_common_type([np.int8], [np.float64]) == find_common_type([], [float, int]) == np.float64


def test_installed_packages_are_listed_as_sacred_asks():
    import pkg_resources

    versions = {it.project_name: it.version for it in pkg_resources.working_set}
    assert versions["numpy"] == pkg_resources.working_set.by_key["numpy"].version == np.__version__
    assert "yaml" in pkg_resources.working_set.by_key["pyyaml"]._get_metadata("top_level.txt")
    with pytest.raises(pkg_resources.VersionConflict):
        pkg_resources.require("numpy<1")
    assert pprint._safe_repr({"a": 1}, {}, None, 0, *[True][: sys.version_info >= (3, 8)])[0] == "{'a': 1}"
    assert b"def loads" in pkg_resources.resource_string("json", "__init__.py")


def test_mlabs_gaussian():
    from matplotlib import mlab
    from scipy.stats import multivariate_normal

    expected = multivariate_normal([1, -1], [[4, 1.5], [1.5, 9]]).pdf([0.3, 0.7])
    assert mlab.bivariate_normal(0.3, 0.7, 2, 3, 1, -1, 1.5) == pytest.approx(expected)


def test_random_takes_what_it_took():
    random.seed(np.int64(3))
    assert random.random() == random.Random(3).random()
    assert sorted(random.sample({1: 0, 2: 0}.keys(), 2)) == [1, 2]
    assert 0 <= random.randint(0, 1e3) <= 1000
    assert ElementTree.fromstring("<a><b/></a>").getchildren()[0].tag == "b"


def test_yaml_loads_without_a_loader_and_calls_nothing():
    import yaml

    assert yaml.load("sizes: !!python/tuple [1, 2]") == {"sizes": (1, 2)}
    with pytest.raises(yaml.YAMLError):
        yaml.load("!!python/object/apply:os.mkdir [ran]")


def test_pandas_appends():
    import pandas as pd

    table = pd.DataFrame({"a": [1]}).append({"a": 2}, ignore_index=True)
    table = table.append(table).append([pd.Series({"a": 3})])
    assert table.as_matrix().ravel().tolist() == [1, 2, 1, 2, 3]
    assert list(table.a.iteritems())[1] == (1, 2)


def test_scipy_h5py_and_setuptools():
    import h5py
    import pkg_resources
    import scipy.linalg
    import scipy.signal

    assert scipy.linalg.solve(2 * scipy.eye(2), [2, 4], sym_pos=True) == pytest.approx([1, 2])
    assert scipy.signal.boxcar(2).tolist() == [1, 1]
    assert pkg_resources.EntryPoint.parse("x=os:getcwd").resolve() is os.getcwd
    with h5py.File("new.h5") as file:
        file["x"] = [1, 2]
        assert file["x"].value.tolist() == [1, 2]
    assert pkg_resources.parse_version(pkg_resources.get_distribution("h5py").version) > pkg_resources.parse_version(
        "2"
    )


def test_matplotlib():
    import matplotlib

    matplotlib.use("agg", warn=False)
    from matplotlib import cm, pyplot

    with pyplot.style.context("seaborn-darkgrid"):
        figure = pyplot.figure(figsize=(1, 1), dpi=20)
        assert pyplot.hist([0, 4], 1, normed=True, color=cm.get_cmap("jet")(0))[0] == 0.25
    figure.savefig(io.BytesIO())
    figure.canvas.draw()
    assert len(figure.canvas.tostring_rgb()) == 20 * 20 * 3
    pyplot.close(figure)


def test_stable_baselines_has_the_modules_of_2_9():
    import gym

    stable_baselines = pytest.importorskip("stable_baselines")
    from stable_baselines.a2c.utils import discount_with_dones, linear, total_episode_reward_logger  # noqa: F401
    from stable_baselines.common.filters import ZFilter
    from stable_baselines.common.tf_util import normc_initializer  # noqa: F401
    from stable_baselines.deepq.replay_buffer import ReplayBuffer
    from stable_baselines.ppo2.ppo2 import constfn
    from stable_baselines.trpo_mpi.utils import flatten_lists, traj_segment_generator

    env = gym.make("CartPole-v1")
    policy = stable_baselines.PPO2("MlpPolicy", env).act_model
    assert next(traj_segment_generator(policy, env, 5))["observations"].shape == (5, 4)
    assert (len(ReplayBuffer(3)), flatten_lists([[1], [2]])) == (0, [1, 2])
    assert (discount_with_dones([1, 1], [0, 0], 0.5), constfn(3)(0), ZFilter(())(5.0)) == ([1.5, 1], 3, 0)


@pytest.mark.parametrize(
    ("env_id", "space"),
    [
        ("Blackjack-v0", "Tuple"),
        ("FrozenLake-v0", "Discrete"),
        ("BipedalWalker-v2", "Box"),
        ("LunarLanderContinuous-v2", "Box"),
    ],
)
def test_retired_tasks_are_made(env_id, space):
    import gym

    if space == "Box":
        pytest.importorskip("Box2D")
    env = gym.make(env_id)
    env.seed(0)
    env.reset()
    action = np.ones(env.action_space.shape, np.float32) if space == "Box" else 1  # all engines fire
    assert len(env.step(action)) == 4
    assert (env.spec.id, type(env.observation_space).__name__) == (env_id, space)
