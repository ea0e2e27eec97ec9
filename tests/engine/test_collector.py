import numpy as np
import pytest
from toy_envs import Counter

from baselines_imit import envs
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.common.wrappers import TimeLimit
from baselines_imit.engine.collector import Collector, flatten, unflatten
from baselines_imit.runtime.errors import TrainingError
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
