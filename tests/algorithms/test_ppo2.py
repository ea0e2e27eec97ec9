import json
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import EXPERT, golden, needs, read_progress
from numpy.testing import assert_allclose

from baselines_imit import envs, load_policy, logger, run
from baselines_imit.callbacks import evaluate_policy
from baselines_imit.commands.train import plan_from
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.engine.collector import flatten
from baselines_imit.formats.files import read_model
from baselines_imit.ppo2.ppo2 import learn
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.gym import IS_OLD_GYM


@pytest.mark.parametrize(("env_id", "value_network"), [("Hopper-v2", "copy"), ("CartPole-v1", None)])
def test_a_minibatch_gives_the_originals_loss_gradient_and_step(env_id, value_network):
    data = golden(f"ppo2_minibatch_{env_id}")
    model = learn(env=envs.make(env_id), value_network=value_network, ent_coef=data["ent_coef"].item())
    names = list(model.agent.variables.trainable)

    def recorded(kind):
        return {name: data[f"{kind}:ppo2_model/{name}"] for name in names}

    model.agent.variables.write(recorded("w"))
    values = [
        data[name] for name in ("obs", "actions", "returns", "old_values", "old_neglogp", "cliprange", "cliprange")
    ]
    loss, vector = model.driver.evaluate(*values)
    assert loss == pytest.approx(data["loss"], rel=1e-5)
    assert_allclose(vector[:-5], np.concatenate([it.ravel() for it in recorded("grad").values()]), rtol=1e-3, atol=2e-6)
    obs, actions, returns, old_values, old_neglogp, cliprange, _ = values
    stats = model.train(data["lr"], cliprange, obs, returns, None, actions, old_values, old_neglogp)
    assert_allclose(stats, data["stats"], rtol=1e-4, atol=1e-6)
    assert model.act_model.X is model.train_model.X is model.X
    assert list(model.loss_names) == data["stat_names"].tolist()
    for name, weights in model.agent.variables.read().items():
        assert_allclose(weights, recorded("w_after")[name], atol=2e-6, rtol=0)


def test_what_baselines_did_around_its_updates():
    calls = []
    hooks = dict(init_fn=lambda: calls.append(0), update_fn=calls.append, lr=lambda f: calls.append(f) or 1e-3)
    settings = dict(nsteps=8, total_timesteps=39, save_interval=3, log_interval=2, save_path="last", model_load_path="")
    with logger.scoped_configure("logs", ["csv"]):
        learn(env=envs.make("CartPole-v1"), **settings, **hooks)
    assert calls[calls.index(0) :] == [0, 1.0, 1, 0.75, 2, 0.5, 3, 0.25, 4]
    assert [row["misc/nupdates"] for row in read_progress("logs")] == [1, 2, 4]
    assert sorted(path.name for path in Path("logs/checkpoints").iterdir()) == ["00001", "00003"]
    assert Path("last").exists()


def test_the_command_has_the_originals_settings():
    plan = plan_from(["--alg=ppo2", "--env=Hopper-v2"])
    settings = plan.settings
    assert (settings.nsteps, settings.nminibatches, settings.noptepochs, settings.lr(0.5)) == (2048, 32, 10, 1.5e-4)
    assert (settings.value_network, plan.options.normalize_env_ret, settings.sil_update) == ("copy", True, 0)


def test_target_kl_ends_an_update_early():
    free, bounded = (
        learn(env=envs.make("Hopper-v2"), seed=0, nsteps=64, max_iters=1, lr=0.01, target_kl=it) for it in (None, 1e-3)
    )
    assert (free.optimizers["ppo"].t, bounded.optimizers["ppo"].t) == (16, 2)


def test_transfer_weights_loads_the_layers_that_fit_and_lists_them(capsys):
    flags = ["--alg=ppo2", "--env=Walker2d-v2", f"--model_load_path={EXPERT}", "--transfer_weights", "--nsteps=64"]
    weights = run.main([*flags, "--max_iters=1", "--lr=0", "--num_eval=0"]).agent.variables.read()
    assert "pi/mlp_fc1, vf/mlp_fc1, vf. Left as initialised: pi/mlp_fc0, vf/mlp_fc0, pi." in capsys.readouterr().out
    np.testing.assert_array_equal(weights["pi/mlp_fc1/w"], read_model(EXPERT).variables["pi/mlp_fc1/w"])
    assert not weights["pi/mlp_fc0/b"].any()  # which fits alone, but not with its layer


def test_a_loss_that_is_not_finite_is_named_and_leaves_the_last_good_model():
    env = make_vec_env("Hopper-v2", "mujoco", 1, 0)

    def explode(update):
        env.envs[0].unwrapped.dt = 1e-30  # speeds, and so rewards, become huge

    with pytest.raises(TrainingError, match="loss of PPO is"):
        learn(env=env, nsteps=32, max_iters=3, checkpoint_dir="run", save_interval=1, update_fn=explode)
    assert [path.name for path in Path("run").glob("model-*")] == ["model-0"]
    assert np.isfinite(load_policy("run").predict(np.ones(11))[0]).all()


@pytest.mark.parametrize(("network", "low", "high"), [("lstm(nlstm=16)", 0.99, 1), ("mlp", 0.3, 0.7)])
@pytest.mark.slow
def test_only_memory_solves_a_memory_task(evaluate, network, low, high):
    env = "--env=toy_envs:Recall-v0"
    flags = (
        "--num_env=8 --parallel=False --nsteps=18 --nminibatches=2 --noptepochs=4 --lr=1e-2 --max_iters=25 --num_eval=0"
    )
    model = run.main(
        ["--alg=ppo2", env, f"--network={network}", "--value_network=shared", "--log_path=run", *flags.split()]
    )
    assert low <= evaluate("run", env)["return_mean"] <= high
    assert low <= evaluate_policy(model, make_vec_env(toy_envs.Recall, 3, seed=0), 50)[0] <= high


@pytest.mark.slow
def test_a_recurrent_policy_is_trained_on_what_it_computed_while_acting():
    """Episodes of 5 steps run across batches of 7, and time runs out in each."""
    env = make_vec_env("Pendulum-v0", 2, seed=0, env_kwargs={"max_episode_steps": 5})
    model = learn(
        env=env,
        network="lstm",
        nlstm=4,
        layer_norm=True,
        nsteps=7,
        nminibatches=2,
        seed=0,
        bootstrap_timeouts=True,
        gamma=1,
        lam=0,
    )
    first, second = (model.collector.collect(model.agent.actor(), deterministic=True) for _ in range(2))
    state, done, expected = model.initial_state, np.zeros(2), []
    for batch in (first, second):
        for obs, acts, next_obs, dones in zip(batch.obs, batch.acts, batch.next_obs, batch.dones):
            actions, values, state, neglogp = model.step(obs, stochastic=False, S=state, M=done)
            assert_allclose(actions, acts, atol=1e-6)
            expected.append([values, model.value(next_obs, S=state), neglogp])
            done = dones
    values, next_values, neglogp = (flatten(it) for it in np.array(expected[7:]).swapaxes(0, 1))
    estimates = model.estimate(second, 0 * second.rewards)
    assert_allclose([estimates.values, estimates.targets], [values, next_values], atol=1e-5)
    in_one_call = model.agent.judge(estimates.inputs, flatten(second.acts), second.memory, flatten(second.starts))
    assert_allclose(in_one_call, [values, neglogp], atol=1e-5)


@pytest.mark.slow
def test_cnn_learns_an_image_task():
    model = learn(env=toy_envs.Corner(), network="cnn", seed=0, nsteps=128, max_iters=10, gamma=0, lr=1e-3)
    assert evaluate_policy(model, envs.make("toy_envs:Corner-v0"))[0] > 9
    assert not any(variable.device for variable in model.agent.trainable())  # free to go to a GPU
    assert all("CPU" in it.device.upper() for it in learn(env=toy_envs.Follow()).agent.trainable())


@pytest.mark.parametrize("network", ["conv_only", "impala_cnn", "cnn_lstm(nlstm=4)", "cnn_lnlstm(nlstm=4)"])
@pytest.mark.slow
def test_every_network_trains_and_reloads(network):
    env = envs.make("toy_envs:Corner-v0")
    model = learn(env=env, network=network, seed=0, nsteps=8, nminibatches=1, noptepochs=1)
    before, model.settings.max_iters = model.agent.variables.read(), 1
    model.run()
    assert all(np.any(before[name] != weights) for name, weights in model.agent.variables.read().items())
    model.save("model")
    obs = np.array([env.reset() for _ in range(9)])
    np.testing.assert_equal(load_policy("model").predict(obs), model.predict(obs))


@needs("ale_py")
@pytest.mark.slow
def test_cnn_runs_on_atari():
    game = "Tetris" if IS_OLD_GYM else "Pong"
    flags = "--num_env=2 --nsteps=8 --max_iters=2 --max_episode_steps=10 --num_eval=1 --log_path=run"
    model = run.main(["--alg=ppo2", f"--env={game}NoFrameskip-v4", *flags.split()])
    assert (model.settings.network.name, model.get_env().observation_space.shape) == ("cnn", (84, 84, 4))
    assert (
        read_progress("run")[-1]["eplenmean"] == json.loads(Path("run/evaluation.json").read_text())["length_mean"] + 2
    )
