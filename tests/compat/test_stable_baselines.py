"""stable-baselines 2.10 itself, and learners from other packages."""

import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, needs, read_monitor, read_progress
from numpy.testing import assert_allclose

from baselines_imit import (
    Trajectory,
    envs,
    init_rl,
    load_demonstrations,
    load_policy,
    registry,
    rollouts_and_policy,
    run,
)
from baselines_imit.adversarial import AIRL, GAIL
from baselines_imit.callbacks import (
    CheckpointCallback,
    EvalCallback,
    ProgressBarCallback,
    StopTrainingOnMaxEpisodes,
    StopTrainingOnRewardThreshold,
)
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.engine import sb_bridge
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf

needs_it = needs("stable_baselines")
PENDULUM = ROOT / "data" / "Pendulum-v0"


def test_without_it_the_command_that_installs_it_is_named(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines", None)
    monkeypatch.setattr(sb_bridge, "library", sb_bridge.library.__wrapped__)
    assert sb_bridge.INSTALL in refused("--alg=sb.sac", "--env=Pendulum-v0")
    assert sb_bridge.INSTALL in (ROOT / "docs" / "porting.md").read_text()


@needs_it
@pytest.mark.parametrize(
    "alg", [pytest.param(it, marks=[] if it == "sb.ppo2" else pytest.mark.slow) for it in registry.STABLE_BASELINES]
)
@pytest.mark.slow
def test_it_trains_in_a_run_folder_whose_model_acts_as_its_own(alg):
    env_id = "CartPole-v1" if alg in ("sb.dqn", "sb.acer", "acer") else "Reacher-v2"
    small = {"sb.trpo": ["--timesteps_per_batch=128"], "sb.ddpg": ["--nb_train_steps=2"], "acktr": ["--nsteps=16"]}.get(
        alg, []
    )
    flags = [f"--env={env_id}", "--num_timesteps=256", "--iteration_steps=128", "--gamma=0.9", "--num_eval=1"]
    model = run.main([f"--alg={alg}", *flags, *small, "--log_path=run"])
    assert model.model.gamma == 0.9
    assert {"model-1", "rms-1", "sb-model-1", "model-final", "sb-model-final", "config.json"} <= {
        path.name for path in Path("run").iterdir()
    }
    assert read_progress("run")[-1]["EpRewMean"] == pytest.approx(read_monitor("run/0.0.monitor.csv")[:, 0].mean())
    obs = np.random.default_rng(0).normal(size=(20, *envs.make(env_id).observation_space.shape))
    assert_allclose(load_policy("run").predict(obs)[0], model.predict(obs)[0], atol=1e-5)
    assert len(model.step(obs)[0]) == len(obs)
    if alg == "acktr":  # baselines' defaults for MuJoCo
        assert (model.model.vf_coef, model.model.n_steps) == (0.5, 16)
        assert model.model.policy_kwargs == {"net_arch": [{"pi": [64, 64], "vf": [64, 64]}]}
    if alg == "sb.ppo2":
        is_untouched = "int" not in vars(np) and isinstance(tf.TensorShape([1])[0], int)
        assert is_untouched or sys.version_info < (3, 8)
        again = run.main(
            [f"--alg={alg}", *flags, "--num_timesteps=0", "--load_path=run/sb-model-final", "--stats=run/rms-1"]
        )
        assert_allclose(again.predict(obs)[0], model.predict(obs)[0], atol=0.05)


@needs_it
def test_its_mistakes(refused):
    assert "Did you mean 'learning_rate'" in refused("--alg=sb.sac", "--env=Pendulum-v0", "--learning_rat=1")
    assert "has no setting init_std" in refused("--alg=sb.sac", "--env=Pendulum-v0", "--init_std=2")
    assert "needs Box actions" in refused("--alg=sb.sac", "--env=CartPole-v1")
    assert "takes one env" in refused("--alg=sb.sac", "--env=Pendulum-v0", "--num_env=2")
    assert not Path("log").exists()


@needs_it
@pytest.mark.slow
def test_as_an_expert():
    options = dict(num_vec=1, n_episodes_eval=1, rollout_save_n_episodes=2, policy_save_interval=100, log_dir="a")
    stats = rollouts_and_policy(0, "Pendulum-v0", 150, init_rl_kwargs={"model_class": "sb.sac"}, **options)
    assert stats["return_mean"] < -500
    assert sorted(path.name for path in Path("a/policies").iterdir()) == ["00100", "final"]
    obs = load_demonstrations("a/rollouts/final.pkl")[0].obs
    assert_allclose(obs[:, 0] ** 2 + obs[:, 1] ** 2, 1, atol=1e-5)  # raw


@needs_it
@pytest.mark.slow
def test_as_a_generator():
    """The expert does what the env does not reward, in episodes of one length."""
    obs = np.random.default_rng(0).uniform(-1, 1, (50, 11, 2))
    expert = [Trajectory(it, (it[:-1, 0] <= 0).astype(int)) for it in obs]
    venv = make_vec_env("toy_envs:Match-v0", n_envs=2, seed=0)
    model = init_rl(venv, "sb.ppo2", n_steps=256, learning_rate=3e-3, gamma=0.1, seed=0)
    trainer = GAIL(venv, expert, model, expert_batch_size=128, disc_opt_kwargs={"learning_rate": 1e-2})
    trainer.train(512 * 15)
    assert model.num_timesteps == 512 * 15
    assert np.mean(venv.envs[0].get_episode_rewards()[-20:]) < 2  # of 10, and 5 by chance

    venv = make_vec_env("Pendulum-v0", seed=0)
    trainer = AIRL(venv, PENDULUM, init_rl(venv, "sb.a2c"), expert_batch_size=16)
    trainer.train(10)
    assert trainer.discrim.adam.t == 4


@needs_it
@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO2", "DQN"])
def test_our_callbacks_run_in_its_learn(name):
    model = getattr(sb_bridge.library(), name)("MlpPolicy", envs.make("CartPole-v1"), seed=0)
    scores = EvalCallback(
        envs.make("CartPole-v1"), StopTrainingOnRewardThreshold(1), 1, 100, best_model_save_path="best"
    )
    model.learn(1000, [CheckpointCallback(50, "saved"), scores, ProgressBarCallback(), StopTrainingOnMaxEpisodes(999)])
    assert model.num_timesteps == 100
    assert sorted(path.name for path in Path("saved").iterdir()) == ["rl_model_100_steps.zip", "rl_model_50_steps.zip"]
    assert load_policy("best").predict(np.zeros(4))[0] in (0, 1)


@needs_it
@needs("ale_py")
@pytest.mark.slow
def test_a_convolutional_model_is_saved_in_the_run_folder():
    flags = ["--env=TetrisNoFrameskip-v4", "--num_env=1", "--num_timesteps=5", "--num_eval=0", "--log_path=run"]
    model = run.main(["--alg=sb.a2c", *flags])
    obs = np.random.default_rng(0).integers(256, size=(8, *model.model.observation_space.shape), dtype=np.uint8)
    assert_allclose(load_policy("run").predict(obs)[0], model.predict(obs)[0])


@needs_it
@pytest.mark.skipif(sys.version_info < (3, 8), reason="Python 3.7 loads its own files as stable-baselines does")
def test_code_in_an_older_file_is_not_run():
    calls_mkdir = b"\x80\x04" + b"cos\nmkdir\n(Vmade\ntR."
    thing = sb_bridge.library().common.save_util.cloudpickle.loads(calls_mkdir)
    with pytest.raises(ValueError, match=r"os\.mkdir, which is code"):
        thing()
    assert not Path("made").exists()


def test_a_package_registers_a_learner(monkeypatch, refused):
    Path("lab/cautious").mkdir(parents=True)
    Path("lab/cautious/cautious.py").write_text("from baselines_imit.trpo_mpi.trpo_mpi import Settings, learn\n")
    Path("lab-1.dist-info").mkdir()
    Path("lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("lab-1.dist-info/entry_points.txt").write_text("[baselines_imit.learners]\ninstalled = lab.cautious\n")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(registry, "_registered", {})
    if sys.version_info < (3, 8):
        pkg_resources = pytest.importorskip("pkg_resources")
        monkeypatch.setattr(pkg_resources, "iter_entry_points", pkg_resources.WorkingSet().iter_entry_points)
    registry.register_learner("cautious", "lab.cautious")
    assert run.get_learn_function("installed") is run.get_learn_function("cautious")
    assert run.main(["--alg=cautious", "--env=CartPole-v1", "--max_iters=1", "--num_eval=0"]).iteration == 1
    assert "Did you mean 'installed'" in refused("--alg=instaled")


@needs_it
@pytest.mark.skipif(sys.version_info < (3, 8), reason="Python 3.7 loads its own files as stable-baselines does")
def test_an_older_files_noise_is_found_and_a_missing_or_corrupt_policy_is_named():
    library = sb_bridge.library()
    loads = library.common.save_util.cloudpickle.loads
    assert loads(b"cstable_baselines.ddpg.noise\nNormalActionNoise\n.") is library.common.noise.NormalActionNoise
    with pytest.raises(ValueError, match=r"lab\.MyPolicy, which is code"):
        library.DQN(loads(b"clab\nMyPolicy\n."), envs.make("CartPole-v1"))
    with pytest.raises(RuntimeError, match="custom_objects"):
        library.common.save_util.json_to_data('{"policy": {":serialized:": "AQID"}}')


@needs_it
def test_its_goal_env_counts_past_127_and_its_statistics_take_a_dict_space():
    library = sb_bridge.library()
    from stable_baselines.common.bit_flipping_env import BitFlippingEnv

    assert BitFlippingEnv(10, discrete_obs_space=True).convert_if_needed(np.ones(10, np.int8)) == 1023
    shape = BitFlippingEnv(2).observation_space.shape
    assert library.common.running_mean_std.RunningMeanStd(shape=shape).mean.shape == ()


@needs_it
@pytest.mark.slow
def test_acktr_trains_convolutions_with_no_factor_for_their_biases():
    library = sb_bridge.library()
    from stable_baselines.common.identity_env import IdentityEnv

    env = IdentityEnv(space=spaces.Box(0, 255, (36, 36, 1), np.uint8))
    env.action_space = spaces.Discrete(2)
    model = library.ACKTR("CnnPolicy", env, n_steps=2, n_cpu_tf_sess=1).learn(2)
    factors = {variable.op.name: found["bpropFactors"] for variable, found in model.optim.factors.items()}
    assert (len(factors["model/c1/w"]), len(factors["model/c1/b"])) == (1, 0)
