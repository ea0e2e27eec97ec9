import math

import numpy as np
import pytest
from helpers import read_progress
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from baselines_imit import envs, logger
from baselines_imit.common import tf_util
from baselines_imit.common.policies import build_policy
from baselines_imit.copos.copos import learn
from baselines_imit.copos.dual import CategoricalDual, GaussianDual

MAX_KL = 0.01


def minimum(function, start):
    for _ in range(2):  # a simplex can collapse early
        start = minimize(function, start, method="Nelder-Mead", options=dict(xatol=1e-7, fatol=1e-13)).x
    return start


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("beta", [0, 0.02])
def test_the_gaussian_solution_minimises_the_papers_dual(seed, beta):
    rng = np.random.default_rng(seed)
    precision, curvature, (means, slopes) = rng.uniform(0.5, 4, 3), rng.normal(0, 0.3, 3), rng.normal(size=(2, 50, 3))
    entropy = np.log(2 * math.pi * math.e / precision).sum() / 2

    def dual(x):
        eta, omega = x[0], x[1] * (beta > 0)
        P, h = eta * precision + curvature, eta * precision * means + slopes
        logs = (eta + omega) * np.log(2 * math.pi * (eta + omega) / P) - eta * np.log(2 * math.pi / precision)
        return (
            eta * MAX_KL - omega * (entropy - beta) + (logs + (h**2 / P - eta * precision * means**2).mean(0)).sum() / 2
        )

    best = minimum(dual, [10, -0.1])
    assert_allclose(
        GaussianDual(precision, means, curvature, slopes, beta).solve(MAX_KL), best * [1, beta > 0], atol=1e-3
    )


@pytest.mark.parametrize(("beta", "binds"), [(0.002, True), (0.5, False)])
def test_the_categorical_solution_minimises_the_papers_dual(beta, binds):
    rng = np.random.default_rng(0)
    log_old = log_softmax(rng.normal(size=(50, 4)), 1)
    Q, entropy = rng.normal(size=(50, 4)) + log_old, -(np.exp(log_old) * log_old).sum(1).mean()

    def dual(x):
        eta, omega = np.abs(x)
        return (
            eta * MAX_KL
            + omega * (beta - entropy)
            + (eta + omega) * logsumexp((eta * log_old + Q) / (eta + omega), 1).mean()
        )

    best = np.abs(minimum(dual, [5, 1]))
    eta, omega = CategoricalDual(log_old, Q, beta).solve(MAX_KL)
    assert_allclose([eta, omega], best, atol=1e-3)
    assert (omega > 0) == binds


def test_the_natural_policy_starts_as_the_forks(session):
    policy = build_policy(envs.make("Hopper-v2"), "mlp", "copy", copos=True, init_std=0.5, num_hidden=4)()
    tf_util.initialize()
    std, mean, latent = session.run([policy.pd.std, policy.pd.mean, policy.latent], {policy.X: np.ones((1, 11))})
    assert_allclose([std[0], mean[0]], [[0.5] * 3, [0.5 * latent.mean()] * 3], rtol=1e-5)


@pytest.mark.parametrize("env_id", ["Hopper-v2", "CartPole-v1"])
def test_the_compatible_estimate_is_the_derivative_along_the_direction(env_id):
    step, rng = learn(env=envs.make(env_id), seed=0, num_hidden=5).policy_step, np.random.default_rng(0)
    weights = step.get_weights()
    obs, direction = rng.normal(size=(9, 11 if env_id == "Hopper-v2" else 4)), rng.normal(size=weights.shape)
    _, change = step.output_and_change(obs, direction)
    outputs = []
    for sign in (1, -1):
        step.set_weights(weights + sign * 1e-3 * direction)
        outputs.append(step.output_and_change(obs, direction)[0])
    assert_allclose((outputs[0] - outputs[1]) / 2e-3, change, atol=2e-3)


def train(env_id, **kwargs):
    with logger.scoped_configure("logs", ["csv", "log"]):
        learn(env=envs.make(env_id), seed=0, num_hidden=16, timesteps_per_batch=200, vf_iters=1, **kwargs)
    rows = read_progress("logs")
    assert all(0 < row["meankl"] <= kwargs.get("epsilon", MAX_KL) for row in rows)
    held_by_entropy = env_id == "CartPole-v1" and kwargs["beta"] > 0
    assert held_by_entropy or np.median([row["meankl"] for row in rows]) > 0.8 * kwargs.get("epsilon", MAX_KL)
    return np.array([row["Entropy"] for row in rows])


def test_with_beta_auto_the_entropy_follows_its_line_within_the_kl_bound():
    first = 1.41894
    assert_allclose(train("Pendulum-v0", total_timesteps=50 * 200), np.linspace(first, -first, 51)[1:], atol=1e-3)


@pytest.mark.slow
def test_a_constant_beta_is_exact_for_box_actions_and_a_bound_for_discrete_ones():
    assert_allclose(np.diff(train("Hopper-v2", max_iters=5, beta=0.03, epsilon=0.02)), -0.03, atol=1e-4)
    bounded, free = (train("CartPole-v1", max_iters=8, beta=beta) for beta in (0.003, 0))
    assert bounded[-1] > math.log(2) - 8 * 0.003 - 0.02  # states change between batches
    assert free[-1] < bounded[-1] - 0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_discrete_policy_moves_when_only_the_entropy_bound_holds_it(seed):
    env = envs.make("CartPole-v1")
    env.seed(seed)
    with logger.scoped_configure("logs", ["csv"]):
        learn(env=env, seed=0, num_hidden=16, timesteps_per_batch=200, vf_iters=1, max_iters=8, beta=0.003)
    assert all(0 < row["meankl"] <= MAX_KL for row in read_progress("logs"))


def test_the_kl_bound_wins_over_a_beta_that_is_too_large():
    entropies = train("Hopper-v2", max_iters=3)
    assert_allclose(np.diff(entropies), -math.sqrt(3 * MAX_KL / 2), atol=1e-4)
    with open("logs/log.txt") as log:
        assert log.read().count("Train longer") == 1
