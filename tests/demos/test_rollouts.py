"""Recording on VecEnvs, data sets, and the expert command."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import DEMONSTRATIONS, EXPERT, read_monitor
from numpy.testing import assert_allclose, assert_array_equal

import baselines_imit
from baselines_imit import Trajectory, envs, logger, rollouts_and_policy, run
from baselines_imit.adversarial import RewardVecEnvWrapper
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize
from baselines_imit.demos import (
    Dataset,
    flatten_trajectories,
    generate_trajectories,
    load_demonstrations,
    make_sample_until,
    min_episodes,
    min_timesteps,
    rollout,
    rollout_stats,
    save_demonstrations,
)
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import RandomPolicy

SMALL = {"n_steps": 32, "nminibatches": 2, "noptepochs": 1}


def counters(*lengths):
    return DummyVecEnv([lambda n=n: toy_envs.Counter(n) for n in lengths])


def test_long_episodes_are_finished_and_envs_are_not_mixed():
    venv = VecNormalize(RewardVecEnvWrapper(counters(2, 9), lambda obs, *_: np.full(len(obs), -1.0)))
    episodes = generate_trajectories(None, venv, min_episodes(3))
    assert sorted(map(len, episodes)) == [2, 2, 2, 9]
    for episode in episodes:  # raw observations, with the last one, and true rewards
        assert episode.obs[:, 0].tolist() == list(range(len(episode) + 1))
        assert episode.rews.tolist() == list(range(1, len(episode) + 1))
    assert venv.ob_rms.count < 1
    stats = rollout_stats(episodes)
    assert (stats["n_traj"], stats["len_max"], stats["return_mean"], stats["monitor_return_min"]) == (4, 9, 13.5, 3)
    assert sum(map(len, generate_trajectories(None, counters(4), min_timesteps(9)))) == 12


def test_a_scaled_reward_is_not_taken_for_the_true_one():
    venv = make_vec_env("CartPole-v0", "any", 1, 0, reward_scale=0.1)
    (episode,) = generate_trajectories(None, venv, min_episodes(1))
    assert (episode.episode_return, episode.rews) == (len(episode), None)


def test_recorded_actions_give_the_recorded_observations():
    venv = make_vec_env("Hopper-v2", "any", 2, 3, env_kwargs={"max_episode_steps": 20}, force_dummy=True)
    episodes = generate_trajectories(baselines_imit.load_policy(EXPERT), venv, min_episodes(1))
    for seed in (3, 4):
        env = envs.make("Hopper-v2")
        env.seed(seed)
        first = env.reset()
        (episode,) = [it for it in episodes if np.array_equal(it.obs[0], first)]
        assert_array_equal([env.step(action)[0] for action in episode.acts], episode.obs[1:])
        assert not episode.terminal


def test_a_score_has_a_success_rate_only_if_the_env_reports_success():
    def score_of(env_id):
        env = envs.make(env_id)
        return rollout.evaluate(RandomPolicy(env.observation_space, env.action_space), env, 20)

    score = score_of("toy_envs:Recall-v0")  # whose return is 1 for a success
    assert 0 < score.success_rate == score.return_mean < 1
    assert score_of("CartPole-v0").success_rate is None


@pytest.mark.parametrize(("limits", "words"), [((None, None), "neither"), ((5, 5), "both"), ((0, None), "at least 1")])
def test_exactly_one_limit(limits, words):
    with pytest.raises(ValueError, match=words):
        make_sample_until(*limits)


def test_flattening_keeps_episodes_apart():
    whole, cut = Trajectory([[0], [1], [2]], [0, 1], [5.0, 6.0]), Trajectory([[7], [8]], [1, 0], [1.0, 2.0])
    steps = flatten_trajectories([whole, cut])
    assert (steps.obs.ravel().tolist(), steps.next_obs.ravel().tolist()) == ([0, 1, 7], [1, 2, 8])
    assert (steps.dones.tolist(), steps.acts.tolist(), steps.rews.tolist()) == (
        [False, True, False],
        [0, 1, 1],
        [5, 6, 1],
    )


def test_a_data_set():
    episodes = [Trajectory(100 * e + np.arange(11.0)[:, None], np.full((10, 2), float(e))) for e in range(10)]
    data = Dataset(episodes, num_trajectories=2, with_next=True)
    assert_allclose([data.statistics()[it][0] for it in ("obs_mean", "acts_std", "obs_max")], [54.5, 0.5, 109])
    assert_array_equal(data.next_obs, data.obs + 1)
    assert len(set(Dataset(episodes, fraction=0.3).episodes)) == 3
    assert set(np.diff(Dataset(episodes[:1], subsample=3).obs[:, 0])) == {3}

    training, held = data.split(0.25)
    assert (len(held), sorted([*training.obs[:, 0], *held.obs[:, 0]])) == (5, data.obs[:, 0].tolist())
    assert [len(batch["obs"]) for batch in training.batches(4)] == [4, 4, 4]
    assert len({it for batch in training.batches(4, drop_last=False) for it in batch["obs"][:, 0]}) == 15
    with pytest.raises(UserError, match="batch of 16"):
        training.batches(16)


def write_without_actions(layout, episodes):
    obs, steps = [it.obs for it in episodes], [len(it) for it in episodes]
    if layout == "own":
        save_demonstrations("file", [Trajectory(it, None) for it in obs])
    elif layout == "list":
        Path("file").write_bytes(pickle.dumps([{"observations": it} for it in obs]))
    elif layout == "csv":
        rows = [f"{number},{row[0]!r},{row[1]!r}" for number, it in enumerate(obs) for row in it.tolist()]
        Path("file").write_text("\n".join(["episode,obs0,obs1", *rows]))
    else:
        marked = dict(
            obs=np.concatenate([it[:-1] for it in obs]),
            next_obs=np.concatenate([it[1:] for it in obs]),
            done=np.concatenate([np.arange(n) == n - 1 for n in steps]),
        )
        padded = dict(obs=np.array([np.pad(it, [(0, 7 - len(it)), (0, 0)]) for it in obs]), lengths=np.add(steps, 1))
        with open("file", "wb") as file:
            np.savez(file, **(marked if layout == "marked" else padded))


@pytest.mark.parametrize("layout", ["own", "list", "csv", "marked", "padded"])
def test_demonstrations_without_actions(layout, inspect, refused):
    rng = np.random.default_rng(0)
    episodes = [Trajectory(rng.normal(size=(n + 1, 2)), np.zeros(n, int)) for n in (4, 6, 3)]
    write_without_actions(layout, episodes)
    for read, episode in zip(load_demonstrations("file"), episodes):
        assert_array_equal(read.obs, episode.obs)
        assert (len(read), read.has_actions) == (len(episode), False)
    assert "--alg=bco" in inspect("file")["use"]
    for flags in ("--alg=gail", "--alg=bc", "--alg=airl --use_action=False", "--alg=bco --bco_oracle_actions"):
        assert "no actions" in refused(*flags.split(), "--env=MountainCar-v0", "--expert_trajs_path=file")
    assert not Path("log").exists()


@pytest.mark.slow
def test_an_expert_run(capsys):
    options = dict(num_vec=2, max_episode_steps=15, init_rl_kwargs=SMALL, n_episodes_eval=3, rollout_save_n_episodes=3)
    saves = dict(rollout_save_interval=64, policy_save_interval=100, init_tensorboard=True)
    stats = rollouts_and_policy(0, "Pendulum-v0", 128, log_dir="a", **options, **saves)
    assert (stats["n_traj"], stats["len_mean"]) == (4, 15)
    assert -250 < stats["monitor_return_mean"] == stats["return_mean"] < -1

    assert sorted(path.name for path in Path("a/rollouts").iterdir()) == ["128.pkl", "64.pkl", "final.pkl"]
    assert sorted(path.name for path in Path("a/policies").iterdir()) == ["00100", "final"]
    assert len(read_monitor("a/monitor/mon001.monitor.csv")) == 64 // 15
    assert len(logger.read_csv("a/rl/progress.csv")) == len(logger.read_tb("a/sb_tb/PPO2_1")) == 2
    pickled, loaded = (
        pickle.loads(Path("a/rollouts/final.pkl").read_bytes()),
        load_demonstrations("a/rollouts/final.pkl"),
    )
    assert_array_equal(flatten_trajectories(pickled).obs, flatten_trajectories(loaded).obs)
    cos, sin, speed = loaded[0].obs[:-1].T
    true = -(np.arctan2(sin, cos) ** 2 + 0.1 * speed**2 + 0.001 * loaded[0].acts[:, 0] ** 2)
    assert_allclose(loaded[0].rews, true, atol=1e-4)
    scaling = VecNormalize.load("a/policies/final/vec_normalize.pkl", make_vec_env("Pendulum-v0"))
    assert_allclose(baselines_imit.load_policy("a").scalings[0].mean, scaling.ob_rms.mean)

    # Saving changes nothing about training, and an earlier expert is kept.
    flags = "--env Pendulum-v0 --num_timesteps 128 --num_vec 2 --max_episode_steps 15 --n_episodes_eval 1 --log_dir a"
    run.main(["expert", *flags.split(), f"--init_rl_kwargs={SMALL}", "--rollout_save_final=False"])
    assert Path("a/policies/final/model.pkl").read_bytes() == Path("a/earlier/policies/final/model.pkl").read_bytes()
    assert "over 2 stochastic episodes" in capsys.readouterr().out


@pytest.mark.slow
def test_an_expert_in_subprocesses_on_a_zero_reward():
    options = dict(num_vec=2, parallel=True, normalize=False, reward_type="zero", rollout_save_n_timesteps=1)
    kwargs = {"model_class": "trpo", "timesteps_per_batch": 64}
    stats = rollouts_and_policy("a run", 0, "CartPole-v0", 64, log_dir="a", init_rl_kwargs=kwargs, **options)
    assert stats["return_mean"] == stats["len_mean"]
    assert logger.read_csv("a/rl/progress.csv")["learned_reward"].tolist() == [0]
    assert not Path("a/policies/final/vec_normalize.pkl").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--rollout_save_n_timesteps=5 --rollout_save_n_episodes=5", "both are given"),
        ("--rollout_save_n_timesteps=None", "neither is given"),
        (f"--reward_path={DEMONSTRATIONS}", "not a learned reward"),
        ("--init_rl_kwargs={'nminibatch':3}", "nminibatches"),
        ("--normalize_kwargs={'clip':3}", "normalize_kwargs"),
    ],
)
def test_a_mistake_comes_before_any_file(refused, flags, words):
    assert words in refused("expert", "--env=CartPole-v1", *flags.split())
    assert list(Path().iterdir()) == []
