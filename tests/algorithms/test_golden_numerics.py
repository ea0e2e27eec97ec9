"""The building blocks against numbers recorded from openai/baselines."""

import numpy as np
import pytest
from helpers import golden
from numpy.testing import assert_allclose

from baselines_imit import envs
from baselines_imit.algorithms.trpo import LOSS_NAMES, line_search
from baselines_imit.common import distributions, explained_variance, mpi_running_mean_std, tf_util
from baselines_imit.common.cg import cg
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env import VecEnv, VecNormalize
from baselines_imit.engine.advantages import gae, standardize
from baselines_imit.engine.normalizer import Normalizer
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.mpi import World
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi import trpo_mpi


def batches_of(data):
    return np.split(data["x"], np.cumsum(data["batch_sizes"])[:-1])


@pytest.mark.parametrize("pooled", [False, True])
def test_running_mean_std(pooled):
    data, rms = golden("running_mean_std"), RunningMeanStd(shape=(4,))
    for i, batch in enumerate(batches_of(data)):
        rms.update_pooled(batch, World()) if pooled else rms.update(batch)
        assert_allclose([*rms.mean, *rms.var, rms.count], [*data["mean"][i], *data["var"][i], data["count"][i]], 1e-9)


def test_the_filter_in_the_graph(session):
    data, rms = golden("running_mean_std"), mpi_running_mean_std.RunningMeanStd(shape=(4,))
    tf_util.initialize()
    for i, batch in enumerate(batches_of(data)):
        rms.update(batch)
        assert_allclose(session.run([rms.mean, rms.std]), [data["mpi_mean"][i], data["mpi_std"][i]], rtol=1e-5)


class Scripted(VecEnv):
    def __init__(self, data):
        super().__init__(3, spaces.Box(-np.inf, np.inf, (4,), np.float64), spaces.Discrete(2))
        self.data, self.t = data, 0

    def reset(self):
        return self.data["raw_obs"][0]

    def step_async(self, actions):
        self.t += 1

    def step_wait(self):
        return self.data["raw_obs"][self.t], self.data["raw_rewards"][self.t - 1], self.data["dones"][self.t - 1], []


def test_vec_normalize():
    data = golden("vec_normalize")
    venv = VecNormalize(Scripted(data))
    assert_allclose(venv.reset(), data["reset_obs"], atol=1e-9)
    for t in range(160):
        obs, rewards, _, _ = venv.step(None)
        assert_allclose(obs, data["obs"][t], atol=1e-9)
        assert_allclose(rewards, data["rewards"][t], atol=1e-9)


def test_updating_once_a_batch_ends_with_the_same_return_statistics():
    data = golden("vec_normalize")
    normalizer = Normalizer(VecNormalize(Scripted(data)))
    for steps in np.split(np.arange(160), 16):
        normalizer.scale_rewards(data["raw_rewards"][steps], data["dones"][steps])
    assert_allclose(normalizer.wrapper.ret_rms.var, data["ret_var"][-1], rtol=1e-9)


def test_gae_of_trpo():
    data = golden("gae_trpo")
    dones = np.append(data["new"][1:], 0).astype(bool)[:, None]
    values, next_values = data["vpred"][:, None], np.append(data["vpred"][1:], data["nextvpred"])[:, None]
    advantages = gae(data["rew"][:, None], values, next_values, dones, dones & False, data["gamma"], data["lam"])
    assert_allclose(advantages[:, 0], data["adv"], atol=1e-5)


def test_gae_of_several_envs():
    data = golden("gae_ppo2")
    values, dones = data["values"], data["dones_after"]
    next_values = np.vstack([values[1:], data["last_values"]])
    returns = values + gae(data["rewards"], values, next_values, dones, dones & False, data["gamma"], data["lam"])
    assert_allclose(returns.T.ravel(), data["returns_flat"], atol=1e-5)
    assert explained_variance(values.ravel(), returns.ravel()) == pytest.approx(data["explained_variance"], abs=1e-5)


def test_gae_bootstraps_a_truncated_step_but_does_not_sum_across_it():
    ones, truncated = np.ones((2, 1)), np.array([[True], [False]])
    advantages = gae(ones, 0 * ones, np.array([[10.0], [100.0]]), truncated & False, truncated, 0.5, 1.0)
    assert advantages.ravel().tolist() == [6, 51]


def test_constant_advantages_standardize_to_zero():
    assert standardize(np.full(7, 0.1), World()).tolist() == [0] * 7


def test_conjugate_gradient():
    data = golden("cg")
    for iterations, x in zip(data["iters"], data["x"]):
        assert_allclose(cg(data["A"].dot, data["b"], iterations), x, atol=1e-7)
    assert not cg(data["A"].dot, np.zeros(20)).any()


def test_adam(session):
    data = golden("mpi_adam")
    adam = MpiAdam([tf.get_variable("theta", initializer=data["theta"][0])])
    tf_util.initialize()
    for gradient, theta in zip(data["grads"], data["theta"][1:]):
        adam.update(gradient, data["stepsize"])
        assert_allclose(adam.getflat(), theta, atol=1e-6)


@pytest.mark.parametrize("name", ["diaggaussian", "categorical", "multicategorical", "bernoulli"])
def test_distributions(session, name):
    data = golden("distributions")
    space = {
        "diaggaussian": spaces.Box(-1, 1, (3,), np.float32),
        "categorical": spaces.Discrete(5),
        "multicategorical": spaces.MultiDiscrete(data["multicategorical_nvec"]),
        "bernoulli": spaces.MultiBinary(4),
    }[name]
    p, q = (distributions.make_pdtype(space).pdfromflat(tf.constant(data[f"{name}_{it}"])) for it in "pq")
    x = tf.constant(data[f"{name}_x"])
    results = session.run({"neglogp": p.neglogp(x), "kl": p.kl(q), "entropy": p.entropy(), "mode": p.mode()})
    for key, value in results.items():
        assert_allclose(value, data[f"{name}_{key}"], rtol=1e-5, atol=1e-5)

    tf.set_random_seed(0)
    many = distributions.make_pdtype(space).pdfromflat(tf.constant(np.tile(data[f"{name}_p"][0], (20000, 1))))
    assert session.run(many.neglogp(many.sample())).mean() == pytest.approx(results["entropy"][0], abs=0.05)


@pytest.mark.parametrize("env_id", ["Hopper-v2", "CartPole-v1"])
def test_a_trpo_step(env_id):
    data = golden(f"trpo_step_{env_id}")
    settings = {name: data[name].item() for name in ("cg_iters", "cg_damping", "ent_coef")}
    learner = trpo_mpi.learn(env=envs.make(env_id), num_hidden=32, **settings)
    learner.agent.variables.write({key[len("w:pi/") :]: value for key, value in data.items() if key.startswith("w:")})
    step, obs = learner.policy_step, data["ob"]
    assert [variable.op.name for variable in learner.agent.trainable("pi")] == data["var_order"].tolist()
    assert list(LOSS_NAMES) == data["loss_names"].tolist()

    old = step.distribution(obs)
    assert_allclose(standardize(data["adv"].astype(float), World()), data["atarg"], atol=1e-5)
    expected = [*data["losses_before"], *data["grad"]]
    assert_allclose(step.losses_and_gradient(obs, old, data["ac"], data["atarg"]), expected, rtol=1e-5, atol=2e-6)
    assert_allclose(step.fisher_product(obs[::5], old[::5], data["fvp_in"]), data["fvp_undamped"], atol=2e-5)
    assert_allclose(learner.value_fit.evaluate(obs, data["tdlamret"])[1], data["vf_grad"], rtol=1e-4, atol=2e-5)

    losses = step(obs, data["ac"], data["atarg"], data["max_kl"].item())
    # Ten conjugate-gradient steps in float32 amplify rounding.
    assert np.linalg.norm(step.get_weights() - data["theta_after"]) < 0.02 * np.linalg.norm(data["fullstep"])
    assert_allclose(list(losses.values()), data["losses_after"], rtol=0.01)


@pytest.mark.parametrize(
    ("losses_at", "fraction"),
    [
        (lambda f: {"meankl": 0.0149, "optimgain": 0.0}, 1),
        (lambda f: {"meankl": 0.1 * f**2, "optimgain": f}, 0.25),
        (lambda f: {"meankl": 0.0, "optimgain": 0.6 - f}, 0.5),
        (lambda f: {"meankl": 0.0, "optimgain": np.inf if f == 1 else f}, 0.5),
        (lambda f: {"meankl": 0.0, "optimgain": -f}, 0),
    ],
)
def test_line_search(losses_at, fraction):
    assert line_search(losses_at, gain_before=0.0, max_kl=0.01) == (fraction, losses_at(fraction))
