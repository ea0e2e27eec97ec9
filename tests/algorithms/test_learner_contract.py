"""What every learner must do. A new learner adds a row to learner_table.py. test_learning.py has its learning."""

import json
import os
import pickle
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from algorithms.learner_table import LEARNERS, TABLE, batch_flags, every_learner, settings_of, takes_discrete_actions
from helpers import CARTPOLE_DEMONSTRATIONS, assert_same_tree, read_monitor, read_progress

import baselines_imit
from baselines_imit import envs, logger, registry, run
from baselines_imit.callbacks import BaseCallback
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.common.wrappers import flatten_dicts
from baselines_imit.demos import rollout


@pytest.fixture(scope="module", params=every_learner())
def alg(request):
    return request.param


def takes_env_steps(alg):
    if not settings_of(alg).needs_env:
        pytest.skip("it steps no env; test_cloning.py has its callbacks and its run folder")


def column(row, name):
    """By TRPO's name for it."""
    others = ["misc/total_timesteps", "total_timesteps"] if name == "TimestepsSoFar" else [name.lower()]
    return next(row[it] for it in (name, *others) if it in row)


def small_learner(alg, env_id=None, seed=0, **kwargs):
    env_id = env_id or TABLE[alg].hopper
    env = VecNormalize(make_vec_env(env_id, "any", 2, seed, force_dummy=True))
    kwargs = kwargs if {"max_iters", "total_timesteps"} & set(kwargs) else {"max_iters": 0, **kwargs}
    settings = dict(seed=seed, env_id=env_id, num_hidden=8, **LEARNERS[alg])
    if settings_of(alg).imitates:
        settings.update(expert_trajs_path=CARTPOLE_DEMONSTRATIONS if env_id == "CartPole-v1" else None)
    return registry.get_learn_function(alg)(env=env, **{**settings, **kwargs})


def without_time(learner):
    state = learner.state()
    del state["own"]["seconds"]
    return state


def train_and_save_midway(alg, env_id, folder):
    """Four iterations with the seed 1. The state after two is in `folder`, and `steps_seen` is what a callback saw."""
    steps_seen = []

    def watch(names, _):
        steps_seen.append(names["timesteps_so_far"])
        if names["iters_so_far"] == 2:
            names["self"].save_state(folder / "state")

    model = small_learner(alg, env_id, seed=1, max_iters=4, callback=watch)
    return SimpleNamespace(model=model, state=without_time(model), folder=folder, steps_seen=steps_seen)


@pytest.fixture(scope="module")
def trained(alg, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("trained"), os.getcwd()
    os.chdir(folder)
    with mock.patch.object(logger.Logger, "CURRENT", logger.Logger(None, [])):
        result = train_and_save_midway(alg, TABLE[alg].hopper, folder)
    os.chdir(before)
    return result


def assert_resumes(alg, env_id, uninterrupted):
    resumed = small_learner(alg, env_id, seed=9)
    resumed.load_state(uninterrupted.folder / "state")
    resumed.settings.max_iters = 4
    assert [model.iteration for model in resumed.iterate()] == [3, 4]
    assert_same_tree(without_time(resumed), uninterrupted.state)


def test_every_learner_is_listed():
    assert {alg for alg in TABLE if ":" not in alg} == set(registry.LEARNERS)


def test_a_seed_fixes_the_run_and_leaves_global_state_alone(alg, trained):
    assert_same_tree(without_time(small_learner(alg, seed=1, max_iters=4)), trained.state)
    assert np.random.uniform() == np.random.RandomState(1).uniform()  # as make_vec_env seeded it


def test_resumes_exactly_from_a_saved_state(alg, trained):
    assert_resumes(alg, TABLE[alg].hopper, trained)


@pytest.mark.slow
def test_resumes_exactly_with_discrete_actions(alg, tmp_path):
    takes_discrete_actions(alg)
    assert_resumes(alg, "CartPole-v1", train_and_save_midway(alg, "CartPole-v1", tmp_path))


@pytest.mark.slow
def test_another_seed_gives_other_weights(alg, trained):
    ours, other = trained.model.agent.variables.read(), small_learner(alg, seed=2, max_iters=4).agent.variables.read()
    assert not any(np.array_equal(ours[name], other[name]) for name in ours if name.endswith("fc0/w"))
    assert any(name.endswith("fc0/w") for name in ours)


def test_reloads_to_the_same_actions(alg, trained):
    model = trained.model
    model.save("model")
    obs = np.random.default_rng(0).normal(size=(20, 11)) * 10
    np.testing.assert_array_equal(baselines_imit.load_policy("model").predict(obs)[0], model.predict(obs)[0])

    warm = small_learner(alg, seed=5, init_path="model")
    assert_same_tree(warm.agent.state(), model.agent.state())
    scaled = model.agent.normalizer.wrapper.normalize_obs(obs)
    actions = warm.step(scaled, stochastic=False)[0]
    np.testing.assert_allclose(actions if alg == "deepq" else actions.clip(-1, 1), model.predict(obs)[0], atol=1e-6)


def test_the_callback_runs_before_each_iteration_and_once_more(alg, trained):
    takes_env_steps(alg)
    assert trained.steps_seen == [0, 120, 240, 360, 480]
    assert [path.name for path in trained.folder.iterdir()] == ["state"]  # a direct call saves only when asked


@pytest.mark.slow
def test_a_budget_of_steps_with_baselines_hooks_and_a_save_path(alg):
    takes_env_steps(alg)
    calls = []
    hooks = dict(init_fn=lambda: calls.append("init"), update_fn=calls.append)
    budget = 120 if alg == "ddpg" else 240  # baselines' counts the steps of each env
    assert small_learner(alg, total_timesteps=budget, save_path="saved", **hooks).num_timesteps == 240
    assert calls == ["init", 1, 2]
    assert Path("saved").is_dir() == settings_of(alg).save_path_is_folder
    assert baselines_imit.load_policy("saved").predict(np.zeros(11))[0].shape == (() if alg == "deepq" else (3,))


@pytest.mark.slow
def test_obeys_a_callback_at_every_step(alg):
    takes_env_steps(alg)

    class Watch(BaseCallback):
        def _on_training_start(self):
            self.events = ["start"]

        def _on_rollout_start(self):
            self.events.append("rollout")

        def _on_rollout_end(self):
            self.events.append(self.model.num_timesteps)
            self.weights = self.model.agent.variables.read()

        def _on_step(self):
            names = self.locals
            assert self.num_timesteps == 2 * self.n_calls
            dtype = self.training_env.action_space.dtype
            assert names["new_obs"].shape == (2, 11)
            assert all(map(self.training_env.action_space.contains, names["clipped_actions"].astype(dtype)))
            assert names["values"].shape == names["log_probs"].shape == names["rewards"].shape == names["dones"].shape
            self.weights = self.model.agent.variables.read()
            return self.n_calls < 70

        def _on_training_end(self):
            self.events.append("end")

    watch = Watch()
    model = small_learner(alg, max_iters=5, callback=[watch])
    assert watch.events == ["start", "rollout", 120, "rollout", "end"]
    assert (model.iteration, model.num_timesteps) == (1, 140)
    assert_same_tree(model.agent.variables.read(), watch.weights)  # the partial rollout was not learned from


@pytest.mark.slow
def test_as_a_generator_it_keeps_the_evaluation_env_scaled_and_frozen(alg, trained):
    takes_env_steps(alg)
    has_noise = getattr(settings_of(alg), "stochastic_actor", alg not in ("deepq", "dagger"))  # or Hopper stands long
    limit = {} if has_noise else {"max_episode_steps": 50}
    eval_env = VecNormalize(make_vec_env(TABLE[alg].hopper, "any", 1, 7, env_kwargs=limit))
    steps = small_learner(alg, seed=1, max_iters=4, eval_env=eval_env, make_eval_env=lambda: eval_env)
    with logger.scoped_configure("logs", ["csv"]):
        for count, model in enumerate(steps, 1):
            eval_env.reset()
            assert model.iteration == count
            assert eval_env.statistics()["ob_rms"] == model.get_env().statistics()["ob_rms"]
    assert 5 < read_progress("logs")[-1]["eval_eplenmean"] < 60
    assert_same_tree(model.agent.state(), trained.model.agent.state())


def test_the_run_folder_and_the_true_return(alg):
    takes_env_steps(alg)
    flags = f"--env={TABLE[alg].hopper} --max_iters=3 --reward_scale=7 --num_eval=2 --eval_interval=1 --log_path=run"
    flags += " --save_interval=1"
    flags += " --normalize_env_obs" if alg == "deepq" else ""  # whose presets keep no statistics
    flags += " --bc_num_epochs=1" if settings_of(alg).has_setting("bc_num_epochs") else ""
    model = run.main([f"--alg={alg}", *batch_flags(alg, 192), *flags.split()])
    own = TABLE[alg].files
    numbered = {f"{kind}-{i}" for kind in ("model", "rms", *own) for i in range(3)} | {f"{it}-final" for it in own}
    numbered |= {"inverse_model_loss.png"} if alg == "bco" else set()
    others = {"config.json", "log.txt", "progress.csv", "0.0.monitor.csv", "learning_curve.png", "evaluation.json"}
    assert {path.name for path in Path("run").iterdir()} == numbered | others | {"model-final", "state"}

    last, episodes = read_progress("run")[-1], read_monitor("run/0.0.monitor.csv")
    assert set(TABLE[alg].metrics.split()) <= set(last)
    assert (column(last, "TimestepsSoFar"), model.num_episodes) == (576, len(episodes))
    means = [column(last, "EpRewMean"), column(last, "EpLenMean")]
    assert means == pytest.approx(episodes[-len(model.recent_episodes) :].mean(0))
    assert len(model.recent_episodes) == (
        last["EpThisIter"] if alg == "bco" else min(len(episodes), model.episodes_in_means)
    )
    assert 0.3 < means[0] / means[1] < 3  # Hopper gives 1 a step, and its speed
    assert last["eval_eprewmean"] == json.loads(Path("run/evaluation.json").read_text())["return_mean"]

    ob_rms, _ = pickle.loads(Path("run/rms-2").read_bytes())
    assert ob_rms.count == pytest.approx(len(model.expert.obs) if alg == "bco" else 576, abs=0.1)
    scores = [
        [
            it.episode_return
            for it in rollout.run_episodes(
                baselines_imit.load_policy("run", stats), flatten_dicts(envs.make(TABLE[alg].hopper)), 2
            )
        ]
        for stats in (None, "run/rms-2", "run/rms-0")
    ]
    assert scores[0] == [
        it.episode_return
        for it in rollout.run_episodes(model.agent.actor(), flatten_dicts(envs.make(TABLE[alg].hopper)), 2)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)
    assert (scores[0] != scores[2]) == (alg != "bco")  # whose statistics are the demonstrations'
