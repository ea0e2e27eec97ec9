"""The parts of baselines' library that scripts use and the learners do not."""

import argparse
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import EXPERT, needs

from baselines_imit import common, envs, logger
from baselines_imit.bench import Monitor
from baselines_imit.common import cmd_util, distributions, models, plot_util, schedules
from baselines_imit.common import layers as utils
from baselines_imit.common import tf_util as U
from baselines_imit.common.dataset import iterbatches
from baselines_imit.common.mpi_moments import mpi_moments
from baselines_imit.common.policies import build_policy
from baselines_imit.common.running_mean_std import RunningMeanStd, TfRunningMeanStd
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.runtime.tf import tf

ROWS = np.random.RandomState(0).randn(12, 3)


def test_schedules():
    steps = schedules.PiecewiseSchedule([(0, 10), (10, 20), (30, 0)], outside_value=-1)
    assert [steps.value(t) for t in (-1, 0, 5, 10, 25, 30)] == [-1, 10, 15, 20, 5, -1]
    assert [schedules.LinearSchedule(10, 0.0, 2.0).value(t) for t in (0, 5, 50)] == [2, 1, 0]
    with pytest.raises(UserError, match="outside_value"):
        schedules.PiecewiseSchedule([(0, 1), (1, 2)]).value(2)


def test_small_functions():
    assert common.discount([1, 2, 4], 0.5).tolist() == [3, 4, 4]
    assert common.explained_variance_2d(np.array([[1, 0], [3, 5]]), np.array([[1, 7], [3, 7]])).tolist() == [1, 0]
    assert (
        common.fmt_row(8, ["a", np.float32(0.5), 1e6], header=True).splitlines()[0] == "       a |  0.50000 | 1.00e+06"
    )
    with pytest.raises(UserError, match="one length"):
        common.zipsame([1], [1, 2])
    parser = argparse.ArgumentParser()
    common.boolean_flag(parser, "a-b", default=True)
    assert (parser.parse_args([]).a_b, parser.parse_args(["--no-a-b"]).a_b) == (True, False)
    mean, std, count = mpi_moments(ROWS, axis=1)
    np.testing.assert_allclose([mean, std], [ROWS.mean(1), ROWS.std(1)])
    assert count == 3


def test_minibatches_keep_rows_together():
    x = np.arange(10)
    batches = list(iterbatches([x, -x], batch_size=4))
    assert [len(a) for a, _ in batches] == [4, 4, 2]
    assert sorted(np.concatenate([a for a, b in batches if (a == -b).all()])) == list(x)
    assert len(list(iterbatches([x], batch_size=4, include_final_partial_batch=False))) == 2
    assert [len(a) for (a,) in iterbatches([x], num_batches=3)] == [4, 3, 3]

    np.random.seed(0)
    data = common.Dataset({"x": x, "y": -x})
    passes = [np.concatenate([it["x"] for it in data.iterate_once(5) if (it["x"] == -it["y"]).all()]) for _ in range(2)]
    assert sorted(passes[0]) == sorted(passes[1]) == list(x)
    assert list(passes[0]) != list(passes[1])
    fixed = common.Dataset({"x": x}, deterministic=True)
    assert [fixed.next_batch(6)["x"].tolist() for _ in range(3)] == [
        [0, 1, 2, 3, 4, 5],
        [6, 7, 8, 9],
        [0, 1, 2, 3, 4, 5],
    ]


def test_graph_helpers(session):
    x, total = U.get_placeholder("x", tf.float32, [None]), tf.Variable(0.0)
    assert U.get_placeholder("x", tf.float32, [None]) is U.get_placeholder_cached("x") is x
    with pytest.raises(UserError, match="another type or shape"):
        U.get_placeholder("x", tf.float32, [2])
    U.initialize()
    chosen = U.switch(x[0] > 0, U.huber_loss(x, 2.0), U.lrelu(x, 0.5))
    call = U.function([x], [tf.assign_add(total, 1.0).op, chosen])
    assert call([1, -3])[1].tolist() == [0.5, 4]
    nothing, values = call([-1, 3])
    assert (nothing, values.tolist(), session.run(total)) == (None, [-0.5, 3], 2)

    batch = tf.placeholder(tf.float32, [None, 2, 3])
    assert U.adjust_shape(batch, np.zeros((2, 3))).shape == (1, 2, 3)
    with pytest.raises(UserError, match="does not fit"):
        U.adjust_shape(batch, np.zeros((3, 2)))


@pytest.mark.slow
def test_a_function_in_a_session_of_its_own(session):
    @U.in_session
    def latent_shape():
        assert U.get_session() is not session
        latent = models.nature_cnn(tf.zeros([1, 36, 36, 1]))
        U.display_var_info(tf.trainable_variables("c1"))
        return U.var_shape(latent)

    logger.configure("logs", ["log"])
    assert latent_shape() == [1, 512]
    assert "2,080 parameters in all" in Path("logs/log.txt").read_text()
    assert U.get_available_gpus(tf.ConfigProto(device_count={"GPU": 0})) == []


@pytest.mark.parametrize(("save", "load"), [(U.save_variables, U.load_variables), (U.save_state, U.load_state)])
def test_variables_and_statistics_are_saved_and_loaded(session, save, load):
    with pytest.raises(UserError, match=r"model\.save"):
        save("new/file")
    in_graph, plain = TfRunningMeanStd(shape=(3,), scope="ob_rms"), RunningMeanStd(shape=(3,))
    for rms in (in_graph, plain):
        rms.update(ROWS)
    save("new/file")
    in_graph.update(ROWS + 1)
    load("new/file")
    np.testing.assert_array_equal([in_graph.mean, in_graph.var], [plain.mean, plain.var])

    tf.get_variable("later", [2])
    with pytest.raises(UserError, match=r"later:0 .* is absent"):
        load("new/file")
    with pytest.raises(UserError, match=r"model\.load"):
        load(EXPERT)


def test_a_network_serves_as_a_tensor_and_as_the_pair_of_2018(session):
    output = models.mlp(num_hidden=5)(tf.constant(ROWS, tf.float32))
    latent, recurrent = output
    U.initialize()
    assert recurrent is None
    np.testing.assert_array_equal(session.run(latent) * 2, session.run(output + output))
    assert session.run(tf.concat([output, output], 1)).shape == (12, 10)


def test_a_policy_with_action_values_is_saved_and_loaded(session):
    pi = build_policy(envs.make("Acrobot-v1"), "mlp", None, False, True)()
    U.initialize()
    pi.save("policy")
    before = pi.value(np.ones(6))
    U.SetFromFlat(tf.trainable_variables())(0 * U.GetFlat(tf.trainable_variables())())
    pi.load("policy")
    assert before.shape == (1, 3)
    assert before.all()
    np.testing.assert_array_equal(pi.value(np.ones(6)), before)


def test_a_forks_own_distribution_type_takes_the_place_of_ours(monkeypatch, session):
    class Own(distributions.PdType):
        def __init__(self, size):
            self.size = size

        def pdclass(self):
            return distributions.DiagGaussianPd

        def param_shape(self):
            return [2 * self.size]

    monkeypatch.setattr(distributions, "DiagGaussianPdType", Own)
    pd, _ = distributions.make_pdtype(spaces.Box(-1, 1, (4,))).pdfromlatent(tf.zeros([5, 2]))
    assert pd.sample().shape.as_list() == [5, 4]


@pytest.mark.slow
def test_an_lstm_over_a_list_of_steps_is_the_one_that_models_use(session):
    x, starts = tf.constant(ROWS, tf.float32), tf.constant(np.arange(12) % 5 == 0, tf.float32)
    state = tf.ones([3, 8])
    with tf.variable_scope("both", reuse=tf.AUTO_REUSE):
        expected = utils.lstm_over_steps(x, starts, state, "cell", 4, layer_norm=True)
        steps, last = utils.lnlstm(utils.batch_to_seq(x, 3, 4), utils.batch_to_seq(starts, 3, 4), state, "cell", 4)
    U.initialize()
    np.testing.assert_array_equal(session.run(utils.batch_to_seq(x, 3, 4)[1]), ROWS[1::4].astype(np.float32))
    for ours, theirs in zip(session.run((utils.seq_to_batch(steps), last)), session.run(expected)):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_goal_env_shows_its_observation_and_then_its_goal():
    class Goal(gym.Env):
        action_space = part = spaces.Box(-9, 9, (1,))
        observation_space = spaces.Dict(dict.fromkeys(["achieved_goal", "desired_goal", "observation"], part))

        def reset(self):
            return {"achieved_goal": [1], "desired_goal": [2], "observation": [3]}

        def step(self, action):
            return self.reset(), 0.0, True, {"is_success": 1}

    logger.configure("logs", [])
    env = cmd_util.make_robotics_env(Goal, seed=0)
    assert env.reset().tolist() == [3, 2]
    assert env.step([0])[3]["episode"]["is_success"] == 1
    env.close()


def test_smoothing():
    y = [0, 3, 6, 3, 0]
    assert plot_util.smooth(y, 1).tolist() == [1.5, 3, 4, 3, 1.5]
    np.testing.assert_array_equal(plot_util.smooth(y, 2, "causal", valid_only=True), [np.nan, np.nan, 4.5, 4.5, 1.5])

    x, y = np.sort(ROWS[:, 0]), ROWS[:, 1]
    grid = np.linspace(-0.5, 1.0, 7)
    distance = (grid[:, None] - x) / (0.25 * 2)
    for ema, weights in (
        (plot_util.one_sided_ema, np.exp(-distance) * (distance >= 0)),
        (plot_util.symmetric_ema, np.exp(-np.abs(distance))),
    ):
        expected = grid, weights @ y / weights.sum(1), weights.sum(1)
        np.testing.assert_allclose(ema(x, y, -0.5, 1.0, n=7, decay_steps=2), expected)


@needs("pandas")
def test_runs_are_found_grouped_and_averaged(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    for name, reward in (("a-0", 1.0), ("a-1", 3.0), ("deeper/b-0", 7.0)):
        Path("runs", name).mkdir(parents=True)
        rows = "".join(f"{reward},10,{t}\n" for t in range(30))
        Path("runs", name, f"0.{Monitor.EXT}").write_text(f"# {json.dumps({'t_start': 0})}\nr,l,t\n{rows}")
    Path("runs/a-0/progress.csv").write_text("x\n5\n")
    results = plot_util.load_results("runs")
    assert [it.progress is not None for it in results] == [True, False, False]

    _, ((axes,),) = plot_util.plot_results(results, split_fn=None, average_group=True)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["a (2)", "b (1)"]
    np.testing.assert_allclose([line.get_ydata()[[0, -1]] for line in axes.lines], [[2, 2], [7, 7]])
    assert plot_util.plot_results(results, tiling="horizontal")[1].shape == (1, 2)
