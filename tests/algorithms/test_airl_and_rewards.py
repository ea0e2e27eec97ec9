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
from baselines_imit.engine import saving
from baselines_imit.objects.expert_sources import expert_source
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


@pytest.mark.slow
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
@pytest.mark.slow
def test_other_generators_and_optimisers_resume_exactly(flags, column, monkeypatch):
    monkeypatch.setattr(saving, "STATE_INTERVAL", 2)
    flags = [*flags.split(), "--env=Pendulum-v0", "--num_eval=0", "--max_iters=3"]
    uninterrupted = run.main([*flags, "--log_path=a"])
    assert column in read_progress("a")[-1]
    assert run.main(["--resume", "--log_path=a"]) is None  # so config.json reads back

    with monkeypatch.context() as patch:
        patch.setattr(saving.Saver, "at_end", lambda saver: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run.main([*flags, "--log_path=b"])
    assert saving.read_state("b/state")["shared"]["counters"][0] == 2
    resumed = run.main(["--resume", "--log_path=b"])
    assert_same_tree(resumed.state()["shared"], uninterrupted.state()["shared"])


def test_a_generator_brings_its_own_settings(refused):
    assert "Unknown setting 'max_kl'" in refused("--alg=gail", "--generator=ppo2", "--max_kl=0.1")
    assert "one of trpo_mpi, ppo2, copos" in refused("--alg=gail", "--generator=bc")
    assert "d_optimizer must be" in refused("--alg=gail", "--d_optimizer=newton")


@pytest.mark.slow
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


@pytest.mark.parametrize("make", [DiscrimNetGAIL, pytest.param(DiscrimNetAIRL, marks=pytest.mark.slow)])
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


@pytest.mark.slow
def test_the_trainer_imitates_and_its_halves_can_be_called():
    """The expert does what the env does not reward, in episodes of one length."""
    obs = np.random.default_rng(0).uniform(-1, 1, (50, 11, 2))
    steps = flatten_trajectories([Trajectory(it, (it[:-1, 0] <= 0).astype(int)) for it in obs])
    venv = make_vec_env("toy_envs:Match-v0", n_envs=2, seed=0)
    model = TRPO("MlpPolicy", venv, timesteps_per_batch=512, max_kl=0.02, gamma=0.1, seed=0)
    discrim = DiscrimNetGAIL(venv.observation_space, venv.action_space)
    trainer = AdversarialTrainer(
        venv,
        model,
        discrim,
        steps,
        disc_batch_size=128,
        disc_minibatch_size=64,
        disc_opt_kwargs={"learning_rate": 1e-2},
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
    assert read_progress("logs")[-1]["mean/gen/EpRewMean"] < 2  # of 10, and 5 by chance
    assert np.mean(model.predict(steps.obs, deterministic=False)[0] == steps.acts) > 0.8
    assert len(logger.read_tb("out/summary")["mean/disc/disc_acc"]) == 20
    assert model.get_env().ob_rms.count == pytest.approx(21 * 512, abs=1)

    obs = trainer.venv_test.reset()
    after, rewards, dones, _ = trainer.venv_test.step(np.array([0, 1]))
    assert_allclose(rewards, trainer.reward_train(obs, np.array([0, 1]), after, dones), rtol=1e-6)


@pytest.mark.slow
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


@pytest.mark.parametrize("form", ["positive", pytest.param("constant", marks=pytest.mark.slow)])
def test_discrete_observations(form):
    venv = make_vec_env(toy_envs.Match, env_kwargs={"observations": "Discrete"}, seed=0)
    cues = np.arange(40) % 2
    model = PPO2("MlpPolicy", venv, n_steps=64, learning_rate=3e-3, gamma=0.1, seed=0)
    wrong = Transitions(cues, 1 - cues, None, cues, cues < 0)  # the opposite of what the env rewards
    sizes = dict(expert_batch_size=32, n_disc_updates_per_round=8)
    GAIL(venv, wrong, model, discrim_kwargs={"reward_form": form}, **sizes).train(64 * 12)
    cues = np.arange(1000) % 2
    assert (np.mean(model.predict(cues, deterministic=False)[0] == 1 - cues) > 0.8) == (form == "positive")


def test_the_trainer_pre_trains_its_generator():
    cloning = dict(pretrained=True, expert_trajs_path=CARTPOLE_DEMONSTRATIONS, bc_num_epochs=3, num_eval=0)
    model = PPO2("MlpPolicy", cartpole(), n_steps=16, seed=0, **cloning)
    steps = flatten_trajectories(load_demonstrations(CARTPOLE_DEMONSTRATIONS))
    GAIL(cartpole(), steps, model, expert_batch_size=8).train(32)
    assert np.mean(model.predict(steps.obs)[0] == steps.acts) > 0.6
    expert_steps = sum(map(len, load_demonstrations(CARTPOLE_DEMONSTRATIONS)))
    assert model.get_env().ob_rms.count == pytest.approx(expert_steps, abs=0.01)  # the demonstrations' statistics


@pytest.mark.parametrize(("bootstrap", "dones"), [(True, 0), pytest.param(False, 2, marks=pytest.mark.slow)])
def test_the_trainer_treats_a_truncation_alike_in_every_batch(bootstrap, dones):
    venv = make_vec_env("toy_envs:Follow-v0", n_envs=2, seed=0)
    model = PPO2("MlpPolicy", venv, n_steps=12, bootstrap_timeouts=bootstrap)
    truncated = [Trajectory(np.zeros((11, 1)), np.zeros((10, 1)), terminal=False)] * 2
    trainer = GAIL(venv, truncated, model, expert_batch_size=8)
    trainer.train_gen()
    assert trainer._adversary.latest.dones.sum() == trainer._adversary.expert.pairs.dones.sum() == dones
    as_steps, _ = expert_source(flatten_trajectories(truncated), venv, trainer.discrim, 8, None, not bootstrap)
    assert as_steps.pairs.dones.sum() == dones


def test_the_learners_other_name_is_deprecated():
    with pytest.warns(DeprecationWarning, match="other arguments"):
        from baselines_imit.adversarial.trainer import AdversarialTrainer as learner
    assert learner is not AdversarialTrainer
