"""What the contract suite does not see: the off-policy learners' equations, exploration and files."""

from types import SimpleNamespace

import numpy as np
import pytest
import toy_envs
from helpers import EXPERT, assert_same_tree, run_python
from numpy.testing import assert_allclose, assert_array_equal

import baselines_imit
from baselines_imit import Trajectory, envs, logger, registry, run
from baselines_imit.algorithms.ddpg import parse_noise
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import rollout, save_demonstrations
from baselines_imit.engine import advice, off_policy
from baselines_imit.engine.action_noise import ParameterNoise, WithActionNoise
from baselines_imit.engine.discriminator.absorbing import count_terminations
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, spaces

SMALL = dict(seed=0, num_hidden=8, timesteps_per_batch=40, train_freq=20, batch_size=16, learning_starts=0)


def learn(alg, env="toy_envs:Follow-v0", **kwargs):
    env = make_vec_env(env, "any", 1, 0) if isinstance(env, str) else env
    return registry.get_learn_function(alg)(env=env, **{**SMALL, "max_iters": 1, **kwargs})


def forward(weights, scope, head, x, activation=lambda x: np.maximum(x, 0)):
    for layer in ("mlp_fc0", "mlp_fc1"):
        x = activation(x @ weights[f"{scope}/{layer}/w"] + weights[f"{scope}/{layer}/b"])
    return x @ weights[f"{scope}{head}/w"] + weights[f"{scope}{head}/b"]


def one_step(model):
    """With weights whose targets differ. Returns them, the minibatch, its noises, and the logged metrics."""
    rng, variables = np.random.default_rng(0), model.agent.variables
    weights = {name: it + rng.normal(0, 0.3, it.shape) * ("/" in name) for name, it in variables.read().items()}
    variables.write(weights)
    drawn, seen, run_steps = model.draw(1), [], model.gradient_steps.run
    drawn["terminated"][:3] = True
    model.gradient_steps.run = lambda arrays, *others, **named: seen.extend(arrays) or run_steps(arrays, *others)
    metrics = model.descend(drawn, 1.0).metrics
    noises = [it[0] for it in seen[len(model.minibatch.placeholders) :]]
    return weights, drawn, noises, metrics


def q_of(weights, scope, obs, action, **kwargs):
    return forward(weights, scope, "/out", np.hstack([obs, action]), **kwargs)[:, 0]


def test_sacs_losses_are_the_papers():
    w, drawn, (next_noise, noise), metrics = one_step(learn("sac", ent_coef=0.5, gamma=0.9, gradient_steps=1))
    alpha = 0.5 * np.exp(w["alpha/moved"])

    def sample(obs, noise):
        mean, logstd = np.split(forward(w, "pi", "", obs), 2, 1)
        action = np.tanh(mean + np.exp(logstd) * noise)
        return action, (-(noise**2) / 2 - logstd - np.log(2 * np.pi) / 2 - np.log(1 - action**2))[:, 0]

    next_action, next_log_prob = sample(drawn["next_obs"], next_noise)
    next_q = np.minimum(*[q_of(w, f"target/q/{i}", drawn["next_obs"], next_action) for i in (0, 1)])
    y = drawn["rewards"] + 0.9 * ~drawn["terminated"] * (next_q - alpha * next_log_prob)
    errors = [q_of(w, f"q/{i}", drawn["obs"], drawn["acts"] / 2) - y for i in (0, 1)]  # Follow's bounds are 2
    action, log_prob = sample(drawn["obs"], noise)
    q = np.minimum(*[q_of(w, f"q/{i}", drawn["obs"], action) for i in (0, 1)])
    assert metrics["critic_loss"] == pytest.approx(np.mean(np.square(errors)), rel=1e-4)
    assert metrics["actor_loss"] == pytest.approx(np.mean(alpha * log_prob - q), rel=1e-4)
    assert metrics["ent_coef_loss"] == pytest.approx(np.log(alpha) * np.mean(1 - log_prob), rel=1e-4)


def test_td3s_losses_are_the_papers():
    model = learn("td3", gamma=0.9, target_policy_noise=1.0, gradient_steps=1, train_freq=40)
    w, drawn, (noise,), metrics = one_step(model)
    next_action = np.clip(np.tanh(forward(w, "target/pi", "", drawn["next_obs"])) + noise.clip(-0.5, 0.5), -1, 1)
    next_q = np.minimum(*[q_of(w, f"target/q/{i}", drawn["next_obs"], next_action) for i in (0, 1)])
    y = drawn["rewards"] + 0.9 * ~drawn["terminated"] * next_q
    errors = [q_of(w, f"q/{i}", drawn["obs"], drawn["acts"] / 2) - y for i in (0, 1)]
    q = q_of(w, "q/0", drawn["obs"], np.tanh(forward(w, "pi", "", drawn["obs"])))
    assert metrics["critic_loss"] == pytest.approx(2 * np.mean(np.square(errors)), rel=1e-4)
    assert metrics["actor_loss"] == pytest.approx(-q.mean(), rel=1e-4)
    assert [it.adam.t for it in model.gradient_steps.objectives] == [2, 1]


def test_ddpgs_losses_are_those_of_baselines():
    model = learn("ddpg", gamma=0.9, reward_scale=3.0, normalize_observations=False, gradient_steps=1)
    w, drawn, _, metrics = one_step(model)
    tanh, ended = {"activation": np.tanh}, drawn["terminated"] | drawn["truncated"]
    next_action = np.tanh(forward(w, "target/pi", "", drawn["next_obs"], **tanh))
    y = 3 * drawn["rewards"] + 0.9 * ~ended * q_of(w, "target/q/0", drawn["next_obs"], next_action, **tanh)
    error = q_of(w, "q/0", drawn["obs"], drawn["acts"] / 2, **tanh) - y
    decay = 0.01 * sum(np.square(w[f"q/0/mlp_fc{i}/w"]).sum() for i in (0, 1)) / 2
    assert metrics["train/loss_critic"] == pytest.approx(np.mean(error**2) + decay, rel=1e-4)


def test_pop_art_changes_the_statistics_and_no_value():
    model = learn("ddpg", normalize_returns=True, popart=True, gradient_steps=2)
    obs = np.linspace(-1, 1, 5)[:, None]
    before = model.value(obs)
    model.agent.pop_art(np.random.default_rng(0).normal(50, 10, 1000))
    assert model.agent.ret_rms.read()[0] > 40
    assert_allclose(model.value(obs), before, atol=1e-3)


@pytest.fixture(scope="module")
def sac():
    with logger.scoped_configure(None, []):
        return learn("sac", VecNormalize(make_vec_env("toy_envs:Follow-v0", "any", 2, 0)), train_freq=15)


def test_steps_are_stored_raw_and_normalised_when_drawn(sac):
    stored, wrapper = sac.replay.take(np.arange(40)), sac.get_env()
    assert_allclose(stored["rewards"], -np.abs(stored["acts"] - stored["obs"])[:, 0], atol=1e-6)
    assert np.flatnonzero(stored["truncated"]).tolist() == [18, 19, 38, 39]
    assert_array_equal(stored["next_obs"][:18], stored["obs"][2:20])
    assert not np.isin(stored["next_obs"][18:20], stored["obs"]).any()  # the last observations, and not the next first

    prepared = sac.prepare(stored)
    assert_allclose(prepared["obs"], wrapper.normalize_obs(stored["obs"]), atol=1e-6)
    assert_allclose(prepared["rewards"], stored["rewards"] / np.sqrt(wrapper.ret_rms.var), rtol=1e-5)
    assert_allclose(prepared["discounts"], 0.99)
    assert sac.gradient_steps.count == 40  # of rollouts of 15 steps and of 5


def test_the_policys_density_is_that_of_its_actions(sac):
    edges = np.linspace(-2, 2, 4001)
    actions = (edges[1:] + edges[:-1])[:, None] / 2
    masses = np.exp(sac.agent.log_probs(np.full((4000, 1), 0.3), actions)) / 1000
    drawn = sac.predict(np.full((20_000, 1), 0.3), deterministic=False)[0]
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    assert masses[:2500].sum() == pytest.approx(np.mean(drawn < 0.5), abs=0.01)


def test_a_model_of_another_kind_is_refused_and_critics_that_differ_are_left_out(sac):
    sac.save("sac")
    obs = np.linspace(-1, 1, 5)[:, None]
    narrower = learn("sac", init_path="sac", value_network="mlp(num_hidden=4)", max_iters=0)
    assert_array_equal(narrower.predict(obs)[0], sac.predict(obs)[0])
    with pytest.raises(UserError, match="tanh of a deterministic action"):
        learn("td3", init_path="sac")
    with pytest.raises(UserError, match="tanh of a Gaussian"):
        learn("sac", "Hopper-v2", init_path=EXPERT)
    with pytest.raises(UserError):
        run.get_learn_function("ppo2")(env=envs.make("toy_envs:Follow-v0"), init_path="sac", num_hidden=8)


def test_actions_that_a_learner_cannot_take_are_refused(refused):
    assert "needs Box actions" in refused("--alg=td3", "--env=CartPole-v1")
    assert "needs an off-policy generator" in refused("--alg=dac", "--env=Hopper-v2", "--generator=ppo2")
    assert "unknown part 'uo_0.2'" in refused("--alg=ddpg", "--env=Hopper-v2", "--noise_type=uo_0.2")
    env = toy_envs.Follow()
    env.action_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)
    with pytest.raises(UserError, match="finite ones"):
        learn("sac", env)


def test_action_noise_has_the_scale_of_the_bounds_and_a_process_restarts_with_its_episode(sac):
    actor, obs = sac.agent.actor(), np.zeros((2, 1))
    centre, ones = actor.act(obs), np.ones((2, 1))
    assert_allclose(WithActionNoise(actor, 0.1).act(obs, ones), centre + 0.2, atol=1e-6)
    assert_allclose(WithActionNoise(actor, 0.1).act(obs, 100 * ones), 2)

    policy = WithActionNoise(actor, 1.0, correlated=True)
    policy.act(obs, ones)
    policy.forget([True, False])
    assert_allclose(policy.act(obs, 0 * ones) - centre, [[0], [0.2 * (1 - 0.0015)]], atol=1e-6)
    assert parse_noise("normal_0.1, adaptive-param_0.3,ou_0.2") == {"adaptive-param": 0.3, "ou": 0.2}


def test_parameter_noise_lasts_for_an_episode_and_adapts_to_its_distance(sac):
    noise, actor = ParameterNoise(0.05, np.random.default_rng(0)), sac.agent.actor()
    obs = np.linspace(-1, 1, 9)[:, None]
    policy = noise.applied_to(actor)
    first = policy.act(obs)
    assert_array_equal(noise.applied_to(actor).act(obs), first)
    policy.forget([True])
    assert not np.allclose(policy.act(obs), first)
    noise.stddev = 0.3
    assert np.median([noise.adapt(actor, obs) for _ in range(800)][-300:]) == pytest.approx(0.05, rel=0.25)


def test_sqils_minibatches_are_half_the_experts_with_the_reward_1():
    episode = Trajectory(np.arange(5.0, 9)[:, None] / 10, np.full((3, 1), 1.5), terminal=True)
    model = learn("sqil", "toy_envs:Unpaid-v0", expert_trajs_path=[episode], gradient_steps=0)
    prepared = {name: it.reshape(5, 16) for name, it in model.prepare(model.draw(5)).items()}
    assert_array_equal(prepared["rewards"], np.tile([1] * 8 + [0] * 8, (5, 1)))
    assert_array_equal(prepared["acts"] == 1.5, prepared["rewards"])
    assert_allclose(prepared["next_obs"][:, :8], prepared["obs"][:, :8] + 0.1, atol=1e-6)
    assert_array_equal(prepared["discounts"][:, :8] == 0, prepared["next_obs"][:, :8] > 0.75)


class Cliff(gym.Env):
    """Observes the time. A positive action ends the episode."""

    observation_space = spaces.Box(0, 2, (1,), np.float32)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def seed(self, seed=None):
        pass

    def reset(self):
        self.steps = 0
        return np.zeros(1)

    def step(self, action):
        self.steps += 1
        return np.array([self.steps / 10]), 1.0, bool(action[0] > 0), {}


gym.envs.register("Cliff-v0", entry_point=Cliff, max_episode_steps=20)
JUMPS = [Trajectory(np.arange(5)[:, None] / 10, np.array([[-0.5], [-0.5], [-0.5], [0.5]]), terminal=True)]


def test_demonstrations_that_were_cut_at_one_length_draw_a_warning(monkeypatch):
    warnings = []
    monkeypatch.setattr(advice, "warn", warnings.append)

    def terminations(*lengths):
        episodes = [Trajectory(np.zeros((steps + 1, 1)), None) for steps in lengths]
        return count_terminations(SimpleNamespace(trajectories=episodes), time_limit=20)

    assert (terminations(20, 20), terminations(7, 7, 20), terminations(7, 9), warnings) == (0, 2, 2, [])
    assert terminations(7, 7) == 2
    assert "--max_episode_steps=7" in warnings[0]


@pytest.mark.slow
def test_dac_stores_the_absorbing_state_and_gives_it_one_reward_and_one_value():
    absorbing_state = dict(absorbing_steps=2, absorbing_flag=3)
    model = learn("dac", "Cliff-v0", expert_trajs_path=JUMPS, d_step=1, gradient_steps=1, **absorbing_state)
    generator = model.generator
    stored = generator.replay.take(np.arange(len(generator.replay)))
    absorbing, prepared = stored["absorbing"], generator.prepare(stored)
    assert absorbing.sum() == 2 * model.num_episodes == len(absorbing) - 40
    assert_array_equal(prepared["next_absorbing"], absorbing | (stored["acts"][:, 0] > 0))
    assert_allclose(prepared["discounts"], 0.99)
    assert np.ptp(prepared["rewards"][absorbing]) < 1e-6 < np.ptp(prepared["rewards"][~absorbing])
    flags = model.discriminator.inputs.encode(generator._as_pairs(stored))[:, -1]
    assert_array_equal(flags, 3 * absorbing)
    assert np.mean(model.expert.draw(10_000).episodes == off_policy.ABSORBING) == pytest.approx(2 / 6, abs=0.02)

    model.save_reward("reward")
    run_python("-c", "import baselines_imit; baselines_imit.load_reward('DiscrimNet', 'reward')")  # knows no DAC yet


@pytest.mark.slow
@pytest.mark.parametrize(("absorbing_states", "length"), [(True, 4), (False, 20)])
def test_dac_fails_like_an_expert_that_fails_where_a_survival_bonus_would_keep_it_alive(absorbing_states, length):
    save_demonstrations("demos", JUMPS)
    flags = "--alg=dac --env=Cliff-v0 --expert_trajs_path=demos --reward_form=positive --gamma=0.9 --num_eval=0"
    flags += " --num_timesteps=3000 --learning_starts=200 --num_hidden=32 --batch_size=64 --tau=0.05"
    model = run.main([*flags.split(), f"--absorbing_states={absorbing_states}"])
    assert rollout.evaluate(model.agent.actor(), envs.make("Cliff-v0"), 1).length_mean == length


@pytest.mark.slow
@pytest.mark.parametrize(("alg", "generator"), [("gail", "td3"), ("airl", "sac")])
def test_an_off_policy_generator_imitates_and_its_reward_trains_another_learner(alg, generator):
    rng, obs = np.random.default_rng(0), np.linspace(-1, 1, 21)[:, None]
    targets = rng.uniform(-1, 1, (50, 11, 1))
    save_demonstrations("demos", [Trajectory(it, it[:-1] + rng.normal(0, 0.1, (10, 1))) for it in targets])
    flags = "--env=toy_envs:FollowMisled-v0 --gamma=0.1 --num_eval=0 --learning_starts=500 --gradient_steps=25".split()
    imitating = [f"--alg={alg}", f"--generator={generator}", "--expert_trajs_path=demos", "--log_path=run"]
    imitating.append("--d_step=50")  # the preset's 10 make 80 in this run, which leave the reward's ridge half learned
    again = ["--alg=sac", "--reward_type=DiscrimNet", "--reward_path=run"]
    for more in ([*imitating, "--num_timesteps=2000"], [*again, "--num_timesteps=1000", "--gradient_steps=50"]):
        assert np.abs(run.main([*flags, *more]).predict(obs)[0] - obs).mean() < 0.25, more


@pytest.mark.slow
def test_airl_gets_sacs_density_of_the_steps_that_it_is_trained_on():
    episode = Trajectory(np.linspace(-1, 1, 11)[:, None], np.zeros((10, 1)))
    settings = dict(generator="sac", expert_trajs_path=[episode], gradient_steps=1, d_step=1)
    model = learn("airl", "toy_envs:Unpaid-v0", max_iters=2, **settings)
    adversary, latest = model.adversary, model.adversary.latest
    assert np.isin(adversary.draw_policy(200).obs, latest.obs).all()  # and not from the whole buffer

    edges, obs = np.linspace(-2, 2, 4001), np.full((4000, 1), 0.3)
    grid = latest.take(np.zeros(4000, int))._replace(obs=obs, acts=(edges[1:] + edges[:-1])[:, None] / 2)
    masses = np.exp(adversary.judged(grid).log_probs) / 1000
    explorer = model.generator.explorer()
    drawn = explorer.act(obs, explorer.draw_noise(np.random.default_rng(0), (4000,)))
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    assert masses[:2100].sum() == pytest.approx(np.mean(drawn < 0.1), abs=0.03)
    assert_allclose(adversary.reward(grid), model.discriminator.transferable_reward(grid, shaped=True))


@pytest.mark.slow
def test_compiled_steps_are_the_same_to_rounding_and_resume_exactly(monkeypatch):
    alg = "td3"  # whose runs of 5 steps start with and without a step of the actor
    settings = dict(max_iters=3, buffer_size=50, normalize_observations=True, train_freq=5, timesteps_per_batch=30)
    stepwise = learn(alg, "Pendulum-v0", **settings)
    monkeypatch.setattr(off_policy, "WORTH_COMPILING", 0)

    def save(names, _):
        if names["iters_so_far"] == 2:
            names["self"].save_state("state")

    compiled = learn(alg, "Pendulum-v0", callback=save, **settings)
    resumed = learn(alg, "Pendulum-v0", resume_from="state", **settings)
    assert (stepwise.gradient_steps.is_compiled, compiled.gradient_steps.is_compiled) == (False, True)
    assert_same_tree(resumed.state()["shared"], compiled.state()["shared"])
    for name, value in compiled.agent.variables.read().items():
        assert_allclose(stepwise.agent.variables.read()[name], value, rtol=1e-3, atol=1e-3, err_msg=name)


@pytest.mark.slow
def test_a_convolutional_policy_is_stored_as_bytes_and_reloads():
    small = {name: value for name, value in SMALL.items() if name != "num_hidden"}
    env = envs.make("toy_envs:Corner-v0")
    model = run.get_learn_function("sac")(env=env, network="cnn_small", max_iters=1, gradient_steps=2, **small)
    model.save("model")
    images = model.replay.columns["obs"][:40]
    assert images.dtype == np.uint8
    assert_array_equal(baselines_imit.load_policy("model").predict(images)[0], model.predict(images)[0])
