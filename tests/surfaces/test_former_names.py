"""Variables that a script saved from deepq's Q-functions load, though they now have baselines' names."""

import numpy as np
import pytest

from baselines_imit.common import tf_util
from baselines_imit.deepq import models
from baselines_imit.formats.q_network import q_values
from baselines_imit.runtime.tf import tf


def as_released(function):
    def build(inputs, actions, scope):
        with tf.variable_scope(scope):
            latent = function.network.latent(inputs)
            return q_values(latent, actions, function.hiddens, function.dueling, function.layer_norm)

    return build


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (models.mlp([5, 5], layer_norm=True), (3,)),
        (models.cnn_to_mlp([(4, 3, 2), (4, 3, 1)], [7], dueling=True, layer_norm=True), (9, 9, 1)),
        (models.build_q_func("mlp", hiddens=[], num_layers=1), (3,)),
    ],
)
def test_weights_and_adam_moments_load(function, shape):
    obs, results = np.random.default_rng(0).uniform(0, 255, (4, *shape)), []
    for build in (as_released(function), function):
        with tf.Graph().as_default(), tf_util.make_session(num_cpu=1, graph=tf.get_default_graph()) as session:
            with tf.variable_scope("deepq"):
                values = build(tf.constant(obs, tf.float32), 2, "q_func")
                step = tf.train.AdamOptimizer(0.01).minimize(tf.reduce_mean(tf.square(values - 1)))
            if results:
                tf_util.load_variables("saved")
            else:
                tf_util.initialize()
                session.run(step)
                tf_util.save_variables("saved")
            session.run(step)
            results.append(session.run(values))
    np.testing.assert_allclose(*results, rtol=1e-3, atol=1e-4)
