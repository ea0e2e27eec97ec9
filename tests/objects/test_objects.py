"""PPO2, TRPO and COPOS in the style of stable-baselines, and the callbacks."""

import functools
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import EXPERT, assert_same_tree, needs

from baselines_imit import COPOS, PPO2, TRPO, callbacks, envs, load_policy, logger
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import tf

SMALL = {PPO2: dict(n_steps=32), TRPO: dict(timesteps_per_batch=32), COPOS: dict(timesteps_per_batch=32, beta=0)}


@functools.lru_cache(maxsize=None)
def counting():
    """One model for all tests, since each call of `learn` starts its counters and episodes again."""
    return PPO2("MlpPolicy", make_vec_env(toy_envs.Counter, 2, env_kwargs={"ends_at": 4}), n_steps=8)


@pytest.mark.parametrize("cls", [PPO2, *(pytest.param(cls, marks=pytest.mark.slow) for cls in (TRPO, COPOS))])
def test_learn_save_load_and_learn_on(cls):
    kwargs = dict(net_arch=[6, dict(pi=[5], vf=[4, 3])], act_fun=tf.nn.relu, log_std_init=-1)
    env = VecNormalize(make_vec_env("Pendulum-v0"))
    model = cls("MlpPolicy", env, kwargs, "boards", 0, gamma=0.9, **SMALL[cls])
    shapes = {name: value.shape for name, value in model.agent.variables.read().items() if name.endswith("/w")}
    assert [shapes[f"{name}/w"] for name in ("pi/mlp_fc0", "pi/mlp_fc1", "vf/mlp_fc0", "vf/mlp_fc1")] == [
        (3, 6),
        (6, 5),
        (6, 4),
        (4, 3),
    ]
    assert model.agent.actor().logstd == pytest.approx(-1)
    assert model.learn(64).learn(32, reset_num_timesteps=False) is model
    assert (model.num_timesteps, model.n_batch, model.get_env()) == (96, 32, env)
    assert logger.read_tb(f"boards/{cls.__name__}_1").shape[0] == 3

    model.save("saved")
    loaded, obs = cls.load("saved"), np.random.default_rng(0).normal(size=(5, 3))
    assert (Path("saved.zip").exists(), loaded.gamma, loaded.num_timesteps, loaded.get_env()) == (True, 0.9, 96, None)
    np.testing.assert_array_equal(loaded.predict(obs)[0], model.predict(obs)[0])
    np.testing.assert_allclose(loaded.value(obs), model.value(env.normalize_obs(obs)), atol=1e-6)
    with pytest.raises(UserError, match="set_env"):
        loaded.learn(32)
    loaded.set_env(VecNormalize(make_vec_env("Pendulum-v0", 2)))
    assert loaded.get_env().statistics() == env.statistics()
    assert loaded.learn(64).num_timesteps == 64


@pytest.mark.slow
def test_two_models_do_not_touch_each_other():
    alone = PPO2("MlpPolicy", "CartPole-v1", seed=1, n_steps=16).learn(32)
    first, second = PPO2("MlpPolicy", "CartPole-v1", seed=1, n_steps=16), TRPO("MlpPolicy", "Hopper-v2", **SMALL[TRPO])
    first.learn(32, callback=lambda *_: second.learn(32) if first.num_timesteps == 9 else None)
    assert second.num_timesteps == 32
    assert_same_tree(first.agent.state(), alone.agent.state())


@pytest.mark.slow
def test_settings_are_attributes_and_a_function_must_be_given_again():
    model = PPO2("MlpPolicy", "CartPole-v1", learning_rate=lambda f: 0.0, n_steps=16)
    before = model.agent.variables.read()
    assert_same_tree(model.learn(16).agent.variables.read(), before)
    model.save("saved")
    with pytest.raises(UserError, match="function lr"):
        PPO2.load("saved", "CartPole-v1").learn(16)
    model.learning_rate, model.n_steps = 0.01, 8
    assert model.learn(16).iteration == 2
    assert np.any(model.agent.variables.read()["pi/w"] != before["pi/w"])


def test_a_commands_model_loads_and_actions_are_clipped_for_the_env():
    assert callbacks.evaluate_policy(TRPO.load(EXPERT), envs.make("Hopper-v2"), 1)[0] > 3400
    PPO2("MlpPolicy", toy_envs.Match(actions="Box"), n_steps=32).learn(32)  # which asserts that they are in bounds


def test_checkpoints_and_events_follow_their_own_counts():
    seen = []
    every = callbacks.EveryNTimesteps(5, lambda names, _: seen.append(names["self"].num_timesteps))
    model = PPO2("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1", 2)), n_steps=8)
    model.learn(16, [every, callbacks.CheckpointCallback(3, "saved"), callbacks.SaveVecNormalizeCallback(8, "saved")])
    assert (seen, every.callback.n_calls, every.callback.parent) == ([6, 12], 2, every)
    names = ["rl_model_12_steps.zip", "rl_model_6_steps.zip", "vecnormalize_16_steps.zip"]
    assert sorted(path.name for path in Path("saved").iterdir()) == names
    assert PPO2.load("saved/rl_model_6_steps").num_timesteps == 6


def test_locals_hold_the_step_and_values_only_on_demand(monkeypatch):
    model, rows = counting(), []
    judge, judged = model.agent.judge, []
    monkeypatch.setattr(model.agent, "judge", lambda *args: judged.append(1) or judge(*args))

    def keep(names, _):
        rows.append(
            (names["new_obs"][0, 0], names["rewards"][1], names["done"], "terminal_observation" in names["infos"][0])
        )
        if len(rows) == 4:
            np.testing.assert_allclose(names.get("values"), model.value([[3], [3]]))
            assert (names["total_timesteps"], names["update"], names["n_updates"]) == (100, 1, 6)
            return False

    model.learn(100, callbacks.CallbackList([keep, lambda *_: None]))
    assert rows == [(1, 1, False, False), (2, 2, False, False), (3, 3, False, False), (0, 4, True, True)]
    assert len(judged) == 1


@pytest.mark.parametrize(
    ("callback", "steps"),
    [
        (callbacks.StopTrainingOnMaxEpisodes(3), 24),
        (callbacks.StopTrainingOnTimeLimit(0), 2),
        (callbacks.StopTrainingOnTimeLimit(999), 48),
    ],
)
def test_stopping(callback, steps):
    assert counting().learn(48, callback).num_timesteps == steps


@pytest.mark.slow
def test_eval_callback_keeps_the_best_model_and_stops_at_a_threshold(capsys):
    env = VecNormalize(make_vec_env(toy_envs.Recall, seed=1))
    stop = callbacks.StopTrainingOnRewardThreshold(1)
    scores = callbacks.EvalCallback(
        env, stop, n_eval_episodes=12, eval_freq=32, log_path="logs", best_model_save_path="logs"
    )
    training_env = VecNormalize(make_vec_env(toy_envs.Recall, 8))
    model = PPO2("MlpLstmPolicy", training_env, dict(n_lstm=16), seed=0, n_steps=16, nminibatches=2, learning_rate=0.01)
    assert model.learn(20000, scores).num_timesteps < 20000
    with np.load("logs/evaluations.npz") as log:
        assert log["timesteps"].tolist() == list(range(256, model.num_timesteps + 1, 256))
        assert log["results"].shape == log["ep_lengths"].shape == (len(log["timesteps"]), 12)
        np.testing.assert_array_equal(log["successes"], log["results"])
    assert callbacks.evaluate_policy(load_policy("logs/best_model"), toy_envs.Recall(), 20) == (1, 0)
    assert "episode_reward=1.00 +/- 0.00\nEpisode length: 4.00" in capsys.readouterr().out
    assert env.ob_rms.count < 1


def test_evaluate_policy_favours_no_short_episodes_and_gives_true_returns():
    env = VecNormalize(DummyVecEnv([lambda: toy_envs.Counter(1), lambda: toy_envs.Counter(9)]))
    assert callbacks.evaluate_policy(counting(), env, 5, return_episode_rewards=True) == (
        [1, 1, 1, 45, 45],
        [1, 1, 1, 9, 9],
    )
    with pytest.raises(AssertionError, match="not above"):
        callbacks.evaluate_policy(counting(), env, 2, reward_threshold=23)


def test_misused_callbacks_are_refused_before_training():
    model = counting()
    for callback, words in [
        (callbacks.EvalCallback(model.get_env()), "second env"),
        (callbacks.StopTrainingOnRewardThreshold(1), "as its child"),
        (callbacks.SaveVecNormalizeCallback(1, "saved"), "needs a VecNormalize"),
        (callbacks.BaseCallback, "BaseCallback object"),
    ]:
        with pytest.raises(UserError, match=words):
            model.learn(16, callback)
    assert model.num_timesteps == 0


@pytest.mark.slow
@needs("imageio_ffmpeg")
def test_the_progress_bar_and_video_callbacks(capsys):
    counting().learn(32, [callbacks.ProgressBarCallback(), callbacks.VideoCallback(10, "films", video_length=3)])
    assert "100%" in capsys.readouterr().out
    assert sorted(path.name for path in Path("films").iterdir()) == [
        "training.video000000.mp4",
        "training.video000010.mp4",
    ]
