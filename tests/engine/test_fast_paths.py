"""Each shortcut gives what the plain way gives."""

import numpy as np
import pytest
from helpers import assert_same_tree, slow
from numpy.testing import assert_allclose

from baselines_imit import envs, run
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.tf_util import flatgrad, function
from baselines_imit.engine import minibatch
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.tf import tf


@pytest.mark.parametrize(("count", "clips"), [(3, True), (3, False), (1, True)])
@pytest.mark.parametrize("env_id", ["Hopper-v2", "Walker2d-v2", "HalfCheetah-v2"])
def test_envs_that_share_their_bookkeeping(env_id, count, clips):
    how = dict(env_kwargs={"max_episode_steps": 25}, force_dummy=True, clip_actions=clips)
    plain, batched = (make_vec_env(env_id, "mujoco", count, 0, batched=it, **how) for it in (False, True))
    assert batched._batched
    assert_same_tree(plain.reset(), batched.reset())
    for actions in np.random.default_rng(0).normal(size=(80, count, *plain.action_space.shape)).astype(np.float32):
        steps = [venv.step(actions) for venv in (plain, batched)]
        for info in (*steps[0][3], *steps[1][3]):
            info.get("episode", {}).pop("t", None)
        np.testing.assert_equal(*steps)
    np.testing.assert_equal(plain.snapshot(), batched.snapshot())
    assert not make_vec_env(env_id, "mujoco", 3, 0, batched=True, reward_scale=2, **how)._batched


@pytest.mark.parametrize(
    ("alg", "env_id", "settings"),
    [
        ("ppo2", "Hopper-v2", dict(nsteps=64, lr=1e-3, max_grad_norm=0.1, normalize_observations=True)),
        slow("ppo2", "CartPole-v1", dict(nsteps=64, ent_coef=0.1, layer_norm=True)),
        slow("trpo_mpi", "Pendulum-v0", dict(timesteps_per_batch=200, value_network="shared")),
        slow("trpo_mpi", "CartPole-v1", dict(timesteps_per_batch=150, vf_batch_size=16, whole_episodes=True)),
    ],
)
def test_the_compiled_loop(monkeypatch, alg, env_id, settings):
    def train():
        return run.get_learn_function(alg)(env=make_vec_env(env_id, "any", 1, 0), seed=0, max_iters=2, **settings)

    stepwise = train()
    monkeypatch.setattr(minibatch, "WORTH_COMPILING", 1)
    compiled = train()
    drivers = [it.driver if alg == "ppo2" else it.value_fit for it in (stepwise, compiled)]
    assert [it._loop is not None and it._may_compile for it in drivers] == [False, True]
    assert drivers[0].adam.t == drivers[1].adam.t
    assert_allclose(drivers[1].adam.getflat(), drivers[0].adam.getflat(), atol=2e-5)

    drivers[1].adam.setfromflat(np.nan * drivers[1].adam.m)
    batch = stepwise.collector.collect(stepwise.agent.actor())
    with pytest.raises(TrainingError):
        compiled.update(batch, batch.rewards, 1.0)


@pytest.mark.parametrize(
    ("env_id", "settings"), [("Hopper-v2", {"observation_dependent_var": True}), ("CartPole-v1", {})]
)
@pytest.mark.slow
def test_the_fisher_product_is_the_hessian_of_the_kl_divergence(env_id, settings):
    model = run.get_learn_function("trpo_mpi")(env=envs.make(env_id), seed=0, num_hidden=8, **settings)
    step, pi, rng = model.policy_step, model.agent.pi, np.random.default_rng(0)
    step.set_weights(rng.normal(0, 0.3, len(step.get_weights())))
    obs, vector = (
        rng.normal(size=(20, *model.get_env().observation_space.shape)),
        rng.normal(size=len(step.get_weights())),
    )
    with model.agent.building("hessian"):
        kl = tf.reduce_mean(pi.pdtype.pdfromflat(tf.stop_gradient(pi.pd.flatparam())).kl(pi.pd))
        variables = model.agent.trainable("pi")
        expected = function([pi.X], flatgrad(tf.reduce_sum(flatgrad(kl, variables) * vector), variables))(obs)
    sample = step._forward_pass(obs, step.distribution(obs))
    assert_allclose(step._product_after(*sample, vector)[0], expected, rtol=1e-3, atol=1e-4)
