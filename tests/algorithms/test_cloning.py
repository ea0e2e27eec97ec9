"""bc, pre-training and bco."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, ROOT, assert_same_tree, read_progress
from numpy.testing import assert_allclose

from baselines_imit import Trajectory, envs, load_demonstrations, load_policy, run
from baselines_imit.bc import bc
from baselines_imit.bco import bco, files
from baselines_imit.callbacks import CheckpointCallback
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.demos import save_demonstrations
from baselines_imit.runs.plan import make_plan


def linear(noise=0.0, episodes=20):
    """Actions in degrees from positions in metres, as a robot's log might have them."""
    rng = np.random.default_rng(0)
    obs = rng.uniform(0, 0.01, (episodes, 30, 2))
    return [Trajectory(it, 90 + 8000 * it[:, :1] + rng.normal(0, noise, (30, 1))) for it in obs]


@pytest.mark.slow
def test_it_needs_no_env_and_minds_no_units(refused, inspect):
    rows = [f"{e},{x},{y},{a}" for e, it in enumerate(linear()) for (x, y), (a,) in zip(it.obs, it.acts)]
    Path("robot.csv").write_text("\n".join(["episode,x,y,angle", *rows]))
    flags = "--alg=bc --expert_trajs_path=robot.csv --obs_columns=x,y --action_columns=angle --log_path=run"
    run.main([*flags.split(), "--bc_num_epochs=60", "--save_path=model"])
    assert_allclose(load_policy("model").predict([[0.002, 0.005], [0.008, 0.001]])[0][:, 0], [106, 154], atol=2)
    names = {"config.json", "log.txt", "progress.csv", "learning_curve.png", "model-final", "state"}
    assert {path.name for path in Path("run").iterdir()} == names
    assert read_progress("run")[-1]["TimestepsSoFar"] == 60 * 540
    assert inspect("model")["env"] is None
    assert run.main(["--resume", "--log_path=run"]) is None
    assert "need an env" in refused(*flags.split(), "--eval_interval=1")
    assert "needs an env" in refused("--alg=gail", "--env=none")


def test_a_model_from_no_env_acts_the_same_in_an_env_with_other_bounds():
    episodes = [Trajectory(it.obs, 0.2 * it.acts + 1) for it in load_demonstrations(ROOT / "data" / "Pendulum-v0")]
    cloned = bc.learn(expert_trajs_path=episodes, max_iters=2, seed=0)
    cloned.save("model")
    warm = run.main("--alg=trpo_mpi --env=Pendulum-v0 --init_path=model --num_timesteps=0 --num_eval=0".split())
    obs = episodes[0].obs
    assert_allclose(warm.agent.actor().act(obs), cloned.agent.actor().act(obs), atol=1e-5)
    assert_allclose(warm.agent.actor().logstd, cloned.agent.actor().logstd, atol=1e-5)


@pytest.mark.parametrize(("loss", "std"), [("likelihood", (9, 11)), ("squared_error", None), ("sampled_error", (0, 9))])
def test_what_each_loss_does_to_the_std(loss, std):
    model = bc.learn(
        expert_trajs_path=linear(10), bc_loss=loss, max_iters=80, bc_lr=0.02, bc_holdout=0, num_hidden=8, seed=0
    )
    space = model.agent.venv.action_space
    low, high = std or (0.999 * (space.high - space.low) / 2, 1.001 * (space.high - space.low) / 2)
    assert low < np.exp(model.agent.actor().logstd) < high


def test_the_best_held_out_epoch_is_kept_and_patience_stops():
    settings = dict(bc_holdout=0.5, bc_patience=20, bc_lr=0.01, bc_batch_size=8, bc_loss="squared_error", seed=0)
    model = bc.learn(expert_trajs_path=linear(30, episodes=1), max_iters=500, **settings)
    held_out, errors = model.cloner.held_out, np.array(model.losses)[:, 1]
    assert model.iteration == np.argmin(errors) + 21
    kept = np.square(model.agent.actor().act(model.pairs.obs[held_out]) - model.pairs.acts[held_out]).mean()
    assert kept == pytest.approx(errors.min(), rel=1e-3)


@pytest.mark.parametrize("episodes", [1, 20])
def test_an_epoch_of_a_set_length_takes_that_many_full_minibatches(episodes):
    settings = dict(bc_epoch_length=7, bc_batch_size=64, bc_holdout=0.3, seed=0)
    model = bc.learn(expert_trajs_path=linear(episodes=episodes), total_timesteps=3 * 7 * 64, **settings)
    assert (model.iteration, model.num_timesteps, model.cloner.driver.adam.t) == (3, 3 * 7 * 64, 3 * 7)
    drawn = []
    model.cloner.epoch(model.pairs.acts, 1.0, drawn.append)
    assert np.shape(drawn) == (7, 64)
    assert set(np.ravel(drawn)) <= set(model.cloner.training)


def test_with_discrete_actions_the_gail_papers_cloning_keeps_the_least_validation_loss():
    """The paper's code calls that loss an accuracy."""
    command = "--alg=bc --env=CartPole-v0 --preset=ho-ermon-2016 --num_expert_trajs=10 --log_interval=1"
    model = run.main([*command.split(), "--num_eval=0", "--log_path=run"])
    rows = read_progress("run")
    kept = len(rows) - 1 - model.cloner.best["epochs_since"]
    assert kept == np.argmin([row["bc_holdout_loss"] for row in rows])
    assert kept != np.argmin([row["bc_holdout_error"] for row in rows])


@pytest.mark.parametrize("validates", [True, False])
def test_the_first_step_is_kept_only_if_it_is_validated(validates):
    """The actions are noise, so every later policy fits the validation set worse."""
    rng = np.random.default_rng(0)
    noise = [Trajectory(rng.normal(size=(40, 20)), rng.integers(2, size=40))]
    settings = dict(expert_trajs_path=noise, bc_lr=1e-3, bc_holdout=0.5, seed=0)
    one_step = bc.learn(bc_epoch_length=1, max_iters=1, **settings)
    model = bc.learn(bc_epoch_length=100, bc_num_epochs=2, bc_validate_first_step=validates, **settings)
    assert np.array_equal(model.cloner.driver.adam.getflat(), one_step.cloner.driver.adam.getflat()) == validates

    metrics = model.cloner.fit(noise[0].acts)
    assert metrics["bc_holdout_loss"] == model.cloner.validate(noise[0].acts)["bc_holdout_loss"]


@pytest.mark.parametrize(
    ("task", "minibatches", "validations"),
    [("CartPole-v0", 1000, 10), ("Reacher-v2", 10_000, 20), ("Hopper-v2", 20_000, 20)],
)
def test_the_gail_papers_cloning_validates_as_seldom_as_the_paper(task, minibatches, validations):
    settings = make_plan({"alg": "bc", "env": task, "preset": "ho-ermon-2016"}).settings
    assert settings.total_timesteps == minibatches * settings.bc_batch_size
    assert settings.bc_epoch_length * validations == minibatches
    assert settings.bc_validate_first_step


def test_noise_flattens_the_policy():
    """Noise as large as the data's spread halves the slope."""
    model = bc.learn(
        expert_trajs_path=linear(), bc_noise=1, max_iters=60, num_layers=0, bc_lr=0.02, bc_holdout=0, seed=0
    )
    low, high = model.predict([[0, 0.005], [0.01, 0.005]])[0][:, 0]
    assert high - low == pytest.approx(40, abs=5)


def test_a_callback_steps_with_each_minibatch():
    callbacks = [CheckpointCallback(5, "saved"), lambda names, _: names["self"].num_timesteps < 1000]
    model = bc.learn(expert_trajs_path=linear(), bc_batch_size=108, max_iters=9, callback=callbacks)
    assert (model.iteration, model.num_timesteps) == (1, 1080)
    assert sorted(path.name for path in Path("saved").iterdir()) == [f"rl_model_{n}_steps.zip" for n in (1080, 540)]


def test_a_fraction_of_the_episodes(refused):
    flags = ["--alg=bc", "--env=CartPole-v1", "--traj_frac=0.2", "--num_eval=0", "--log_path=run"]
    assert len(run.main([*flags, "--max_iters=1"]).pairs.obs) == 5 * 500
    assert len(run.main(["--resume", "--log_path=run", "--max_iters=2"]).pairs.obs) == 5 * 500
    assert "Give one of them" in refused(*flags, "--num_expert_trajs=3")
    assert "--pretrained" in refused(
        "--alg=ppo2", "--env=CartPole-v1", f"--expert_trajs_path={CARTPOLE_DEMONSTRATIONS}"
    )


@pytest.mark.parametrize("flags", ["--alg=gail", "--alg=ppo2", "--alg=copos", "--alg=gail --preset=bgail-2018"])
@pytest.mark.slow
def test_pre_training_is_scored_and_then_protected(flags, capsys):
    batch = "--nsteps=64" if "ppo2" in flags else "--timesteps_per_batch=64"
    cloning = "--pretrained --bc_num_epochs=30 --num_expert_trajs=10 --pretrain_warmup=2 --pretrain_std=0.25"
    model = run.main(
        [
            *flags.split(),
            batch,
            *cloning.split(),
            "--env=Reacher-v2",
            "--max_iters=3",
            "--num_eval=3",
            "--log_path=run",
            "--save_interval=1",
        ]
    )
    score = json.loads(Path("run/pretrained.json").read_text())["return_mean"]
    assert score > -15  # random actions score -43
    assert f"After pre-training the policy scores {score:.1f}" in capsys.readouterr().out

    obs = np.concatenate([it.obs for it in model.settings.demonstrations.trajectories])
    cloned, held, moved = (load_policy(f"run/model-{it}") for it in ("pretrained", 1, 2))
    assert_allclose(held.act(obs), cloned.act(obs))
    assert not np.allclose(moved.act(obs), cloned.act(obs))
    assert_allclose(moved.scalings[0].mean, cloned.scalings[0].mean)
    assert_allclose(np.exp(np.log(cloned.act(obs, np.ones((len(obs), 2))) - cloned.act(obs)).mean(0)), 0.25, rtol=0.05)


def test_bco_is_right_with_many_envs():
    """Were the envs' steps mixed, the inverse model would be at chance."""
    venv = make_vec_env("CartPole-v0", n_envs=5, seed=0)
    model = bco.learn(env=venv, expert_trajs_path=CARTPOLE_DEMONSTRATIONS, bc_num_epochs=1, bco_inv_epochs=3, seed=0)
    expert, steps = model.expert, model.steps
    assert np.mean(model.inverse_model.predict(expert.obs, expert.next_obs) == expert.acts) > 0.99
    assert_allclose(steps["next_obs"][:, 0], steps["obs"][:, 0] + 0.02 * steps["obs"][:, 1], atol=1e-6)
    assert (model.iteration, model.num_timesteps) == (1, 1000)


@pytest.mark.slow
def test_bco_caches_its_exploration_and_its_inverse_model(refused):
    save_demonstrations("demos", [Trajectory(it.obs, None) for it in load_demonstrations(CARTPOLE_DEMONSTRATIONS)])
    flags = "--alg=bco --env=CartPole-v1 --expert_trajs_path=demos --bco_alpha=0 --bco_expl_steps=300 --bc_num_epochs=1"
    flags = [*flags.split(), "--num_eval=0"]
    first, cached = (run.main([*flags, "--bco_expl_load=steps", f"--log_path={it}"]) for it in "ab")
    assert (first.num_timesteps, cached.num_timesteps) == (300, 0)
    assert_same_tree(first.agent.state(), cached.agent.state())
    assert read_progress("a")[0]["inv_holdout_accuracy"] > 0.9

    loaded = run.main([*flags, "--bco_inv_load=a"])
    assert loaded.num_timesteps == 0
    assert_same_tree(first.agent.state(), loaded.agent.state())

    run.main([*flags, "--bco_expl_load=steps", "--bco_expl_refresh", "--bco_expl_steps=100"])
    assert len(files.read_exploration(Path("steps"), envs.make("CartPole-v1"))) < 100
    assert "is of CartPole-v1" in refused(*flags, "--env=CartPole-v0", "--bco_expl_load=steps")
    assert "holds demonstrations" in refused(*flags, "--bco_expl_load=demos", "--bco_expl_refresh")
    assert "another network" in refused(*flags, "--bco_inv_load=a", "--bco_inv_network=mlp")


def test_oracle_actions_are_cloned_whatever_the_inverse_model_says():
    opposite = [Trajectory(it.obs, 1 - it.acts) for it in load_demonstrations(CARTPOLE_DEMONSTRATIONS)]
    settings = dict(expert_trajs_path=opposite, bc_num_epochs=10, bco_inv_epochs=3, seed=0)
    told, inferred = (
        bco.learn(env=envs.make("CartPole-v0"), bco_oracle_actions=it, **settings) for it in (True, False)
    )
    shares = [np.mean(it.predict(it.expert.obs)[0] == it.expert.acts) for it in (told, inferred)]
    assert shares[0] > 0.6 > 0.4 > shares[1]
