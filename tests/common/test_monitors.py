"""Monitors inside monitors, and several monitors with one file name."""

import functools
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import read_monitor

from baselines_imit.bench import Monitor
from baselines_imit.common.atari_wrappers import wrap_deepmind
from baselines_imit.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor
from baselines_imit.common.wrappers import RewardScaler


def play(venv, steps):
    venv.reset()
    infos = [info for _ in range(steps) for info in venv.step(np.zeros(venv.num_envs, int))[3]]
    return [[info["episode"]["r"], info["episode"]["l"]] for info in infos if "episode" in info]


def logged(folder):
    return sorted(row for path in Path(folder).glob("*monitor.csv") for row in read_monitor(path).tolist())


def monitored(length):
    return Monitor(toy_envs.Counter(length), "logs/", allow_early_resets=True)


@pytest.mark.parametrize("kind", [DummyVecEnv, functools.partial(SubprocVecEnv, context="fork")])
def test_envs_that_share_a_file_name_keep_all_their_episodes(kind):
    venv = kind([functools.partial(monitored, length) for length in (2, 3, 4)])
    episodes = play(venv, 12)
    venv.close()
    assert logged("logs") == sorted(episodes) == [[3, 2]] * 6 + [[6, 3]] * 4 + [[10, 4]] * 3


def test_a_new_run_replaces_the_old_one_even_if_that_was_never_closed():
    old = DummyVecEnv([functools.partial(monitored, 2)] * 3)
    play(old, 4)
    play(DummyVecEnv([functools.partial(monitored, 3)]), 3)
    assert logged("logs") == [[6, 3]]


def test_a_monitor_that_is_opened_in_mid_run_erases_nothing():
    training = DummyVecEnv([functools.partial(monitored, 2)])
    play(training, 4)
    play(DummyVecEnv([functools.partial(monitored, 3)]), 3)
    play(training, 2)
    assert logged("logs") == [[3, 2]] * 3 + [[6, 3]]


def test_an_outer_monitor_repeats_the_inner_one_and_says_so():
    venv = VecMonitor(DummyVecEnv([lambda: RewardScaler(Monitor(toy_envs.Counter(3)), 0.5)]), "outer")
    with pytest.warns(UserWarning, match="between two monitors"):
        assert play(venv, 3) == logged(".") == [[6, 3]]


class Game(toy_envs.Counter):
    """Loses a life at every third step, and is over after nine."""

    def __init__(self):
        super().__init__(ends_at=9)
        self.ale = self

    def lives(self):
        return 3 - int(self.buffer[0]) // 3

    def get_action_meanings(self):
        return ["NOOP", "UP"]


@pytest.mark.parametrize("has_own_monitor", [True, False])
@pytest.mark.parametrize("outer", [Monitor, VecMonitor])
def test_a_game_is_recorded_whole_and_unclipped_wherever_the_monitor_is(outer, has_own_monitor):
    game = wrap_deepmind(Monitor(Game()) if has_own_monitor else Game())
    venv = DummyVecEnv([lambda: Monitor(game, "outer")]) if outer is Monitor else VecMonitor(game, "outer")
    assert play(venv, 14) == logged(".") == [[45, 9]] * 2
