import ctypes.util
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import EXPERT, ROOT, environment, needs, python_command, run_cli, run_python

from baselines_imit import run
from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize, VecVideoRecorder
from baselines_imit.runtime.gym import IS_OLD_GYM

pytestmark = needs("imageio_ffmpeg")
needs_osmesa = pytest.mark.skipif(ctypes.util.find_library("OSMesa") is None, reason="needs libosmesa6")


def read_video(path):
    import imageio_ffmpeg

    frames = imageio_ffmpeg.read_frames(str(path))
    header = next(frames)
    return np.array([np.frombuffer(it, np.uint8).reshape(*header["size"][::-1], 3) for it in frames]), header["fps"]


def test_a_recorder_around_vec_normalize_records_a_learner():
    normalized = VecNormalize(DummyVecEnv([lambda: toy_envs.Counter(10)] * 2))
    venv = VecVideoRecorder(normalized, "films", lambda step: step % 10 == 0, video_length=4)
    run.get_learn_function("trpo_mpi")(env=venv, max_iters=1, timesteps_per_batch=24)
    venv.close()
    first, second = sorted(Path("films").glob("vecenv.video.*.video0000[01]0.mp4"))
    frames, _ = read_video(first)
    assert frames.shape == (4, 30, 22, 3)  # two envs, padded to an even size
    np.testing.assert_allclose(frames.mean((1, 2, 3)), [0, 20, 40, 60], atol=3)
    assert len(read_video(second)[0]) == 3  # cut short by the end of the run
    assert normalized.ob_rms.count == pytest.approx(24, abs=0.01)


@needs_osmesa
@pytest.mark.slow
def test_mujoco_is_recorded_without_a_display_in_real_time():
    result = run_cli("evaluate", EXPERT, "--episodes=2", "--max_episode_steps=29", "--video=new/a b.mp4", DISPLAY="")
    frames, rate = read_video("new/a b.mp4")
    assert result.stderr == ""
    assert len(frames) / rate == pytest.approx(30 * 0.008, rel=0.01)
    assert frames[0].std() > 20
    assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 1


@needs_osmesa
@pytest.mark.slow
def test_training_is_recorded_beside_tensorflow():
    env_ids = ["Reacher-v2", *([] if IS_OLD_GYM else ["Hopper-v5", "Pendulum-v0"])]
    code = (
        "import sys; from baselines_imit import run\n"
        f"for it in {env_ids}: run.main([*sys.argv[1:], '--env=' + it, '--log_path=' + it])"
    )
    flags = "--alg=trpo_mpi --max_iters=1 --timesteps_per_batch=8 --num_eval=0"
    flags += " --save_video_interval=5 --save_video_length=2"
    assert run_python("-c", code, *flags.split(), DISPLAY="").stderr == ""
    for env_id in env_ids:
        videos = sorted(Path(env_id, "videos").iterdir())
        assert [video.name[-15:] for video in videos] == ["video000000.mp4", "video000005.mp4"]
        assert read_video(videos[1])[0].std() > 10


def test_without_a_gl_library_the_message_says_what_to_install():
    code = "import sys; sys.modules['OpenGL'] = None; import baselines_imit.run as r; r.main(sys.argv)"
    result = run_python("-c", code, "--alg=gail", "--save_video_interval=5", DISPLAY="", status=2)
    assert "apt install libosmesa6" in result.stderr
    assert list(Path().iterdir()) == []


@pytest.mark.skipif(shutil.which("xvfb-run") is None, reason="needs xvfb and xauth")
@pytest.mark.slow
def test_a_window_opens_on_a_display():
    command = python_command(ROOT / "run.py", "evaluate", EXPERT, "--episodes=1", "--max_episode_steps=9", "--render")
    result = subprocess.run(
        ["xvfb-run", "-a", *command], env=environment(), capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stdout[:6], result.stderr) == (0, "Return", "")
