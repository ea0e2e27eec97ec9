import numpy as np
import pytest
from numpy.testing import assert_allclose
from toy_envs import Counter

from baselines_imit import envs, run
from baselines_imit.runtime.errors import UserError

learn = run.get_learn_function("trpo_gae")


class Blind(Counter):
    """Pays 1 for each step and shows nothing, so that only the time tells what is still to come."""

    def step(self, action):
        return self.buffer, 1.0, False, {}


def spy_on_fits(baseline):
    returns_of_each, fit = [], baseline.fit

    def spy(inputs, times, returns):
        returns_of_each.append(returns)
        fit(inputs, times, returns)

    baseline.fit = spy
    return returns_of_each


def test_a_step_lowers_the_error_and_changes_the_values_by_the_bound():
    baseline = learn(env=envs.make("Hopper-v2"), seed=0, num_hidden=8, vf_max_kl=0.04).baseline
    inputs, times = np.random.default_rng(0).normal(size=(2000, 11)), np.linspace(0, 1, 2000)
    returns = 300 + 50 * inputs[:, 0]
    baseline.fit(inputs, times, returns)
    values = baseline(inputs, times)  # before the step they were the returns' mean
    assert np.mean((values - returns.mean()) ** 2) / returns.var() == pytest.approx(0.04, rel=0.3)
    assert np.mean((values - returns) ** 2) < 0.8 * returns.var()


def test_the_baseline_learns_how_much_of_the_time_limit_is_left():
    """The batches cut episodes in two."""
    env = envs.make(f"{__name__}:Blind", max_episode_steps=20)
    model = learn(env=env, seed=0, num_hidden=8, timesteps_per_batch=110, gamma=0.9, vf_iters=0, max_iters=30)
    steps = np.arange(20)
    assert_allclose(model.baseline(np.zeros((20, 1)), steps / 20), (1 - 0.9 ** (20 - steps)) / 0.1, atol=1)


def test_under_gail_each_batch_is_fitted_once_and_the_last_on_the_new_reward():
    settings = dict(timesteps_per_batch=100, whole_episodes=True, num_hidden=8, gamma=0.0, g_step=2, d_stepsize=0.1)
    model = run.get_learn_function("gail")(env=envs.make("Hopper-v2"), generator="trpo_gae", seed=0, **settings)
    returns_of_each = spy_on_fits(model.generator.baseline)
    model.train_generator()
    old_rewards = model.discriminator.reward(model.adversary.latest)
    model.train_discriminator()
    new_rewards = model.discriminator.reward(model.adversary.latest)
    assert len(returns_of_each) == 2
    assert_allclose(returns_of_each[1], new_rewards, atol=1e-5)
    assert not np.allclose(old_rewards, new_rewards, atol=0.01)


def test_images_are_refused():
    with pytest.raises(UserError, match="Use trpo_mpi for images"):
        learn(env=envs.make("toy_envs:Pixels"))
