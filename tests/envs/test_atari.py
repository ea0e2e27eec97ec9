"""Tetris is the one game that both stacks' wheels hold."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import needs, read_monitor

from baselines_imit import envs, run
from baselines_imit.common import atari_wrappers
from baselines_imit.envs.atari import find_rom
from baselines_imit.envs.training_envs import make_env, make_scoring_env
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, gym
from baselines_imit.runtime.tasks import find_spec

pytestmark = needs("ale_py")
needs_roms = pytest.mark.skipif(IS_OLD_GYM, reason="needs ROMs that the legacy wheel lacks")


@pytest.mark.skipif(not IS_OLD_GYM, reason="compares with gym 0.15's registry")
def test_every_id_means_what_it_meant():
    theirs = [spec for spec in gym.envs.registry.all() if spec.entry_point == "gym.envs.atari:AtariEnv"]
    assert len(theirs) > 700
    for spec in theirs:
        _, ours = find_spec(spec.id)
        assert ours.kwargs == {"frameskip": (2, 5), "repeat_action_probability": 0, **spec._kwargs}
        assert ours.max_episode_steps == spec.max_episode_steps


def test_roms_are_found_in_the_users_folder(monkeypatch):
    with pytest.raises(UserError, match=r"ALE_ROMS_DIR.*tetriss\.bin"):
        envs.make("TetrissNoFrameskip-v4")
    shutil.copy(find_rom("tetris"), "tetriss.bin")
    monkeypatch.setenv("ALE_ROMS_DIR", ".")
    assert envs.make("Tetriss-ramDeterministic-v0").reset().shape == (128,)


def test_the_wrapper_skips_pools_and_warps():
    env, twin = (
        atari_wrappers.AtariWrapper(envs.make("TetrisNoFrameskip-v4"), noop_max=0),
        envs.make("TetrisNoFrameskip-v4"),
    )
    env.seed(0), twin.seed(0)
    env.reset(), twin.reset()
    frames = [twin.step(action)[0] for action in [1] * 4 + [2] * 4 + [3] * 4]
    expected = atari_wrappers.WarpFrame(twin).observation(np.maximum(*frames[-2:]))
    assert (expected.shape, expected.dtype) == ((84, 84, 1), np.uint8)
    np.testing.assert_array_equal(env.step(3)[0], expected)


@needs_roms
def test_training_sees_lives_and_signs_while_scores_are_of_whole_games():
    """Standing still in Space Invaders while firing scores, and loses all three lives."""
    trained, scored = (
        make_env("SpaceInvadersNoFrameskip-v4", "atari", seed=0),
        make_scoring_env("SpaceInvadersNoFrameskip-v4", frames=4),
    )
    rewards, info, lives = [], {}, 0
    while "episode" not in info:
        trained.reset()
        done, lives = False, lives + 1
        while not done:
            _, reward, done, info = trained.step(1)
            rewards.append(reward)
    assert (lives, set(rewards)) == (3, {0, 1})
    scored.seed(0)
    assert not scored.reset()[..., :3].any()
    total, done = 0, False
    while not done:
        _, reward, done, _ = scored.step(1)
        total += reward
    assert total == info["episode"]["r"] > 4 * sum(rewards)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "flags", "frames"),
    [
        ("TetrisNoFrameskip-v4", "--frame_stack=4", 4),
        pytest.param("PongNoFrameskip-v4", "--num_env=2", 1, marks=needs_roms),
        pytest.param("ALE/Pong-v5", "", 1, marks=needs_roms),
    ],
)
def test_a_game_trains_and_is_scored_again(evaluate, env_id, flags, frames):
    short = "--max_iters=1 --timesteps_per_batch=40 --max_episode_steps=15 --num_eval=1 --log_path=run"
    model = run.main(["--alg=trpo_mpi", f"--env={env_id}", *flags.split(), *short.split()])
    assert (model.settings.network.name, model.agent.venv.observation_space.shape) == ("cnn_small", (84, 84, frames))
    assert read_monitor("run/0.0.monitor.csv")[0, 1] == 15
    assert evaluate("run", "--episodes=1") == json.loads(Path("run/evaluation.json").read_text())


@pytest.mark.skipif(IS_OLD_GYM, reason="gym 0.15 has the card game")
def test_the_card_game_is_not_taken_for_the_atari_game():
    with pytest.raises(UserError, match="Blackjack-v1 for the card game"):
        envs.make("Blackjack-v0")
