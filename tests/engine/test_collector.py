import contextlib

import numpy as np
import pytest
from toy_envs import Counter

from baselines_imit import envs
from baselines_imit.callbacks import evaluate_policy
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.common.wrappers import TimeLimit
from baselines_imit.demos import generate_trajectories, min_episodes, rollout
from baselines_imit.engine.collector import Collector, flatten, unflatten
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.policy import Policy
from baselines_imit.trpo_mpi import trpo_mpi


def collector_and_policy(env_fns, steps, **kwargs):
    venv = DummyVecEnv(env_fns)
    policy = Policy(venv.observation_space, venv.action_space, [], lambda obs: np.zeros((len(obs), 2), np.float32))
    return Collector(venv, steps, np.random.default_rng(0), **kwargs), policy


def test_a_batch_keeps_envs_apart_and_episodes_go_on_across_batches():
    collector, policy = collector_and_policy([lambda: Counter(ends_at=3), lambda: TimeLimit(Counter(), 5)], steps=4)
    first, second = collector.collect(policy), collector.collect(policy)
    assert first.obs[..., 0].T.tolist() == [[0, 1, 2, 0], [0, 1, 2, 3]]
    assert first.next_obs[..., 0].T.tolist() == [[1, 2, 3, 1], [1, 2, 3, 4]]
    assert second.next_obs[..., 0].T.tolist() == [[2, 3, 1, 2], [5, 1, 2, 3]]
    assert second.steps_into_episode.T.tolist() == [[1, 2, 0, 1], [4, 0, 1, 2]]
    assert np.argwhere(second.terminated).tolist() == [[1, 0]]
    assert np.argwhere(second.truncated).tolist() == [[0, 1]]
    assert (first.episodes, second.episodes) == ([(6, 3)], [(15, 5), (6, 3)])
    assert flatten(first.rewards).tolist() == [1, 2, 3, 1, 1, 2, 3, 4]
    np.testing.assert_array_equal(unflatten(flatten(first.obs), 2), first.obs)


def test_whole_episodes_run_past_the_batch_size():
    collector, policy = collector_and_policy([lambda: Counter(ends_at=7)], steps=3, whole_episodes=True)
    assert collector.collect(policy).episodes == [(28, 7)]


def test_nan_is_traced_to_the_env_and_the_step():
    collector, policy = collector_and_policy([lambda: envs.make("toy_envs:GoesNan-v0")], steps=50)
    collector.collect(policy)
    with pytest.raises(TrainingError, match=r"GoesNan-v0 returned an observation that is NaN or infinite, at step 70"):
        collector.collect(policy)


class Motor(Counter):
    """Refuses an action that is not finite, and gives a NaN observation at its step `fails_at`."""

    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, fails_at):
        super().__init__()
        self.fails_at = fails_at

    def step(self, action):
        assert np.isfinite(action).all()
        obs, *rest = super().step(0)
        return (obs * np.nan if obs[0] == self.fails_at else obs, *rest)


@pytest.mark.parametrize(
    ("fails_at", "network", "words"),
    [
        (3, lambda obs: obs, "env returned an observation that is NaN or infinite, at step 3"),
        (None, lambda obs: obs * np.nan, "policy gave an action that is NaN or infinite, at step 1"),
        (
            None,
            lambda obs: np.where(obs == 4, np.inf, 1e30),
            "policy gave an action that is NaN or infinite, at step 5",
        ),
    ],
)
def test_nan_never_reaches_the_env(fails_at, network, words):
    venv = DummyVecEnv([lambda: Motor(fails_at)])
    policy = Policy(venv.observation_space, venv.action_space, [], network, logstd=np.zeros(1), clips=False)
    with pytest.raises(TrainingError, match=words):
        Collector(venv, 10, np.random.default_rng(0)).collect(policy)
    for play in (
        lambda: rollout.evaluate(policy, TimeLimit(Motor(fails_at), 10), 1),
        lambda: evaluate_policy(policy, TimeLimit(Motor(fails_at), 10)),
        lambda: generate_trajectories(policy, TimeLimit(Motor(fails_at), 10), min_episodes(1)),
    ):
        with pytest.raises(TrainingError, match="NaN"):
            play()


@pytest.mark.parametrize("how", ["batches", "whole episodes", "evaluate", "evaluate_policy", "record"])
def test_an_episode_that_never_ends_is_told(how, monkeypatch):
    monkeypatch.setattr(rollout, "LONG_EPISODE", 20)
    monkeypatch.setattr(rollout, "MAX_STEPS", 50)
    env = envs.make("Pendulum-v0", max_episode_steps=10)
    env.step = lambda action: (np.zeros(3), 0.0, False, {})  # as `unwrapped` does, it keeps a limit only in its spec
    collector, policy = collector_and_policy([lambda: env], steps=30, whole_episodes=how == "whole episodes")
    play = {
        "evaluate": lambda: rollout.evaluate(policy, env, 1),
        "evaluate_policy": lambda: evaluate_policy(policy, env),
        "record": lambda: generate_trajectories(policy, env, min_episodes(1)),
    }.get(how, lambda: collector.collect(policy))
    refusal = contextlib.nullcontext() if how == "batches" else pytest.raises(UserError, match="not over after 50")
    with pytest.warns(RuntimeWarning, match="--max_episode_steps"), refusal:
        play()


def test_two_collectors_on_one_env_each_start_their_own_episodes():
    env = Counter()
    (first, policy), (second, _) = (collector_and_policy([lambda: env], steps=3) for _ in range(2))
    for collector in (first, second, first):
        batch = collector.collect(policy)
        assert (batch.obs.ravel().tolist(), batch.next_obs.ravel().tolist()) == ([0, 1, 2], [1, 2, 3])


@pytest.mark.parametrize(("bootstrap", "value"), [(False, 0), (True, 100)])
def test_a_time_limit_is_terminal_unless_asked_otherwise(bootstrap, value):
    learner = trpo_mpi.learn(
        env=TimeLimit(Counter(), 2), timesteps_per_batch=4, gamma=0.5, bootstrap_timeouts=bootstrap
    )
    learner.agent.pi.value = lambda inputs: 50 * inputs[:, 0]
    fitted = []
    learner.value_fit.fit = lambda arrays, *_, **__: fitted.extend(arrays[1])
    learner.run_iteration()
    last = 2 + 0.5 * value
    assert fitted == [1 + 0.5 * last, last] * 2
