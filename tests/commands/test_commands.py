"""The command line as a person uses it."""

import dataclasses
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    CARTPOLE_DEMONSTRATIONS,
    DEMONSTRATIONS,
    EXPERT,
    ROOT,
    environment,
    needs_mpi,
    python_command,
    read_progress,
    run_cli,
    run_python,
)

import baselines_imit
from baselines_imit import envs, logger, run
from baselines_imit.formats.files import read_model
from baselines_imit.runs import run_folder

SHORT = ["--env=Hopper-v2", "--max_iters=1", "--timesteps_per_batch=64", "--num_eval=0"]


def train(*flags, alg="trpo_mpi"):
    return run.main([f"--alg={alg}", *SHORT, *flags])


def clone(*flags):
    """The cheapest run, for what does not depend on the learner."""
    data = [f"--expert_trajs_path={CARTPOLE_DEMONSTRATIONS}", "--num_expert_trajs=1"]
    return run.main(
        ["--alg=bc", "--env=CartPole-v0", *data, "--max_iters=1", "--save_interval=1", "--num_eval=0", *flags]
    )


def names_in(folder, pattern="*"):
    return sorted(path.name for path in Path(folder).glob(pattern))


@pytest.mark.slow
def test_the_main_job_in_one_process_is_quiet_and_says_what_it_does():
    result = run_cli("--alg=gail", "--env=Hopper-v2", "--max_iters=1", "--num_eval=2")
    (folder,) = Path("log/GAIL/Hopper-v2/subsample_1/traj_25").glob("batch_size_*/seed_0")
    assert result.stderr == ""
    for words in ("shipped demonstrations", "Ranks: 1", "Total batch", "2 deterministic", "expert's", str(folder)):
        assert words in result.stdout
    assert {"disc_loss", "generator_acc", "expert_acc", "disc_reward"} <= set(read_progress(folder)[0])
    assert (folder / "learning_curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--env=Hopper-v2", "Give a learner"),
        ("--alg=gial", "Did you mean 'gail'"),
        ("--alg=trpo_mpi", "Give an env"),
        ("--alg=gail --env=Hoper-v2", "Did you mean 'Hopper-v2'"),
        ("--alg=gail --env=nonesuch:Env-v0", "Cannot import"),
        ("--alg=trpo_mpi --env=Pusher-v2", "not built in"),
        ("--alg=gail --d_steps=2", "Did you mean 'd_step'"),
        ("--alg=trpo_mpi --env=Hopper-v2 --d_step=2", "Unknown setting 'd_step'"),
        ("--alg=gail --num_evals=2", "Did you mean 'num_eval'"),
        ("--alg=gail --preset=bgail2018", "Did you mean 'bgail-2018'"),
        ("--alg=gail --gamma=1.5", "gamma must be a number of at least 0 and up to 1"),
        ("--alg=gail --gamma=nan", "gamma must be"),
        ("--alg=gail --max_kl=0", "max_kl must be a number above 0"),
        ("--alg=gail --max_kl=lambda(f):f", "max_kl must be"),
        ("--alg=gail --cg_iters=2.5", "whole number"),
        ("--alg=gail --seed=-1", "seed must be"),
        ("--alg=gail --seed", "needs a value"),
        ("--alg=gail --use_svgd=maybe", "True or False"),
        ("--alg=gail --reward_form=best", "one of positive"),
        ("--alg=gail --network=mpl", "Did you mean 'mlp'"),
        ("--alg=gail --num_hidden=0", "num_hidden must be"),
        ("--alg=gail --activation=tf.nn.rely", "activation must be"),
        ("--alg=gail --classifier_network=mlp(width=3)", "It takes: num_layers"),
        ("--alg=gail --max_iters=3 --num_timesteps=9", "Only one limit"),
        ("--alg=gail --num_env=3 --timesteps_per_batch=100", "multiple of num_env"),
        ("--alg=gail --log_format=xml", "Unknown log format"),
        ("--alg=gail Hopper-v2", "Unexpected word"),
        ("--alg=gail --expert_trajs_path=nowhere", "No such file"),
        ("--alg=gail --expert_trajs_path=.", "no trajs_hopper.pkl"),
        ("--alg=gail --config=nowhere", "No such file"),
        ("--alg=gail --init_path=nowhere", "No such file"),
        ("--alg=gail --num_expert_trajs=26", "holds only 25"),
        ("--alg=gail --env=Humanoid-v2", "record expert --out"),
        ("--alg=gail --expert_trajs_path={cartpole}", "shape (4,), but the env's have (11,)"),
        ("--alg=gail --expert_trajs_path={expert}", "holds a model, not demonstrations"),
        ("--alg=gail --init_path={expert} --activation=relu", "another network"),
        ("--alg=trpo_mpi --env=CartPole-v1 --load_path={expert}", "trained on (Hopper-v2)"),
        ("--alg=trpo_mpi --env=Hopper-v2 --save_path=.", "is a folder"),
        ("--alg=gail --log_path={expert}/run", "Cannot use"),
        ("--alg=gail --env_kwargs=g=5", "env_kwargs must be a mapping"),
        ("--alg=gail --env_kwargs={{'gravity':5}}", "'gravity'. Check env_kwargs"),
        ("--alg=gail --max_episode_steps=0", "at least 1"),
        ("--alg=gail --frame_stack=4", "for Atari"),
        ("--alg=gail --mujoco_py", "Install mujoco-py"),
        ("--alg=gail --env=CartPole-v1 --mujoco_py", "built-in MuJoCo tasks"),
        ("--alg=trpo_mpi --env=toy_envs:Match-v0 --env_kwargs={{'actions':'Dict'}}", "Actions must be"),
        ("evaluate {expert} --video=film.avi", "End it with .mp4"),
        ("--alg=ppo2 --env=Hopper-v2 --nminibatches=7", "nminibatches (7) must divide the batch"),
        ("--alg=ppo2 --env=CartPole-v1 --network=lstm", "must divide num_env (1)"),
        ("--alg=ppo2 --env=Hopper-v2 --network=lstm", "--value_network=shared"),
        ("--alg=ppo2 --env=CartPole-v1 --network=lstm --nminibatches=1 --sil_update=1", "feed-forward"),
        ("--alg=trpo_mpi --env=Hopper-v2 --network=lstm", "or --alg=ppo2"),
        ("--alg=copos --env=Hopper-v2 --beta=fast", "beta must be a number, or auto"),
        ("--alg=copos --env=Hopper-v2 --max_episodes=9", "number of iterations"),
        ("--alg=copos --init_path={expert}", "--transfer_weights"),
        ("--alg=gail --resume", "no run to resume"),
        ("--alg=gail --resume=maybe", "True or False, or auto"),
        ("--alg=gail --eval_only", "needs a model"),
        ("--alg=gail --eval_interval=2 --num_eval=0", "positive num_eval"),
        ("--alg=gail --eval_env=Hopper-v2", "for calls of learn"),
        ("evalute model", "Did you mean 'evaluate'"),
        ("evaluate", "Give one model"),
        ("evaluate .", "holds no model"),
        ("evaluate {demonstrations}", "holds demonstrations, not a model"),
        ("evaluate {expert} --env=CartPole-v1", "Discrete(2)"),
        ("evaluate {expert} --episode=3", "Did you mean 'episodes'"),
        ("evaluate {expert} --episodes=0", "at least 1"),
        ("evaluate {expert} --stats={cartpole}", "not statistics"),
        ("record {expert}", "--out"),
        ("record {expert} --out {cartpole}", "exists already"),
    ],
)
def test_a_mistake_gets_one_message_and_creates_nothing(refused, flags, cause):
    paths = dict(expert=EXPERT, cartpole=CARTPOLE_DEMONSTRATIONS, demonstrations=DEMONSTRATIONS)
    assert cause in refused(*[word.format(**paths) for word in flags.split()])
    assert names_in(".") == []


@pytest.mark.slow
def test_default_folders_are_never_reused():
    train()
    train()
    train("--data_subsample_freq=20", "--num_expert_trajs=4", "--seed=3", alg="bgail")
    assert names_in("log/trpo_mpi/Hopper-v2") == ["seed_0", "seed_0-2"]
    assert Path("log/BGAIL/Hopper-v2/subsample_20/traj_4/batch_size_64/seed_3/model-final").exists()


def test_an_earlier_run_is_set_aside_after_the_inputs_are_read(monkeypatch):
    monkeypatch.setenv("OPENAI_LOGDIR", "run")
    clone("--max_iters=2")
    Path("run/notes.txt").write_text("mine")
    earlier = {path.name: path.read_bytes() for path in Path("run").iterdir() if path.name != "notes.txt"}
    clone("--load_path=run/model-final")
    assert {path.name: path.read_bytes() for path in Path("run/earlier").iterdir()} == earlier
    assert names_in("run", "model-*") == ["model-0", "model-final"]
    clone()
    assert names_in("run", "*[e2]") == ["earlier-2", "state"]
    assert Path("run/notes.txt").read_text() == "mine"


def test_a_folder_in_use_is_refused(refused):
    with run_folder.claim(Path("run")):
        assert "Another run" in refused("--alg=trpo_mpi", *SHORT, "--log_path=run")


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--save_interval=2", [0, 2, 4]),
        ("--keep_last=2", [3, 4]),
        ("--save_interval=0", []),
        ("--save_interval=0 --keep_last=1 --store_ckpt", [0, 1, 2, 3, 4]),
    ],
)
@pytest.mark.slow
def test_saved_iterations_can_be_thinned(flags, kept):
    clone("--max_iters=5", "--log_path=run", *flags.split())
    assert names_in("run", "*-[0-9]") == [f"{kind}-{i}" for kind in ("model", "rms") for i in kept]
    assert Path("run/model-final").exists()


@pytest.mark.slow
def test_a_runs_config_repeats_it():
    train("--log_path=first", "--max_iters=2", "--num_hidden=[8,4]", "--activation=tf.nn.elu", "--seed=4", alg="gail")
    run.main(["--config=first/config.json", "--log_path=second"])
    assert Path("first/model-final").read_bytes() == Path("second/model-final").read_bytes()
    config = json.loads(Path("first/config.json").read_text())
    assert len(config["demonstrations"]["sha256"]) == 64
    assert {"tensorflow", "mujoco"} <= set(config["versions"])


def test_a_reloaded_model_scores_exactly_what_it_scored(evaluate, capsys):
    train("--log_path=run", "--save_path=models/last", "--num_eval=3", "--max_iters=3", "--num_hidden=5")
    during = json.loads(Path("run/evaluation.json").read_text())
    assert evaluate("models/last", "--episodes=3") == evaluate("run", "--episodes", 3) == during
    assert evaluate("run/model-0", "--episodes=3") != during
    sampled = evaluate("run", "--episodes=3", "--stochastic")
    assert sampled == evaluate("--stochastic", "run", "--episodes=3")
    assert sampled["returns"] != during["returns"]

    run.main(["--alg=trpo_mpi", "--load_path=models/last", "--num_timesteps=0", "--num_eval=3"])
    assert f"scores {during['return_mean']:.1f} " in capsys.readouterr().out
    assert names_in(".") == ["models", "run"]


@pytest.mark.slow
def test_for_gail_save_path_is_a_folder_and_load_path_evaluates(capsys):
    trained = train("--save_path=outputs", alg="gail")
    assert {"model-0", "model-final", "progress.csv"} <= set(names_in("outputs"))
    loaded = run.main(["--alg=gail", "--load_path=outputs", "--max_iters=2"])
    assert "over 2 deterministic episodes" in capsys.readouterr().out
    assert names_in(".") == ["outputs"]
    np.testing.assert_array_equal(loaded.step(np.ones(11), False)[0], trained.step(np.ones(11), False)[0])

    with logger.scoped_configure("direct", ["csv"]):
        run.get_learn_function("gail")(env=envs.make("Hopper-v2"), load_path=EXPERT, max_iters=2)
    assert [row["EpLen"] for row in read_progress("direct")] == [1000, 1000]


@pytest.mark.slow
def test_a_warm_start_keeps_the_models_input_scaling(evaluate):
    train(f"--init_path={EXPERT}", "--log_path=run", "--max_kl=1e-6", alg="gail")
    assert evaluate("run", "--episodes=1")["return_mean"] > 3400
    train("--load_path=run", "--log_path=again", "--max_kl=1e-6", "--normalize_env_obs=False")
    assert evaluate("again", "--episodes=1")["return_mean"] > 3400


def test_recorded_episodes_replay_in_the_env_and_need_no_tensorflow():
    code = "import sys, baselines_imit.run as r; r.main(sys.argv); assert 'tensorflow' not in sys.modules"
    run_python("-c", code, "record", EXPERT, "--out", "new/demos", "--episodes=2", "--stochastic", "--seed=7")
    env = envs.make("Hopper-v2")
    for seed, episode in enumerate(baselines_imit.load_demonstrations("new/demos"), 7):
        env.seed(seed)
        start = env.reset()
        obs, rewards, dones, _ = zip(*map(env.step, episode.acts))
        np.testing.assert_array_equal([start, *obs], episode.obs)
        np.testing.assert_array_equal(rewards, episode.rews)
        assert dones[-1]
    assert seed == 8


def test_a_module_that_only_the_model_names_is_not_imported(refused):
    dataclasses.replace(read_model(EXPERT), env_id="toy_envs:Follow-v0").write("run/model-final")
    assert "--env=toy_envs:Follow-v0" in refused("evaluate", "run")


@pytest.mark.slow
def test_play_runs_until_interrupted_without_a_display():
    command = python_command(ROOT / "run.py", "--alg=gail", f"--load_path={EXPERT}", "--num_eval=0", "--play")
    headless = {name: value for name, value in environment().items() if "DISPLAY" not in name}
    with subprocess.Popen(
        command,
        env=headless,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as player:
        line = next(line for line in player.stdout if line.startswith("episode_rew="))
        player.send_signal(signal.SIGINT)
        assert player.wait(60) == 0
    assert float(line.partition("=")[2]) > 3400


@pytest.mark.slow
@needs_mpi
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="the launcher's terminal is found through /proc")
def test_a_terminal_gets_a_progress_bar_under_mpirun():
    screen, terminal = pty.openpty()
    command = python_command(ROOT / "run.py", "--alg=trpo_mpi", *SHORT, "--max_iters=5", ranks=2)
    with subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL, stdout=terminal) as job:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as output, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                shown += output.read(4096)
    assert job.returncode == 0
    assert b"100%" in shown
    assert b"640 steps, return" in shown
    assert b"left" in shown
    assert b"EpRewMean" not in shown
