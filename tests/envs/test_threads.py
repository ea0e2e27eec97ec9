"""Simulators on several threads: the same results, and no threads where they cannot help."""

import threading
import time

import numpy as np
import pytest

from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.envs import threads
from baselines_imit.runtime import mpi


@pytest.mark.parametrize(
    ("env_id", "count"), [("Hopper-v2", 4), ("Hopper-v2", 2), ("Humanoid-v2", 3), ("Ant-v3", 3), ("Reacher-v2", 1)]
)
def test_any_number_of_threads_gives_the_same_bits(env_id, count):
    def play(**how):
        venv = make_vec_env(env_id, "mujoco", count, 0, env_kwargs={"max_episode_steps": 12}, force_dummy=True, **how)
        venv.reset()
        actions = np.random.default_rng(0).normal(size=(30, count, *venv.action_space.shape)).astype(np.float32)
        steps = [venv.step(it) for it in actions]
        for info in (info for step in steps for info in step[3]):
            info.get("episode", {}).pop("t", None)
        venv.close()
        return steps, venv.snapshot()

    plain = play()
    for number in (1, 3, None):
        np.testing.assert_equal(play(batched=True, threads=number), plain)


def test_jobs_run_at_the_same_time_and_their_errors_come_back():
    pool, meeting = threads.Threads(2, only_if_faster=False), threading.Barrier(2, timeout=30)
    assert sorted(pool.run([meeting.wait] * 2)) == [0, 1]
    with pytest.raises(ZeroDivisionError):
        pool.run([lambda: 1, lambda: 1 / 0])
    assert pool.run([lambda: "a", lambda: "b"]) == ["a", "b"]


@pytest.mark.parametrize(("seconds_together", "is_chosen"), [(0.6, True), (0.95, False)])
def test_threads_are_used_only_after_they_win_a_trial(monkeypatch, seconds_together, is_chosen):
    pool, clock = threads.Threads(2, only_if_faster=True), []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(clock))
    monkeypatch.setattr(pool, "_run_together", lambda jobs: clock.append(seconds_together))
    for _ in range(2 * threads.TRIAL_PAIRS + 5):
        pool.run([lambda: clock.append(1)])
    assert clock[-5:] == [seconds_together if is_chosen else 1] * 5


def test_ranks_and_sweeps_get_one_thread(monkeypatch):
    monkeypatch.setattr(mpi, "usable_cores", lambda: {0, 1, 2})
    monkeypatch.delenv("BASELINES_IMIT_LONE", raising=False)
    assert threads.default_threads() == 3
    with monkeypatch.context() as patch:
        patch.setattr(mpi.world(), "size", 2)
        assert threads.default_threads() == 1
    monkeypatch.setenv("BASELINES_IMIT_LONE", "1")
    assert threads.default_threads() == 1
