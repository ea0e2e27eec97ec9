"""AIRL's discriminator, saved rewards, the generators, and AdversarialTrainer."""

from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import CARTPOLE_DEMONSTRATIONS, assert_same_tree, read_progress
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit import PPO2, TRPO, Trajectory, envs, load_demonstrations, logger, run
from baselines_imit.adversarial import (
    AIRL,
    GAIL,
    AdversarialTrainer,
    BufferingWrapper,
    DiscrimNetAIRL,
    DiscrimNetGAIL,
    ReplayBuffer,
    RewardVecEnvWrapper,
    load_reward,
)
from baselines_imit.adversarial.rewards import absorbing_value
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize
from baselines_imit.demos import Dataset, Transitions, flatten_trajectories, save_demonstrations
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine import advice
from baselines_imit.runtime import clipped_gaussian
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf

BOX = spaces.Box(-1, 1, (2,), np.float32)


def random_pairs(count=6, seed=0):
    obs, acts, next_obs = np.random.default_rng(seed).uniform(-1, 1, (3, count, 2))
    return Pairs(obs, acts, np.zeros(count, int), next_obs, np.arange(count) % 3 == 0, np.linspace(-2, 1, count))


def test_the_logit_and_the_rewards_of_a_linear_airl_discriminator():
    linear = dict(classifier_network="mlp(num_layers=0)", classifier_standardize_states=False)
    airl = DiscrimNetAIRL(BOX, BOX, discount_factor=0.9, entropy_weight=0.25, **linear)
    weights = airl.variables.read()
    weights["classifier0/potential/end"][...] = 3
    airl.variables.write(weights)
    pairs = random_pairs()
    g = np.hstack([pairs.obs, pairs.acts]) @ weights["classifier0/out/w"][:, 0]
    h, next_h = (it @ weights["classifier0/potential/out/w"][:, 0] for it in (pairs.obs, pairs.next_obs))
    f = g + 0.9 * np.where(pairs.dones, 3, next_h) - h
    assert_allclose(airl.reward(pairs), f - 0.25 * pairs.log_probs, atol=1e-5)
    d = np.exp(f) / (np.exp(f) + np.exp(pairs.log_probs))
    assert_allclose(airl.columns(pairs, pairs)[:2], [-np.log(1 - d).mean(), -np.log(d).mean()], atol=1e-5)

    airl.save("reward")
    steps = (pairs.obs, pairs.acts, pairs.next_obs, pairs.dones)
    for name, expected in {"DiscrimNet": g, "RewardNet_unshaped": g, "RewardNet_shaped": f, "zero": 0 * g}.items():
        assert_allclose(load_reward(name, "reward")(*steps), expected, atol=1e-5)


def test_clipped_actions_have_a_whole_distribution():
    grid = np.linspace(-1, 1, 2001)[:, None]
    probs = np.exp(clipped_gaussian.log_probs(grid, np.array([1.0]), np.array([0.8]), spaces.Box(-1, 1, (1,))))
    assert probs[-1] == pytest.approx(0.5)
    assert probs[0] + probs[1:-1].sum() * 0.001 + probs[-1] == pytest.approx(1, abs=1e-3)


def test_a_reward_of_states_ignores_actions_and_fits_any():
    airl, pairs = DiscrimNetAIRL(BOX, BOX, use_action=False, shaped=False), random_pairs()
    airl.save("reward")
    reward = load_reward("RewardNet_shaped", "reward", envs.make("MountainCar-v0"))
    assert_allclose(reward(pairs.obs, np.zeros(6, int), 0 * pairs.obs, pairs.dones), airl.transferable_reward(pairs))


def test_the_value_of_an_ending_has_the_sign_of_the_experts_preference():
    assert absorbing_value(0, 0.099, 0.001, "logit", 0.9) == pytest.approx(9 * np.log(0.01))
    assert absorbing_value(0.099, 0, 0.001, "logit", 0.9) == pytest.approx(9 * np.log(100))
    assert absorbing_value(0.01, 0.01, 0.001, "positive", 0.5) == pytest.approx(np.log(2))  # as a step earns at D = 1/2


def test_a_saved_reward_is_the_learned_one_and_teaches_a_new_policy(refused, inspect):
    targets = np.random.default_rng(0).uniform(-1, 1, (50, 11, 1))
    save_demonstrations("demos", [Trajectory(it, it[:-1]) for it in targets])
    flags = ["--env=toy_envs:FollowMisled-v0", "--timesteps_per_batch=256", "--gamma=0.5", "--num_eval=0"]
    gail = run.main(
        ["--alg=gail", *flags, "--expert_trajs_path=demos", "--max_iters=20", "--max_kl=1e-4", "--log_path=a"]
    )
    obs = np.linspace(-1, 1, 21)[:, None]
    expected = gail.discriminator.reward(Pairs(obs, -obs, np.zeros(21)))
    assert_array_equal(load_reward("DiscrimNet", "a")(obs, -obs, obs, np.zeros(21, bool)), expected)
    assert inspect("a/reward-3")["depends_on"] == ["state", "action"]

    student = run.main(["--alg=trpo_mpi", *flags, "--reward_path=a", "--max_iters=30", "--max_kl=0.03", "--log_path=b"])
    assert np.abs(student.predict(obs)[0] - obs).mean() < 0.25
    assert read_progress("b")[-1]["EpRewMean"] < read_progress("b")[0]["EpRewMean"]  # the env's own, which misleads

    assert "takes observations Box(1,)" in refused("--alg=ppo2", "--env=Hopper-v2", "--reward_path=a")
    assert "is GAIL's reward" in refused("--alg=trpo_mpi", *flags, "--reward_path=a", "--reward_type=RewardNet_shaped")
    assert "holds a model" in refused("--alg=trpo_mpi", *flags, "--reward_path=a/model-final")
    assert "holds no reward" in refused("--alg=trpo_mpi", *flags, "--reward_path=b")
    assert "needs reward_path" in refused("--alg=trpo_mpi", *flags, "--reward_type=DiscrimNet")
    assert "learns from demonstrations" in refused("--alg=gail", "--reward_path=a")
    assert not Path("log").exists()


@pytest.mark.parametrize(
    ("flags", "column"),
    [
        ("--alg=gail --generator=ppo2 --nsteps=64 --lr=1e-3 --d_optimizer=rmsprop --d_batch_size=16", "loss/clipfrac"),
        ("--alg=airl --generator=copos --timesteps_per_batch=64 --beta=auto --d_optimizer=sgd", "meankl"),
        ("--alg=airl --preset=imitation --nsteps=64 --noptepochs=1 --lr=1e-3", "loss/clipfrac"),
    ],
)
def test_other_generators_and_optimisers_resume_exactly(flags, column):
    flags = [*flags.split(), "--env=Pendulum-v0", "--num_eval=0", "--max_iters=2", "--log_path=run"]
    model = run.main(flags)
    assert column in read_progress("run")[-1]
    assert run.main(["--resume", "--log_path=run"]) is None  # so config.json reads back
    before = model.discriminator.state()
    model.discriminator.step(*[model.adversary.judged(model.adversary.latest)] * 2, 0.1, model.adversary.rng)
    model.load_state("run/state")
    assert_same_tree(model.discriminator.state(), before)


def test_a_generator_brings_its_own_settings(refused):
    assert "Unknown setting 'max_kl'" in refused("--alg=gail", "--generator=ppo2", "--max_kl=0.1")
    assert "one of trpo_mpi, ppo2, copos" in refused("--alg=gail", "--generator=sac")
    assert "d_optimizer must be" in refused("--alg=gail", "--d_optimizer=newton")


def test_gail_on_states_alone_learns_from_no_actions():
    """The next observation shows the action."""
    targets = np.random.default_rng(0).uniform(-1, 1, (50, 11, 1))
    save_demonstrations("demos", [Trajectory(np.hstack([it, np.vstack([[0], it[:-1]])]), None) for it in targets])
    flags = (
        "--env=toy_envs:FollowMisledEcho-v0 --expert_trajs_path=demos --use_action=False --use_next_state --gamma=0.5"
    )
    model = run.main(["--alg=gail", *flags.split(), "--timesteps_per_batch=256", "--max_iters=40", "--num_eval=0"])
    obs = np.linspace(-1, 1, 21)[:, None] * [1, 0]
    assert np.abs(model.predict(obs)[0] - obs[:, :1]).mean() < 0.25


@pytest.mark.parametrize("make", [DiscrimNetGAIL, DiscrimNetAIRL])
def test_a_convolutional_discriminator_learns_which_action_goes_with_an_image(make):
    env, obs, cues = toy_envs.Corner(), [], []
    for _ in range(64):
        obs.append(env.reset())
        cues.append(env.cue)
    obs, cues, zeros = np.array(obs), np.array(cues), np.zeros(64, int)
    policy, expert = (Pairs(obs, acts, zeros, obs, zeros > 0, zeros - np.log(2)) for acts in (1 - cues, cues))
    discriminator = make(env.observation_space, env.action_space, classifier_network="cnn_small")
    for _ in range(40):
        discriminator.step(policy, expert, 3e-3, None)
    assert np.mean(discriminator.reward(expert) > discriminator.reward(policy)) > 0.9


def test_buffers():
    venv = BufferingWrapper(DummyVecEnv([lambda n=n: toy_envs.Counter(n) for n in (2, 9)]))
    venv.reset()
    for _ in range(3):
        venv.step(np.array([0, 1]))
    with pytest.raises(RuntimeError, match="pop_transitions"):
        venv.reset()
    steps = venv.pop_transitions()
    assert (steps.obs.ravel().tolist(), steps.next_obs.ravel().tolist()) == ([0, 1, 0, 0, 1, 2], [1, 2, 1, 1, 2, 3])
    assert (steps.acts.tolist(), np.flatnonzero(steps.dones).tolist(), venv.n_transitions) == (
        [0] * 3 + [1] * 3,
        [1],
        0,
    )

    buffer = ReplayBuffer(4)
    for start in (0, 3):
        numbers = np.arange(start, start + 3)
        buffer.store(Transitions(numbers[:, None], numbers, None, numbers[:, None] + 1, numbers > 9))
    sample = buffer.sample(100)
    assert (buffer.size(), set(sample.acts)) == (4, {2, 3, 4, 5})
    assert_array_equal(sample.next_obs[:, 0], sample.acts + 1)


def test_the_reward_wrapper_sees_last_observations_and_keeps_the_true_reward():
    venv = RewardVecEnvWrapper(
        DummyVecEnv([lambda: toy_envs.Counter(2)]), lambda obs, acts, after, dones: 10 * after[:, 0]
    )
    venv.reset()
    (_, first, _, _), (obs, second, _, (info,)) = venv.step([0]), venv.step([0])
    assert (first[0], second[0], obs[0, 0], info["wrapped_env_rew"], list(venv.episode_rewards)) == (10, 20, 0, 2, [30])
    with pytest.raises(UserError, match="raw observations"):
        RewardVecEnvWrapper(VecNormalize(venv), None)


def cartpole(count=2):
    return make_vec_env("CartPole-v0", n_envs=count, seed=0)


def test_the_trainer_imitates_and_its_halves_can_be_called():
    venv, steps = cartpole(), flatten_trajectories(load_demonstrations(CARTPOLE_DEMONSTRATIONS))
    model = TRPO("MlpPolicy", venv, timesteps_per_batch=512, max_kl=0.02, seed=0)
    discrim = DiscrimNetGAIL(venv.observation_space, venv.action_space)
    trainer = AdversarialTrainer(
        venv,
        model,
        discrim,
        steps,
        disc_batch_size=128,
        disc_minibatch_size=64,
        log_dir="out",
        init_tensorboard=True,
        init_tensorboard_graph=True,
    )
    with pytest.raises(RuntimeError, match="train_gen"):
        trainer.train_disc()
    trainer.train_gen()
    samples = dict(
        gen_samples=Transitions(steps.obs + 1, steps.acts, None, steps.next_obs, steps.dones), expert_samples=steps
    )
    before = trainer.eval_disc_loss(**samples)
    for _ in range(5):
        trainer.train_disc_step(**samples)
    assert trainer.eval_disc_loss(**samples) < before

    rounds = []
    with logger.scoped_configure("logs", ["csv"]):
        trainer.train(20 * 512 + 100, rounds.append)
    assert (rounds, discrim.adam.t, model.num_timesteps) == (list(range(20)), 5 + 20 * 2, 21 * 512)
    assert read_progress("logs")[-1]["mean/gen/EpRewMean"] > 60
    assert len(logger.read_tb("out/summary")["mean/disc/disc_acc"]) == 20
    assert model.get_env().ob_rms.count == pytest.approx(21 * 512, abs=1)

    obs = trainer.venv_test.reset()
    after, rewards, dones, _ = trainer.venv_test.step(np.array([0, 1]))
    assert_allclose(rewards, trainer.reward_train(obs, np.array([0, 1]), after, dones), rtol=1e-6)


def test_airl_takes_batches_and_a_class_of_tensorflow():
    batches = list(Dataset(CARTPOLE_DEMONSTRATIONS, with_next=True).batches(100))[:2]
    model = PPO2("MlpPolicy", cartpole(), n_steps=16)
    optimizer = dict(disc_opt_cls=tf.train.AdagradOptimizer, disc_opt_kwargs={"learning_rate": 0.1})
    trainer = AIRL(
        cartpole(),
        batches,
        model,
        expert_batch_size=100,
        n_disc_updates_per_round=3,
        normalize_obs=False,
        reward_net_kwargs={"use_action": False},
        **optimizer,
    )
    weights = trainer.discrim.adam.getflat()
    trainer.train(64)
    assert np.abs(trainer.discrim.adam.getflat() - weights).max() > 0.01
    assert model.get_env().ob_rms is None
    steps = [batches[0][name] for name in ("obs", "acts", "next_obs", "dones")]
    assert not np.allclose(trainer.reward_train(*steps), trainer.reward_test(*steps))
    batches[1]["obs"] = batches[1]["next_obs"] = batches[1]["acts"] = batches[1]["dones"] = np.zeros(3)
    with pytest.raises(UserError, match="3 steps, not 100"):
        trainer.train_disc()


def test_the_trainers_checks_and_the_ground_truth():
    venv = cartpole()
    model, discrim = PPO2("MlpPolicy", venv, n_steps=16), DiscrimNetGAIL(venv.observation_space, venv.action_space)
    for sizes, words in [
        (dict(disc_batch_size=100, disc_minibatch_size=30), "divide"),
        (dict(disc_batch_size=9, disc_minibatch_size=3), "even"),
        (dict(expert_batch_size=0), "positive"),
        (dict(expert_batch_size=10**6), "only"),
        (dict(expert_batch_size=8, disc_batch_size=8), "not both"),
    ]:
        with pytest.raises(ValueError, match=words):
            AdversarialTrainer(venv, model, discrim, CARTPOLE_DEMONSTRATIONS, **sizes)
    with pytest.raises(UserError, match="the env has"):
        AdversarialTrainer(make_vec_env("Pendulum-v0"), model, discrim, CARTPOLE_DEMONSTRATIONS)
    with pytest.warns(RuntimeWarning, match="more than"):
        trainer = GAIL(venv, CARTPOLE_DEMONSTRATIONS, model, disc_batch_size=2**20, debug_use_ground_truth=True)
    assert trainer.reward_train is trainer.reward_test is None
    assert "learned_reward" not in trainer.train_gen()
    with pytest.raises(UserError, match="one batch takes 32"):
        trainer.train(31)


def test_discrete_observations():
    venv = make_vec_env(toy_envs.Match, env_kwargs={"observations": "Discrete"}, seed=0)
    cues = np.arange(40) % 2
    model = PPO2("MlpPolicy", venv, n_steps=64, learning_rate=3e-3, gamma=0.1, seed=0)
    wrong = Transitions(cues, 1 - cues, None, cues, cues < 0)  # the opposite of what the env pays for
    GAIL(venv, wrong, model, expert_batch_size=32, n_disc_updates_per_round=8).train(64 * 12)
    assert model.predict(np.array([0, 1]))[0].tolist() == [1, 0]


def warnings_of(capsys, flags):
    capsys.readouterr()
    run.main(["--alg=gail", "--num_eval=0", "--max_iters=1", "--timesteps_per_batch=400", *flags.split()])
    return [line for line in capsys.readouterr().out.splitlines() if line.startswith("Warning")]


def test_warnings_name_a_remedy_and_stop_nothing(capsys, monkeypatch):
    assert warnings_of(capsys, "--env=MountainCar-v0") == []
    sign, batch = sorted(warnings_of(capsys, "--env=MountainCar-v0 --reward_form=positive --data_subsample_freq=50"))[
        ::-1
    ]
    assert "--reward_form=negative" in sign
    assert "a batch of 100 is larger than" in batch
    (forces,) = warnings_of(capsys, "--env=Ant-v2 --env_kwargs={'contact_forces':True}")
    assert "constant in the demonstrations" in forces

    monkeypatch.setattr(advice, "SATURATED_ROUNDS", 3)
    save_demonstrations(
        "far", [Trajectory(it.obs + 50, it.acts) for it in load_demonstrations(CARTPOLE_DEMONSTRATIONS)]
    )
    ranges, saturated = warnings_of(capsys, "--env=CartPole-v1 --expert_trajs_path=far --max_iters=9 --max_kl=1e-4")
    assert "another range" in ranges
    assert "Raise gradient_penalty" in saturated
