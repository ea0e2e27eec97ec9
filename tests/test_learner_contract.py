"""What every learner must do. A new learner adds a line to LEARNERS."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, assert_same_tree, read_monitor, read_progress

import baselines_imit
from baselines_imit import Trajectory, envs, registry, run
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import rollout, save_demonstrations

LEARNERS = ["trpo_mpi", "gail", "bgail"]
pytestmark = pytest.mark.parametrize("alg", LEARNERS)


def small_learner(alg, env_id="Hopper-v2", seed=0, num_env=2, **kwargs):
    env = VecNormalize(make_vec_env(env_id, "any", num_env, seed))
    settings = dict(seed=seed, timesteps_per_batch=120, max_kl="lambda f: 0.01 * f", num_hidden=8, vf_batch_size=32)
    if alg != "trpo_mpi":
        settings.update(whole_episodes=False, classifier_network="mlp(num_hidden=8)", gradient_penalty=0.1)
        settings.update(expert_trajs_path=CARTPOLE_DEMONSTRATIONS if env_id == "CartPole-v1" else None)
    return registry.get_learn_function(alg)(env=env, **{**settings, **kwargs})


def without_time(learner):
    state = learner.state()
    del state["own"]["seconds"]
    return state


def test_every_learner_is_listed(alg):
    assert set(LEARNERS) == set(registry.LEARNERS)


def test_learns_a_task_of_fixed_length(alg):
    """The imitators train where the true reward is the wrong way round, so only the demonstrations can teach them."""
    flags = ["--env=toy_envs:Follow-v0", "--max_kl=0.03"]
    if alg != "trpo_mpi":
        rng = np.random.default_rng(0)
        obs = rng.uniform(-1, 1, (50, 10, 1))
        save_demonstrations("demos", [Trajectory(it, it + rng.normal(0, 0.1, it.shape)) for it in obs])
        flags = ["--env=toy_envs:FollowMisled-v0", "--expert_trajs_path=demos"]
    model = run.main(
        [f"--alg={alg}", *flags, "--timesteps_per_batch=256", "--max_iters=40", "--gamma=0.5", "--num_eval=0"]
    )
    obs = np.linspace(-1, 1, 21)[:, None]
    assert np.abs(model.predict(obs)[0] - obs).mean() < 0.2  # 0.52 before training


def test_learns_discrete_actions(alg):
    flags = ["--max_kl=0.01"] if alg == "trpo_mpi" else [f"--expert_trajs_path={CARTPOLE_DEMONSTRATIONS}"]
    run.main(
        [
            f"--alg={alg}",
            "--env=CartPole-v0",
            *flags,
            "--timesteps_per_batch=512",
            "--max_iters=25",
            "--log_path=run",
            "--num_eval=0",
        ]
    )
    returns = [row["EpRewMean"] for row in read_progress("run")]
    assert returns[0] < 30
    assert returns[-1] > 100


def test_a_seed_fixes_the_run_and_leaves_global_state_alone(alg):
    first, again, other = (without_time(small_learner(alg, seed=seed, max_iters=2)) for seed in (1, 1, 2))
    assert_same_tree(first, again)
    assert not np.array_equal(*(it["shared"]["agent"]["variables"]["pi/w"] for it in (first, other)))
    assert np.random.uniform() == np.random.RandomState(2).uniform()  # as make_vec_env seeded it


@pytest.mark.parametrize("env_id", ["Hopper-v2", "CartPole-v1"])
def test_goes_on_from_a_saved_state_exactly(alg, env_id):
    def save_midway(names, _):
        if names["iters_so_far"] == 2:
            names["self"].save_state("state")

    unbroken = small_learner(alg, env_id, max_iters=4, callback=save_midway)
    resumed = small_learner(alg, env_id, seed=9)
    resumed.load_state("state")
    resumed.settings.max_iters = 4
    assert [model.iteration for model in resumed.iterate()] == [3, 4]
    assert_same_tree(without_time(resumed), without_time(unbroken))


def test_reloads_to_the_same_actions(alg):
    model = small_learner(alg, max_iters=2)
    model.save("model")
    obs = np.random.default_rng(0).normal(size=(20, 11)) * 10
    np.testing.assert_array_equal(baselines_imit.load_policy("model").predict(obs)[0], model.predict(obs)[0])

    warm = small_learner(alg, seed=5, init_path="model")
    assert_same_tree(warm.agent.state(), model.agent.state())
    scaled = model.agent.normalizer.wrapper.normalize_obs(obs)
    np.testing.assert_allclose(warm.step(scaled, stochastic=False)[0].clip(-1, 1), model.predict(obs)[0], atol=1e-6)


def test_the_callback_runs_before_each_iteration_and_once_more(alg):
    seen = []
    small_learner(alg, total_timesteps=200, callback=lambda names, _: seen.append(names["timesteps_so_far"]))
    assert seen == [0, 120, 240]
    assert list(Path().iterdir()) == []  # a direct call saves only when asked


def test_the_run_folder_and_the_true_return(alg):
    flags = "--env=Hopper-v2 --max_iters=3 --timesteps_per_batch=200 --reward_scale=7 --num_eval=2 --log_path=run"
    model = run.main([f"--alg={alg}", *flags.split()])
    numbered = {f"{kind}-{i}" for kind in ("model", "rms") for i in range(3)}
    others = {"config.json", "log.txt", "progress.csv", "0.0.monitor.csv", "learning_curve.png", "evaluation.json"}
    assert {path.name for path in Path("run").iterdir()} == numbered | others | {"model-final", "state"}

    last, episodes = read_progress("run")[-1], read_monitor("run/0.0.monitor.csv")
    assert {"EpThisIter", "TimeElapsed", "ev_tdlam_before", "entloss", "meankl", "optimgain", "surrgain"} <= set(last)
    assert (last["TimestepsSoFar"], last["EpisodesSoFar"]) == (600, len(episodes))
    assert [last["EpRewMean"], last["EpLenMean"]] == pytest.approx(episodes[-40:].mean(0))
    assert 0.3 < last["EpRewMean"] / last["EpLenMean"] < 2  # Hopper pays about 1 a step

    ob_rms, _ = pickle.loads(Path("run/rms-2").read_bytes())
    assert ob_rms.count == pytest.approx(600, abs=0.1)
    scores = [
        [
            it.episode_return
            for it in rollout.run_episodes(baselines_imit.load_policy("run", stats), envs.make("Hopper-v2"), 2)
        ]
        for stats in (None, "run/rms-2", "run/rms-0")
    ]
    assert scores[0] == [
        it.episode_return for it in rollout.run_episodes(model.agent.actor(), envs.make("Hopper-v2"), 2)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)
    assert scores[0] != scores[2]
