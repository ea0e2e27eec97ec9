import importlib.util

import numpy as np
import pytest
from helpers import read_progress

import baselines_imit
from baselines_imit import envs, registry, run
from baselines_imit.algorithms.deepq import Deepq
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.runtime.errors import UserError


def deepq(env="CartPole-v0", **settings):
    return Deepq.learn(env=envs.make(env), **{"seed": 0, "hiddens": [8], "print_freq": None, **settings})


def her(env, **settings):
    return registry.get_learn_function("her")(env=env, seed=0, layers=2, hidden=32, **settings)


@pytest.mark.parametrize("double_q", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_priority_is_the_error_of_the_papers_target(double_q):
    small = dict(train_freq=100, learning_starts=0, lr=0.03, gradient_steps=5, num_hidden=8, max_iters=1)
    model = deepq(gamma=0.9, double_q=double_q, prioritized_replay=True, prioritized_replay_alpha=1, **small)
    agent, drawn = model.agent, model.replay.take(np.argsort(~model.replay.columns["terminated"][:100])[:32])
    weights = agent.variables.read()
    q, next_q = agent.distribution(drawn["obs"]), agent.distribution(drawn["next_obs"])
    agent.variables.write({**weights, **{k[len("target/") :]: v for k, v in weights.items() if "target/" in k}})
    target_q = agent.distribution(drawn["next_obs"])
    agent.variables.write(weights)
    assert np.any(next_q.argmax(1) != target_q.argmax(1))
    assert drawn["terminated"].any()

    rows, chosen = np.arange(32), (next_q if double_q else target_q).argmax(1)
    y = drawn["rewards"] + 0.9 * ~drawn["terminated"] * target_q[rows, chosen]
    model.descend(drawn, 1.0)
    np.testing.assert_allclose(
        model.replay.state()["masses"][drawn["rows"]], np.abs(q[rows, drawn["acts"]] - y), atol=1e-4
    )


@pytest.mark.slow
def test_a_convolutional_q_network_explores_by_noise_and_reloads():
    settings = dict(network="cnn_small", param_noise=True, layer_norm=True, learning_starts=0, train_freq=50)
    model = deepq("toy_envs:Corner-v0", max_iters=1, **settings)
    assert model.noisy_weights.std > 0.01
    model.save("model")
    obs = np.random.default_rng(0).integers(256, size=(9, 36, 36, 1))
    scores, q = baselines_imit.load_policy("model").network(obs), model.agent.distribution(obs)
    np.testing.assert_allclose(np.diff(scores), np.diff(q), atol=1e-5)


@pytest.mark.slow
def test_deepq_ends_with_the_weights_of_its_best_episodes():
    kept = {}

    def watch(names, _):
        if names["episodes_so_far"] >= 100 and names["timesteps_so_far"] % 500 == 0:
            kept[np.mean(names["rewbuffer"])] = names["self"].agent.variables.read()["pi/w"]

    model = deepq("toy_envs:Match-v0", total_timesteps=3200, checkpoint_freq=500, train_freq=100, callback=watch)
    np.testing.assert_array_equal(model.agent.variables.read()["pi/w"], kept[max(kept)])


def test_each_refuses_a_task_that_is_not_for_it():
    with pytest.raises(UserError, match="needs Discrete actions"):
        deepq("Pendulum-v0")
    with pytest.raises(UserError, match="achieved_goal and desired_goal"):
        her(envs.make("Pendulum-v0"))


def test_a_new_goal_was_achieved_later_in_the_same_episode():
    """The ring has wrapped, two envs lie side by side in it, and cycles end within episodes."""
    env = make_vec_env("toy_envs:Reach-v0", "any", 2, 0, force_dummy=True)
    model = her(env, max_iters=1, train_freq=7, n_cycles=5, buffer_size=51, learning_starts=70, n_test_rollouts=0)
    stored, drawn = model.replay.columns, model.draw(8)
    achieved, desired = model.agent.achieved, model.agent.desired
    is_new = np.any(drawn["obs"][:, desired] != stored["obs"][drawn["rows"], desired], 1)
    assert is_new.mean() == pytest.approx(0.8, abs=0.03)

    time_of = {number % 51: number for number in range(70)}  # the step is number // 2, and the env number % 2
    distances = set()
    for row, goal in zip(drawn["rows"][is_new], drawn["next_obs"][is_new, desired]):
        (source,) = np.flatnonzero(np.all(stored["next_obs"][:, achieved] == goal, 1))
        then, now = time_of[source], time_of[row]
        assert (then % 2, then // 20) == (now % 2, now // 20)
        distances.add((then - now) // 2)
    assert distances == set(range(10))
    is_near = np.linalg.norm(drawn["next_obs"][:, achieved] - drawn["next_obs"][:, desired], axis=1) <= 0.3
    np.testing.assert_array_equal(model.rewards(drawn), is_near - 1.0)


@pytest.mark.slow
def test_only_with_hindsight_is_a_sparse_goal_learned():
    flags = "--alg=her --env=toy_envs:Reach-v0 --num_env=4 --parallel=False --num_hidden=32 --num_layers=2"
    flags += " --batch_size=64 --n_cycles=50 --n_batches=20 --tau=0.3 --max_iters=1 --num_eval=0 --action_l2=0.3"
    for strategy in ("future", "none"):
        run.main([*flags.split(), f"--replay_strategy={strategy}", f"--log_path={strategy}"])
    assert read_progress("future")[-1]["test/success_rate"] > 0.8
    assert read_progress("none")[-1]["test/success_rate"] < 0.2


@pytest.mark.slow
@pytest.mark.skipif(importlib.util.find_spec("gymnasium_robotics") is None, reason="needs the robotics extra")
def test_her_runs_on_fetch_with_baselines_parameters():
    model = her(envs.make("FetchReach-v4"), total_timesteps=120, n_cycles=2, n_test_rollouts=1, polyak=0.9)
    assert (model.num_timesteps, model.settings.gamma, model.settings.tau) == pytest.approx((100, 0.98, 0.1))
    assert model.predict(envs.make("FetchReach-v4").reset())[0].shape == (4,)
