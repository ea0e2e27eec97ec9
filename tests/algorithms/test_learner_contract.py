"""What every learner must do. A new learner adds a line to LEARNERS."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, assert_same_tree, read_monitor, read_progress

import baselines_imit
from baselines_imit import Trajectory, envs, logger, registry, run
from baselines_imit.callbacks import BaseCallback
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import rollout, save_demonstrations

# For each learner, settings that keep it small but use all of its state.
ADVERSARIAL = dict(whole_episodes=False, classifier_network="mlp(num_hidden=8)", gradient_penalty=0.1)
TRUST_REGION = dict(timesteps_per_batch=120, max_kl="lambda f: 0.01 * f", vf_batch_size=32)
SIL = dict(sil_update=2, sil_buffer_size=150)
CLONING = dict(bc_batch_size=60, bc_noise=0.1, data_subsample_freq=20)
LEARNERS = {
    "trpo_mpi": TRUST_REGION,
    "gail": {**TRUST_REGION, **ADVERSARIAL},
    "bgail": {**TRUST_REGION, **ADVERSARIAL, "num_particles": 2},
    "airl": {**TRUST_REGION, **ADVERSARIAL, "gen_replay_buffer_capacity": 150, "absorbing_states": True},
    "bc": CLONING,
    "bco": {**CLONING, **dict(bco_expl_steps=120, bco_alpha_size=120, bco_keep_steps=True, bc_num_epochs=2)},
    "ppo2": dict(nsteps=60, lr="lambda f: 1e-3 * f", **SIL),
    "copos": {**TRUST_REGION, **SIL, "beta": 0.01},
}
ORIGINAL_COLUMNS = {
    "trpo_mpi": "EpThisIter EpisodesSoFar TimeElapsed ev_tdlam_before entloss entropy meankl optimgain surrgain",
    "copos": "EpThisIter EpisodesSoFar TimeElapsed ev_tdlam_before entloss Entropy meankl optimgain surrgain",
    "bco": "EpThisIter EpisodesSoFar TimeElapsed bc_loss inv_loss inv_holdout_error",
    "ppo2": "fps loss/approxkl loss/clipfrac loss/policy_entropy loss/policy_loss loss/value_loss misc/nupdates "
    "misc/explained_variance misc/serial_timesteps misc/time_elapsed",
}
pytestmark = pytest.mark.parametrize("alg", LEARNERS)


def imitates(alg):
    return registry.get_alg_module(alg).Settings.imitates


def batch_flags(alg, steps):
    names = {"ppo2": ["nsteps"], "bco": ["bco_expl_steps", "bco_alpha_size"], "bc": []}
    return [f"--{name}={steps}" for name in names.get(alg, ["timesteps_per_batch"])]


def takes_env_steps(alg):
    if not registry.get_alg_module(alg).Settings.needs_env:
        pytest.skip("it steps no env; test_cloning.py has its callbacks and its run folder")


def column(row, name):
    """By TRPO's name for it."""
    return row.get(name, row.get({"TimestepsSoFar": "misc/total_timesteps"}.get(name, name.lower())))


def small_learner(alg, env_id="Hopper-v2", seed=0, **kwargs):
    env = VecNormalize(make_vec_env(env_id, "any", 2, seed, force_dummy=True))
    kwargs = kwargs if {"max_iters", "total_timesteps"} & set(kwargs) else {"max_iters": 0, **kwargs}
    settings = dict(seed=seed, env_id=env_id, num_hidden=8, **LEARNERS[alg])
    if imitates(alg):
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
    flags = ["--env=toy_envs:Follow-v0", *(["--lr=3e-3", "--nminibatches=4"] if alg == "ppo2" else ["--max_kl=0.03"])]
    if imitates(alg):
        rng = np.random.default_rng(0)
        targets, actions = rng.uniform(-1, 1, (50, 11, 1)), rng.normal(0, 0.1, (50, 10, 1))
        actions += targets[:, :-1]
        obs = np.concatenate([targets, np.concatenate([0 * actions[:, :1], actions], 1)], 2)
        save_demonstrations("demos", [Trajectory(*it) for it in zip(obs if alg == "bco" else targets, actions)])
        flags = [f"--env=toy_envs:FollowMisled{'Echo' if alg == 'bco' else ''}-v0", "--expert_trajs_path=demos"]
    budget = {"bc": [], "bco": ["--bco_alpha=0"]}.get(alg, ["--max_iters=40", "--gamma=0.5"])
    flags += ["--bc_num_epochs=40"] if alg == "bc" else []
    model = run.main([f"--alg={alg}", *flags, *batch_flags(alg, 256), *budget, "--num_eval=0"])
    obs = np.linspace(-1, 1, 21)[:, None]
    seen = np.hstack([obs, 0 * obs]) if alg == "bco" else obs
    assert np.abs(model.predict(seen)[0] - obs).mean() < 0.2  # 0.52 before training


def test_learns_discrete_actions(alg):
    flags = [f"--alg={alg}", "--env=CartPole-v0", *batch_flags(alg, 512), "--num_eval=0"]
    flags += [f"--expert_trajs_path={CARTPOLE_DEMONSTRATIONS}"] if imitates(alg) else []  # which score 137
    if alg in ("bc", "bco"):
        model = run.main([*flags, "--max_iters=30" if alg == "bc" else "--max_iters=1"])
        assert rollout.evaluate(model.agent.actor(), envs.make("CartPole-v0"), 10).return_mean > 60
        return
    flags += [f"--max_iters={40 if alg == 'airl' else 25}", *(["--vf_batch_size=64"] if imitates(alg) else [])]
    model = run.main([*flags, "--lr=1e-3" if alg == "ppo2" else "--max_kl=0.02"])
    assert model.history[0][1] < 30
    assert model.history[-1][1] > 60


def test_a_seed_fixes_the_run_and_leaves_global_state_alone(alg):
    first, again, other = (without_time(small_learner(alg, seed=seed, max_iters=2)) for seed in (1, 1, 2))
    assert_same_tree(first, again)
    assert not np.array_equal(*(it["shared"]["agent"]["variables"]["pi/mlp_fc0/w"] for it in (first, other)))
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
    takes_env_steps(alg)
    seen = []
    small_learner(alg, total_timesteps=240, callback=lambda names, _: seen.append(names["timesteps_so_far"]))
    assert seen == [0, 120, 240]
    assert list(Path().iterdir()) == []  # a direct call saves only when asked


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
            assert names["new_obs"].shape == (2, 11)
            assert np.abs(names["clipped_actions"]).max() <= 1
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


def test_as_a_generator_it_keeps_the_evaluation_env_scaled_and_frozen(alg):
    takes_env_steps(alg)
    eval_env = VecNormalize(make_vec_env("Hopper-v2", "any", 1, 7))
    steps = small_learner(alg, max_iters=2, eval_env=eval_env, make_eval_env=lambda: eval_env)
    with logger.scoped_configure("logs", ["csv"]):
        for count, model in enumerate(steps, 1):
            eval_env.reset()
            assert model.iteration == count
            assert eval_env.statistics()["ob_rms"] == model.get_env().statistics()["ob_rms"]
    assert 5 < read_progress("logs")[-1]["eval_eplenmean"] < 60
    assert_same_tree(model.agent.state(), small_learner(alg, max_iters=2).agent.state())


def test_the_run_folder_and_the_true_return(alg):
    takes_env_steps(alg)
    flags = "--env=Hopper-v2 --max_iters=3 --reward_scale=7 --num_eval=2 --eval_interval=1 --log_path=run"
    model = run.main([f"--alg={alg}", *batch_flags(alg, 192), *flags.split(), "--bc_num_epochs=1"])
    own = ["inverse-model"] if alg == "bco" else ["reward"] if imitates(alg) else []
    numbered = {f"{kind}-{i}" for kind in ("model", "rms", *own) for i in range(3)} | {f"{it}-final" for it in own}
    numbered |= {"inverse_model_loss.png"} if alg == "bco" else set()
    others = {"config.json", "log.txt", "progress.csv", "0.0.monitor.csv", "learning_curve.png", "evaluation.json"}
    assert {path.name for path in Path("run").iterdir()} == numbered | others | {"model-final", "state"}

    last, episodes = read_progress("run")[-1], read_monitor("run/0.0.monitor.csv")
    assert set(ORIGINAL_COLUMNS.get(alg, ORIGINAL_COLUMNS["trpo_mpi"]).split()) <= set(last)
    assert (column(last, "TimestepsSoFar"), model.num_episodes) == (576, len(episodes))
    means = [column(last, "EpRewMean"), column(last, "EpLenMean")]
    assert means == pytest.approx(episodes[-len(model.recent_episodes) :].mean(0))
    assert len(model.recent_episodes) == (
        last["EpThisIter"] if alg == "bco" else min(len(episodes), model.episodes_in_means)
    )
    assert 0.3 < means[0] / means[1] < 3  # Hopper pays 1 a step, and its speed
    assert last["eval_eprewmean"] == json.loads(Path("run/evaluation.json").read_text())["return_mean"]

    ob_rms, _ = pickle.loads(Path("run/rms-2").read_bytes())
    assert ob_rms.count == pytest.approx(len(model.expert.obs) if alg == "bco" else 576, abs=0.1)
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
    assert (scores[0] != scores[2]) == (alg != "bco")  # whose statistics are the demonstrations'
