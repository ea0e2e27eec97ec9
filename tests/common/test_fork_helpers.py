"""The helpers of baselines that forks build their own learners from."""

import numpy as np
import pytest
from helpers import golden, needs, needs_mpi, run_python

from baselines_imit import bench, envs
from baselines_imit.a2c import utils
from baselines_imit.common import distributions, math_util, misc_util, mpi_util, retro_wrappers
from baselines_imit.common import tf_util as U
from baselines_imit.common.atari_wrappers import LazyFrames
from baselines_imit.common.segment_tree import MinSegmentTree, SumSegmentTree
from baselines_imit.common.vec_env import util
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi import segments

ROWS = np.random.RandomState(0).randn(12, 3).astype(np.float32)


def test_segment_trees_agree_with_lists():
    values = np.abs(ROWS[:8, 0]).tolist()
    sums, minima = SumSegmentTree(8), MinSegmentTree(8)
    for index, value in enumerate(values):
        sums[index] = minima[index] = value
    for start in range(7):
        for end in (*range(start + 1, 9), -1, None):
            assert sums.sum(start, end) == pytest.approx(sum(values[start:end]))
            assert minima.min(start, end) == min(values[start:end])
    masses = np.linspace(0, sum(values), 50, endpoint=False)
    assert list(map(sums.find_prefixsum_idx, masses)) == np.searchsorted(np.cumsum(values), masses, "right").tolist()


def test_returns_stop_at_the_ends_of_episodes():
    assert utils.discount_with_dones([1, 2, 4], [0, 1, 0], 0.5) == [2, 2, 4]
    assert math_util.discount_with_boundaries(np.array([1, 2, 4]), [1, 0, 1], 0.5).tolist() == [2, 2, 4]
    episodes = utils.EpisodeStats(nsteps=2, nenvs=2)
    episodes.feed([1, 2, 3, 4], [0, 1, 0, 0])
    episodes.feed([0, 0, 5, 0], [0, 0, 1, 0])
    assert (episodes.mean_reward(), episodes.mean_length()) == (7.5, 2.5)


def test_schedules_of_a2c():
    linear = utils.Scheduler(2.0, 4, "linear")
    assert [linear.value() for _ in range(3)] == [2, 1.5, 1]
    assert [utils.double_middle_drop(p) for p in (0.25, 0.5, 0.8)] == [0.75, 0.075, 0.125]


def test_arrays_and_observations_are_taken_apart_and_put_together():
    parts = math_util.unflatten_vector(math_util.flatten_arrays([ROWS, ROWS[0]]), [(12, 3), (3,)])
    np.testing.assert_equal(parts, [ROWS, ROWS[0]])
    assert util.dict_to_obs(util.obs_to_dict(ROWS)) is ROWS
    assert util.obs_space_info(spaces.Dict({"a": spaces.Box(0, 1, (2,))})) == (["a"], {"a": (2,)}, {"a": np.float32})
    assert mpi_util.mpi_weighted_mean(None, {"x": (3, 2), "note": ("text", 1)}) == {"x": 3}
    assert bench.get_task(bench.get_benchmark("Mujoco1M"), "Hopper-v2")["desc"] == "Hopper"


@pytest.mark.parametrize("compression", [False, True])
def test_small_utilities(compression):
    misc_util.relatively_safe_pickle_dump(LazyFrames([ROWS, -ROWS]), "state", compression)
    np.testing.assert_array_equal(np.array(misc_util.pickle_load("state", compression)), np.hstack([ROWS, -ROWS]))
    assert [misc_util.pretty_eta(it) for it in (59, 3720, 180000)] == [
        "less than a minute",
        "1 hour and 2 minutes",
        "2 days and 2 hours",
    ]
    assert misc_util.get_wrapper_by_name(envs.make("CartPole-v0"), "TimeLimit")._max_episode_steps == 200


def test_a_categorical_takes_one_hot_actions_and_rows(session):
    pd, actions = distributions.CategoricalPd.fromflat(tf.constant(ROWS)), np.arange(12) % 3
    by_index, one_hot, first = session.run([pd.neglogp(actions), pd.neglogp(tf.one_hot(actions, 3)), pd[:2].entropy()])
    np.testing.assert_array_equal(by_index, one_hot)
    np.testing.assert_allclose(first, session.run(utils.cat_entropy(ROWS))[:2], rtol=1e-6)
    assert (
        distributions.CategoricalPdType(3) == distributions.CategoricalPdType(3) != distributions.CategoricalPdType(4)
    )


def test_an_lstm_makes_its_variables_in_the_order_of_baselines(session):
    utils.lnlstm([tf.zeros([1, 2])], [tf.zeros([1, 1])], tf.zeros([1, 6]), "cell", 3)
    assert [it.op.name[5:] for it in tf.global_variables()] == "wx gx bx wh gh bh b gc bc".split()


def test_a_convolutions_bias_loads_in_the_shape_that_baselines_saved(session):
    with tf.Graph().as_default(), U.single_threaded_session():
        tf.get_variable("c/w", initializer=np.ones((1, 1, 1, 2), np.float32))
        tf.get_variable("c/b", initializer=np.float32([3, 5]).reshape(1, 2, 1, 1))
        U.initialize()
        U.save_variables("saved")
    y = utils.conv(tf.ones([1, 1, 2, 2]), "c", nf=2, rf=1, stride=1, data_format="NCHW")
    U.load_variables("saved")
    assert session.run(y)[0, :, 0, 0].tolist() == [4, 6]


@pytest.mark.parametrize("layer", ["b", "w", "logstd"])
def test_a_layer_may_be_named_like_a_variable_of_the_output_layer(layer):
    from baselines_imit.engine.agent import Agent
    from baselines_imit.trpo_mpi.trpo_mpi import Settings

    agent = Agent(envs.make("Pendulum-v0"), Settings(network=lambda x: utils.fc(x, layer, 4)))
    names = set(agent.model_file().variables)
    assert {"pi/w", "pi/b", "pi/logstd", "vf/w", "vf/b", f"pi/{layer}/w", f"vf/{layer}/b"} <= names


def test_a_variable_named_like_one_of_the_output_layer_is_refused(session):
    from baselines_imit.common.policies import build_policy

    with pytest.raises(UserError, match="called 'w'"):
        build_policy(envs.make("Pendulum-v0"), lambda x: tf.matmul(x, tf.get_variable("w", [3, 4])))()


def test_the_samplers_advantages_are_those_of_baselines():
    recorded = golden("gae_trpo")
    seg = {key: recorded[key] for key in ("new", "vpred", "rew", "nextvpred")}
    segments.add_vtarg_and_adv(seg, float(recorded["gamma"]), float(recorded["lam"]))
    np.testing.assert_allclose([seg["adv"], seg["tdlamret"]], [recorded["adv"], recorded["tdlamret"]], atol=1e-4)


ON_TWO_RANKS = """
from baselines_imit.common import mpi_util, tf_util
from baselines_imit.common.mpi_adam_optimizer import MpiAdamOptimizer
from baselines_imit.runtime import mpi
from baselines_imit.runtime.tf import tf

session, rank = tf_util.get_session(), mpi.world().rank
x = tf.Variable([7.0 + rank])
tf_util.initialize()
mpi_util.sync_from_root(session, [x])
((gradient, _),) = MpiAdamOptimizer(None, mpi_rank_weight=1 + 2 * rank).compute_gradients(4 * rank * x[0], [x])
assert session.run([x[0], gradient[0]]) == [7, 3]
assert mpi_util.mpi_weighted_mean(None, {"r": (rank, 1 + 2 * rank)}) == ({} if rank else {"r": 0.75})
assert mpi_util.get_local_rank_size(None) == (rank, 2)
"""


@needs_mpi
@pytest.mark.slow
def test_ranks_share_variables_and_weighted_gradients():
    run_python("-c", ON_TWO_RANKS, ranks=2)


class Echo(gym.Env):
    """Its reward is its action."""

    observation_space, action_space = spaces.Box(0, 255, (4, 4, 3), np.uint8), spaces.Discrete(9)

    def reset(self):
        return np.zeros((4, 4, 3), np.uint8)

    def step(self, action):
        return np.full((4, 4, 3), abs(action), np.uint8), action, False, {}


@needs("cv2")
def test_wrappers_for_console_games():
    def rewards(env, actions):
        env.reset()
        return [env.step(action)[1] for action in actions]

    assert rewards(retro_wrappers.StochasticFrameSkip(Echo(), 3, stickprob=1.0), [1, 5]) == [3, 11]
    assert rewards(retro_wrappers.AllowBacktracking(Echo()), [2, -1, 3]) == [2, 0, 2]
    env = retro_wrappers.PartialFrameStack(retro_wrappers.Downsample(Echo(), 2), 2)
    env.reset()
    assert env.step(7)[0].tolist() == [[[0, 7, 7, 7]] * 2] * 2
