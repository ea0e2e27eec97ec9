"""What scripts import from baselines.ddpg."""

import numpy as np
import pytest
from helpers import read_progress
from numpy.testing import assert_allclose

from baselines_imit import logger, registry
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.ddpg import ddpg
from baselines_imit.ddpg.memory import Memory
from baselines_imit.ddpg.models import Actor, Critic
from baselines_imit.ddpg.noise import AdaptiveParamNoiseSpec, OrnsteinUhlenbeckActionNoise
from baselines_imit.runtime.tf import tf


def test_learn_takes_baselines_names_and_counts_the_steps_of_each_env():
    env, eval_env = (make_vec_env("toy_envs:Follow-v0", "any", count, 0, force_dummy=True) for count in (2, 1))
    cycles = dict(nb_epoch_cycles=2, nb_rollout_steps=10, nb_train_steps=3, nb_eval_steps=5, nb_epochs=None)
    with logger.scoped_configure("logs", ["csv"]):
        model = ddpg.learn("mlp", env, 0, 50, eval_env=eval_env, batch_size=8, num_hidden=4, **cycles)
    last = read_progress("logs")[-1]
    assert [last[name] for name in ("total/epochs", "total/steps", "total/episodes", "n_updates")] == [2, 40, 8, 12]
    assert last["rollout/return"] == pytest.approx(last["rollout/return_history"])
    assert last["eval/return"] < 0
    assert model.step(np.zeros(1), apply_noise=False, compute_Q=True)[0].shape == (1, 1)
    assert registry.get_learn_function_defaults("ddpg", "mujoco") == {}
    assert ddpg.make_learner.settings_from({"total_timesteps": None}).max_iters == 500


def test_the_memory_is_a_ring_with_baselines_keys_and_shapes():
    memory = Memory(limit=1e1, action_shape=(2,), observation_shape=(3,))
    for step in range(14):
        memory.append(np.full(3, step), [step, 0], step, np.full(3, step + 1), False, training=step < 13)
    drawn = memory.sample(200)
    assert memory.nb_entries == 10
    assert {name: it.shape[1] for name, it in drawn.items()} == dict(obs0=3, obs1=3, actions=2, rewards=1, terminals1=1)
    assert set(drawn["rewards"].ravel()) == set(range(3, 13))
    assert_allclose(drawn["obs1"][:, :1], drawn["rewards"] + 1)


def test_the_noise_objects():
    process = OrnsteinUhlenbeckActionNoise(mu=np.ones(2), sigma=0, x0=np.full(2, 3.0))
    assert_allclose([process(), process()], [[3 - 0.003] * 2, [1 + 2 * 0.9985**2] * 2])
    process.reset()
    assert_allclose(process(), 3 - 0.003)
    spec = AdaptiveParamNoiseSpec(0.2, 0.1)
    spec.adapt(0.5)
    assert spec.get_stats() == {"param_noise_stddev": 0.2 / 1.01}


def test_the_networks_have_baselines_variables(session):
    actor, critic, obs = Actor(2, layer_norm=True), Critic(num_layers=1), tf.zeros([5, 3])
    q = critic(obs, actor(obs))
    session.run(tf.global_variables_initializer())
    assert session.run(q).shape == (5, 1)
    assert [it.op.name for it in critic.output_vars] == ["critic/output/kernel", "critic/output/bias"]
    assert (len(actor.trainable_vars), len(actor.perturbable_vars)) == (10, 6)
