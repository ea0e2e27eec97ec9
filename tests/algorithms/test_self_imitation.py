from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import read_progress
from numpy.testing import assert_allclose

from baselines_imit import envs, logger, run
from baselines_imit.algorithms.sil import PrioritizedBuffer
from baselines_imit.commands.train import plan_from
from baselines_imit.envs.delayed_reward import DelayedReward
from baselines_imit.ppo2.ppo2 import learn


def test_the_buffer_is_a_ring_drawn_by_priority():
    buffer = PrioritizedBuffer(3, alpha=0.5, beta=0.1)
    buffer.add(np.arange(2))
    buffer.add(np.arange(2, 4))
    assert buffer.columns[0].tolist() == [3, 1, 2]
    buffer.prioritize(np.array([0, 1]), np.array([0.25, 1 / 16]))
    rows, weights = buffer.draw(7000, np.random.default_rng(0))
    assert_allclose(np.bincount(rows), [2000, 1000, 4000], rtol=0.06)
    assert_allclose(weights, np.array([2, 1, 4])[rows] ** -0.1)


def test_episodes_are_stored_across_batches_with_their_discounted_returns():
    model = learn(env=toy_envs.Counter(3), nsteps=4, max_iters=2, sil_update=1, sil_gamma=0.5)
    obs, _, returns = (column[: len(model.sil.buffer)].ravel().tolist() for column in model.sil.buffer.columns)
    assert (obs, returns) == ([0, 1, 2] * 2, [1 + 2 / 2 + 3 / 4, 2 + 3 / 2, 3] * 2)


def test_the_loss_is_the_papers():
    model, rng = learn(env=envs.make("Hopper-v2"), sil_loss=0.3, sil_value=2, ent_coef=0.1), np.random.default_rng(0)
    obs, acts, weights = rng.normal(size=(200, 11)), rng.normal(size=(200, 3)), rng.random(200)
    gains = np.clip(rng.normal(size=200), 0, 1)
    values, neglogp = model.agent.judge(obs, acts)
    for rows in (200, 20):
        terms = (weights * (gains * neglogp - 0.1 * (gains > 0) * 3 * 1.418939 - gains * values))[:rows]
        loss, _ = model.sil.driver.evaluate(obs[:rows], acts[:rows], gains[:rows], weights[:rows])
        assert loss == pytest.approx(0.3 * terms.sum() / max(64, np.count_nonzero(gains[:rows])), rel=1e-4)


@pytest.mark.slow
def test_it_alone_can_learn_and_a_fraction_spaces_its_steps():
    env, learn_trpo = envs.make("toy_envs:Match-v0", max_episode_steps=1), run.get_learn_function("trpo_mpi")
    frozen = dict(env=env, seed=0, timesteps_per_batch=300, max_kl=1e-9, vf_iters=0, lr=0.01)
    env.seed(0)
    assert learn_trpo(**frozen, max_iters=6, sil_update=10).history[-1][1] > 0.8
    assert learn_trpo(**frozen, max_iters=5, sil_update=0.5).optimizers["sil"].t == 2


@pytest.mark.parametrize(("flags", "steps"), [("", 0), ("--sil_loss=0.2", 10), ("--sil-update=3 --sil_loss=0.2", 3)])
def test_it_is_off_unless_asked_for(flags, steps):
    assert plan_from(["--alg=copos", "--env=Hopper-v2", *flags.split()]).settings.sil_update == steps


def test_it_says_once_that_no_episode_qualifies():
    with logger.scoped_configure("logs", ["log", "csv"]):
        learn(env=envs.make("Pendulum-v0"), nsteps=200, max_iters=3, sil_update=2)
    assert Path("logs/log.txt").read_text().count("nothing to imitate") == 1
    assert read_progress("logs")[-1]["sil_samples"] == 0


def test_a_delayed_reward_keeps_the_return():
    env = DelayedReward(toy_envs.Counter(5), delay=2)
    env.reset()
    assert [env.step(0)[1] for _ in range(5)] == [0, 3, 0, 7, 5]
    venv = run.build_env(plan_from(["--alg=ppo2", "--env=CartPole-v1", "--reward_delay=4"]).options)
    venv.reset()
    assert [venv.step([1])[1][0] for _ in range(4)] == [0, 0, 0, 4]
