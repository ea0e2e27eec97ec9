"""The rarer parts of TensorFlow 1. test_exec.py runs this file through `exec`.

The expected numbers are TensorFlow 1.15's, and on the legacy stack these checks run against that.
"""

import importlib
import importlib.util

import numpy as np
import pytest
import tensorflow as tf

from baselines_imit.runtime.gym import IS_OLD_GYM

STEPS = np.random.RandomState(0).randn(2, 3, 4).astype(np.float32)
current_only = pytest.mark.skipif(IS_OLD_GYM, reason="TensorFlow 1.15 had dropped it too")


def needs(package):
    return pytest.mark.skipif(importlib.util.find_spec(package) is None, reason=f"needs {package}")


def load_by_position(session):
    """Each variable gets values that depend on its place and its shape."""
    for place, variable in enumerate(tf.trainable_variables()):
        variable.load(np.random.RandomState(place).randn(*variable.shape.as_list()), session)


def test_importing_a_module_keeps_version_1():
    import tensorflow.train
    from tensorflow.nn import rnn_cell
    from tensorflow.summary import FileWriter

    assert FileWriter is tf.summary.FileWriter
    assert rnn_cell.GRUCell is tf.nn.rnn_cell.GRUCell
    assert tensorflow.train.AdamOptimizer is tf.compat.v1.train.AdamOptimizer
    assert tf.__version__ == tf.VERSION == "1.15.5"


@pytest.mark.parametrize(
    "name",
    [
        "contrib.checkpoint:Checkpointable",
        "contrib.framework:smart_cond",
        "contrib.framework.python.ops:get_or_create_global_step",
        "contrib.layers.python.layers:initializers",
        "contrib.layers.python.layers.initializers:xavier_initializer",
        "contrib.rnn.python.ops.core_rnn_cell:OutputProjectionWrapper",
        "contrib.training.python.training.hparam:HParams",
        "python.ops.array_ops:stack",
        "python.training.training_ops:apply_adam",
        "python.util.nest:is_sequence",
    ],
)
def test_the_insides_are_found(name):
    module, _, attribute = name.partition(":")
    assert getattr(importlib.import_module(f"tensorflow.{module}"), attribute)


@pytest.mark.parametrize(
    ("make", "total", "last_name"),
    [
        (lambda rnn: rnn.LayerNormBasicLSTMCell(3), 3.9545124, "rnn/layer_norm_basic_lstm_cell/state/beta"),
        (lambda rnn: rnn.OutputProjectionWrapper(rnn.GRUCell(3), 2), 8.131102, "rnn/output_projection_wrapper/bias"),
        (lambda rnn: rnn.LSTMBlockCell(3), 0.2543511, "rnn/lstm_cell/bias"),
        (lambda rnn: rnn.GRUBlockCellV2(3), -1.9189206, "rnn/gru_cell/candidate/bias"),
    ],
)
def test_contribs_own_cells(session, make, total, last_name):
    outputs, _ = tf.nn.dynamic_rnn(make(tf.contrib.rnn), tf.constant(STEPS), dtype=tf.float32)
    load_by_position(session)
    assert tf.trainable_variables()[-1].op.name == last_name
    assert session.run(outputs).sum() == pytest.approx(total, abs=1e-4)


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda opt: opt.NadamOptimizer(0.1), 1.5475553),
        (lambda opt: opt.AdamWOptimizer(0.2, learning_rate=0.1), 0.7861216),
    ],
)
def test_contribs_optimisers(session, make, expected, use_resource):
    x = tf.Variable(2.0, use_resource=use_resource)
    step = make(tf.contrib.opt).minimize(x**2)
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        session.run(step)
    assert session.run(x) == pytest.approx(expected, abs=1e-5)


def test_scipy_minimises_a_loss(session):
    x, y, target = tf.Variable(np.zeros((2, 2), np.float32)), tf.Variable(0.0), tf.placeholder(tf.float32)
    loss = tf.reduce_sum((x - target) ** 2) + (y + 1) ** 2
    optimiser = tf.contrib.opt.ScipyOptimizerInterface(loss, options={"maxiter": 20})
    session.run(tf.global_variables_initializer())
    optimiser.minimize(session, {target: STEPS[0, :2, :2]})
    np.testing.assert_allclose(session.run(x), STEPS[0, :2, :2], atol=1e-4)
    assert session.run(y) == pytest.approx(-1, abs=1e-4)


def test_contribs_summaries_are_written(session):
    summary = tf.contrib.summary
    writer = summary.create_file_writer("events")
    with writer.as_default(), summary.always_record_summaries():
        summary.scalar("loss", tf.contrib.eager.defun(lambda: tf.constant(2.5))(), step=3)
        summary.initialize()
    session.run(summary.all_summary_ops())
    session.run(writer.flush())
    *_, event = tf.train.summary_iterator(tf.gfile.Glob("events/*")[0])
    assert (event.step, event.summary.value[0].simple_value) == (3, 2.5)


def test_hyperparameters_are_parsed():
    parsed = tf.contrib.training.HParams(lr=0.1, sizes=[1], on=True, name="a").parse("sizes=[2,3],lr=1,on=false,name=b")
    assert parsed.values() == {"lr": 1.0, "sizes": [2, 3], "on": False, "name": "b"}


def test_distributions(session):
    distributions = tf.contrib.distributions
    wide, narrow = (distributions.MultivariateNormalDiag([0.0, 0], [scale, 1.0]) for scale in (2.0, 1.0))
    assert session.run(distributions.kl_divergence(wide, narrow)) == pytest.approx(1.5 - np.log(2))
    if IS_OLD_GYM or importlib.util.find_spec("tensorflow_probability"):
        squashed = distributions.TransformedDistribution(distributions.Normal(0.0, 1.0), distributions.bijectors.Exp())
        assert session.run(squashed.log_prob(1.0)) == pytest.approx(-0.5 * np.log(2 * np.pi))
    else:
        with pytest.raises(AttributeError, match=r"Mixture is not supplied.*pip install tensorflow-probability"):
            distributions.Mixture  # noqa: B018


@current_only
def test_the_argument_orders_of_version_0(session):
    logits, labels = tf.constant([[0.0, 2]]), tf.constant([[1.0, 0]])
    left, right = tf.split(1, 2, tf.concat(1, [logits, tf.neg(labels)]))
    assert session.run(tf.pack([left, right])).tolist() == [[[0, 2]], [[-1, 0]]]
    loss = tf.nn.softmax_cross_entropy_with_logits(logits, labels)
    assert session.run(loss) == pytest.approx([np.log(1 + np.exp(2))])


@needs("tf_keras")
def test_the_keras_of_2018(session):
    from keras import backend
    from keras.backend.tensorflow_backend import get_session
    from keras.layers.core import Dense
    from keras.layers.merge import Add
    from keras.models import Input, Model
    from keras.optimizers import SGD
    from keras.utils import np_utils

    x = Input((2,))
    model = Model(x, Dense(1, use_bias=False, kernel_initializer="ones")(Add()([x, x])))
    updates = SGD(lr=0.25).get_updates(params=model.trainable_weights, loss=backend.sum(model.output))
    backend.function([x], [], updates=updates)([np_utils.to_categorical([1], 2)])
    assert get_session() is session
    assert model.get_weights()[0].tolist() == [[1], [0.5]]
