import functools
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import environment, is_running, needs_mpi, python_command, read_monitor, run_python

from baselines_imit import envs
from baselines_imit.common import vec_env
from baselines_imit.common.cmd_util import make_env, make_vec_env
from baselines_imit.common.vec_env import DummyVecEnv, ShmemVecEnv, SubprocVecEnv, VecNormalize
from baselines_imit.common.wrappers import RewardScaler
from baselines_imit.runtime.errors import TrainingError, UserError

KINDS = [
    SubprocVecEnv,
    functools.partial(ShmemVecEnv, context="fork"),
    functools.partial(SubprocVecEnv, context="fork", in_series=2),
]


def counters(*ends):
    return DummyVecEnv([functools.partial(toy_envs.Counter, end) for end in ends])


def play(venv, steps=12):
    rng = np.random.default_rng(0)
    return [venv.reset(), *(venv.step(rng.integers(2, size=venv.num_envs)) for _ in range(steps))]


def test_infos_can_be_compared_although_the_last_holds_an_array():
    def infos(seed):
        venv = DummyVecEnv([lambda: envs.make("CartPole-v1", max_episode_steps=1)])
        venv.seed(seed)
        return play(venv, steps=1)[1][3]

    assert infos(0) == infos(0) != infos(1)


@pytest.mark.parametrize("kind", KINDS)
def test_subprocesses_give_what_one_process_gives(kind):
    factories = [lambda: envs.make("toy_envs:Match-v0", observations="Dict")] * 2
    ours, expected = kind(factories), DummyVecEnv(factories)
    assert ours.seed(5) == expected.seed(5) == [[5], [6]]
    np.testing.assert_equal(play(ours), play(expected))
    assert ours.spec.id == "toy_envs:Match-v0"

    ours.set_attr("threshold", 7, indices=1)
    assert ours.apply(lambda env: env.unwrapped.threshold) == ours.get_attr("threshold") == [0, 7]
    assert not hasattr(ours, "nonesuch")
    with pytest.raises(AttributeError):
        ours.get_attr("nonesuch")
    with pytest.raises(vec_env.NotSteppingError):
        ours.step_wait()
    ours.step_async([0, 0])
    with pytest.raises(vec_env.AlreadySteppingError):
        ours.step_async([0, 0])
    ours.close()
    assert not any(is_running(child.pid) for child in ours.ps)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Raises", "at step 70.*the robot caught fire"),
        ("Dies", "at step 70.*exit code -9"),
        ("Misshapen", "at step 70"),
    ],
)
def test_a_fault_in_a_subprocess_is_named_and_leaves_none_behind(name, words):
    venv = SubprocVecEnv([lambda: envs.make(f"toy_envs:{name}-v0"), toy_envs.Follow], context="fork")
    venv.reset()
    with pytest.raises(TrainingError, match=f"(?s)toy_envs:{name}-v0.*{words}"):
        [venv.step(np.zeros((2, 1))) for _ in range(70)]
    assert not any(is_running(child.pid) for child in venv.ps)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", "; import os; os.kill(os.getpid(), 9)"])
def test_children_do_not_outlive_a_parent_that_never_closes_them(ending):
    code = "import toy_envs, baselines_imit.common.vec_env as v; e = v.SubprocVecEnv([toy_envs.Follow])"
    code += "; print(e.ps[0].pid, flush=True)"
    result = subprocess.run(python_command("-c", code + ending), env=environment(), capture_output=True, timeout=60)
    deadline = time.monotonic() + 10
    while is_running(int(result.stdout)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(int(result.stdout))
    assert b"Traceback" not in result.stderr


@needs_mpi
@pytest.mark.slow
def test_subprocesses_under_mpirun_train_the_same_model():
    code = (
        "import sys; from baselines_imit import run\n"
        "for it in (True, False): run.main([*sys.argv[1:], f'--parallel={it}', f'--log_path={it}'])"
    )
    flags = "--alg=gail --env=Hopper-v2 --num_env=2 --max_iters=2 --timesteps_per_batch=64 --num_eval=0"
    assert run_python("-c", code, *flags.split(), ranks=2).stderr == ""
    assert Path("True/model-final").read_bytes() == Path("False/model-final").read_bytes()
    assert len(list(Path("True").glob("[01].[01].monitor.csv"))) == 4


def test_both_forms_of_make_vec_env():
    old = make_vec_env("CartPole-v1", "classic_control", 2, 3, None, {"max_episode_steps": 4}, 1, 0.5, force_dummy=True)
    new = make_vec_env(
        "CartPole-v1",
        n_envs=2,
        seed=3,
        start_index=1,
        monitor_dir="logs",
        wrapper_class=lambda env: RewardScaler(env, 0.5),
        env_kwargs={"max_episode_steps": 4},
    )
    for ours, theirs in zip(play(old)[1:], play(new)[1:]):
        np.testing.assert_equal(ours[:3], theirs[:3])
    assert ours[1].tolist() == [0.5, 0.5]
    assert read_monitor("logs/2.monitor.csv").tolist() == [[4, 4]] * 3
    assert make_vec_env(toy_envs.Counter, 3).num_envs == 3


def test_dict_observations_are_flattened_unless_refused():
    def make(flatten):
        return make_env(
            "toy_envs:Match-v0", "any", seed=0, flatten_dict_observations=flatten, env_kwargs={"observations": "Dict"}
        )

    parts = make(False).reset()
    assert make(True).reset().tolist() == [*parts["a grid"].ravel(), 1 - parts["cue"], parts["cue"]]
    venv = vec_env.VecExtractDictObs(DummyVecEnv([lambda: make(False)]), "a grid")
    np.testing.assert_array_equal(venv.reset()[0], parts["a grid"])
    assert play(venv, 10)[-1][3][0]["terminal_observation"].shape == (2, 2)


def test_frames_are_stacked_and_zeroed_at_an_episodes_start():
    venv = vec_env.VecFrameStack(counters(4, None), 3)
    _, _, _, third, (obs, _, _, infos), fifth = play(venv, 5)
    assert (third[0].tolist(), obs.tolist()) == ([[1, 2, 3]] * 2, [[0, 0, 0], [2, 3, 4]])
    assert infos[0]["terminal_observation"].tolist() == [2, 3, 4]
    assert fifth[0].tolist() == [[0, 0, 1], [3, 4, 5]]


def test_vec_monitor_keeps_the_envs_apart():
    venv = vec_env.VecMonitor(counters(2, 3), "all", keep_buf=2)
    assert play(venv, 4)[3][3][1]["episode"]["r"] == 6
    assert read_monitor("all.monitor.csv").tolist() == [[3, 2], [6, 3], [3, 2]]
    assert (list(venv.epret_buf), venv.epcount) == ([6, 3], 3)


def test_wrappers_go_on_from_a_snapshot():
    first, second = (
        vec_env.VecMonitor(vec_env.VecFrameStack(make_vec_env("CartPole-v1", 2, seed), 2)) for seed in (0, 5)
    )
    play(first, 5)
    second.restore(first.snapshot())
    for _ in range(20):
        np.testing.assert_equal(first.step([1, 1])[:3], second.step([1, 1])[:3])
    np.testing.assert_array_equal(first.eprets, second.eprets)


def test_vec_normalize_in_both_spellings():
    old = VecNormalize(counters(3, 5), clipob=1.0, cliprew=0.5)
    new = VecNormalize(counters(3, 5), clip_obs=1.0, clip_reward=0.5, norm_obs=True, training=True)
    np.testing.assert_equal(play(old), play(new))
    assert new.obs_rms is new.ob_rms
    new.training, new.norm_reward, count = False, False, new.obs_rms.count
    obs, rewards, _, _ = play(new, 2)[-1]
    assert (rewards.tolist(), new.get_original_obs().tolist(), new.obs_rms.count) == ([2, 2], [[2], [2]], count)
    np.testing.assert_array_equal(obs, new.normalize_obs(new.get_original_obs()))


def test_vec_normalize_warms_up_and_is_saved_with_its_settings():
    saved = VecNormalize(counters(3, 5), ret=False, clipob=0.7, gamma=0.5, is_training=False)
    saved.warm_up(30, seed=0)
    assert (saved.ob_rms.count, saved.training) == (pytest.approx(62, abs=0.01), False)
    saved.save("statistics")
    loaded = VecNormalize.load("statistics", counters(3, 5))
    assert loaded.statistics() == saved.statistics()
    np.testing.assert_equal(play(loaded), play(saved))
    with pytest.raises(UserError, match="do not fit"):
        VecNormalize.load("statistics", make_vec_env("CartPole-v1"))
