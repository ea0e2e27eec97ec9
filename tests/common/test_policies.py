"""The NumPy actor against TensorFlow, and networks that only TensorFlow can run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from baselines_imit import envs, load_policy
from baselines_imit.common import models, tf_util
from baselines_imit.common.layers import fc
from baselines_imit.common.policies import build_policy
from baselines_imit.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize
from baselines_imit.runtime import activations
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi.trpo_mpi import learn


def shaken(env_id, **kwargs):
    """A model with random weights and statistics, and observations that reach its clipping."""
    model, rng = learn(env=envs.make(env_id), seed=0, normalize_observations=True, **kwargs), np.random.default_rng(0)
    weights = model.policy_step.get_weights()
    model.policy_step.set_weights(weights + rng.normal(0, 0.1, weights.shape))
    shape = model.agent.venv.observation_space.shape
    model.agent.update_statistics(rng.normal(1, 2, (50, *shape)))
    return model, rng.normal(0, 8, (30, *shape))


@pytest.mark.parametrize("name", activations.NUMPY)
def test_activations_agree(session, name):
    x = np.linspace(-100, 100, 801, dtype=np.float32)
    assert_allclose(activations.NUMPY[name](x), session.run(activations.in_tensorflow(name)(tf.constant(x))), atol=1e-5)
    assert activations.name_of(activations.in_tensorflow(name)) == name


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("Hopper-v2", {}),
        ("Hopper-v2", dict(observation_dependent_var=True, layer_norm=True, num_hidden=[7, 6, 5], activation="relu")),
        ("CartPole-v1", dict(num_layers=0)),
    ],
)
@pytest.mark.slow
def test_the_actor_samples_the_distribution_that_is_trained(env_id, kwargs):
    model, obs = shaken(env_id, **kwargs)
    actor = model.agent.actor()
    assert_allclose(actor.act(obs), model.step(obs, stochastic=False)[0], atol=1e-5)

    samples = actor.act(np.repeat(obs[:1], 20000, 0), actor.draw_noise(np.random.default_rng(0), (20000,)))
    if env_id == "CartPole-v1":
        assert samples.mean() == pytest.approx(model.sess.run(model.pd.mean, {model.X: obs[:1]})[0, 1], abs=0.015)
    else:
        mean, std = model.sess.run([model.pd.mean, model.pd.std], {model.X: obs[:1]})
        assert_allclose(
            [((samples - mean) / std).mean(0), ((samples - mean) / std).std(0)], [[0] * 3, [1] * 3], atol=0.03
        )


def test_predict_takes_one_observation_or_many_and_clips():
    model, obs = shaken("Hopper-v2")
    many, state = model.predict(obs, deterministic=False)
    assert (many.shape, state, np.abs(many).max()) == ((30, 3), None, 1)
    assert model.predict(obs[0])[0].shape == (3,)
    with pytest.raises(UserError, match=r"shape \(11,\)"):
        model.predict(obs[:, :10])


def test_a_registered_network_trains_and_reloads(monkeypatch):
    monkeypatch.setitem(models.mapping, "squares", None)  # so that it is gone after the test
    models.register("squares")(lambda width=3: lambda x: (tf.square(fc(x, "layer", width)), None))
    model, obs = shaken("Hopper-v2", network="squares", width=5, max_iters=1, timesteps_per_batch=20)
    model.save("model")
    assert_allclose(load_policy("model").act(obs), model.step(obs, stochastic=False)[0], rtol=1e-4, atol=1e-4)
    assert_allclose(model.agent.actor().act(obs), model.step(obs, stochastic=False)[0])
    monkeypatch.delitem(models.mapping, "squares")
    with pytest.raises(UserError, match=r"squares\(width=5\)"):
        load_policy("model")


@pytest.mark.slow
def test_a_convolutional_network_trains_and_reloads():
    env = envs.make("toy_envs:Pixels-v0", max_episode_steps=3)  # so that every fifth sample shows all its images
    model = learn(env=env, network="cnn_small", seed=0, max_iters=10, timesteps_per_batch=50, max_kl=0.1, gamma=0)
    model.save("model")
    assert load_policy("model").predict(env.reset())[0] == 1
    assert model.sess.run(model.pd.mean, {model.X: [env.reset()]})[0, 1] > 0.8


def test_build_policy_works_in_the_callers_scope_and_session(session):
    with tf.variable_scope("tmp_pi"):
        policy = build_policy(envs.make("Hopper-v2"), "mlp", value_network="copy", num_hidden=4)()
    tf_util.initialize()
    assert {"tmp_pi/pi/mlp_fc1/w", "tmp_pi/pi/logstd", "tmp_pi/vf/mlp_fc0/b"} <= {
        it.op.name for it in tf.global_variables()
    }
    assert session.run(policy.pd.entropy(), {policy.X: np.zeros((1, 11))}) == pytest.approx(3 * 1.4189, abs=1e-3)
    assert [np.shape(part) for part in policy.step(np.zeros(11))] == [(1, 3), (1,), (), (1,)]


def test_two_learners_share_the_callers_session_and_not_their_weights(session):
    first = learn(env=envs.make("CartPole-v1"), seed=0)
    before = first.agent.variables.read()
    second = learn(env=envs.make("CartPole-v1"), seed=1, max_iters=1, timesteps_per_batch=64)
    assert first.sess is second.sess is session
    np.testing.assert_equal(first.agent.variables.read(), before)


def test_a_function_takes_names_and_givens(session):
    x, y = tf.placeholder(tf.int32, (), name="x"), tf.placeholder(tf.int32, (), name="y")
    call = tf_util.function([x, y], {"sum": 3 * x + y}, givens={y: 10})
    assert [call(1), call(1, 2), call(y=0, x=2)] == [{"sum": 13}, {"sum": 5}, {"sum": 6}]
    with pytest.raises(TypeError, match="takes the inputs"):
        call(z=1)


def test_a_buried_vec_normalize_is_refused():
    class Outer(VecEnvWrapper):
        reset = step_wait = None

    with pytest.raises(UserError, match="outermost"):
        learn(env=Outer(VecNormalize(DummyVecEnv([lambda: envs.make("CartPole-v1")]))))
