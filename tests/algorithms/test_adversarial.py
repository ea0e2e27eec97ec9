"""The discriminator, SVGD and the expert's data, against numbers from wsjeon/BGAIL and baselines/gail."""

import numpy as np
import pytest
from helpers import golden
from numpy.testing import assert_allclose

from baselines_imit import Trajectory, envs, run
from baselines_imit.adversarial import rewards
from baselines_imit.adversarial.discriminator import COLUMNS, Discriminator
from baselines_imit.adversarial.expert_data import ExpertSampler, Pairs, thin
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.adversarial.svgd import svgd_direction
from baselines_imit.commands.train import plan_from
from baselines_imit.common import tf_util
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf


def make_discriminator(env_id, settings):
    env = envs.make(env_id)
    with tf.variable_scope("discriminator"):
        return Discriminator(env.observation_space, env.action_space, settings)


@pytest.mark.parametrize("n", [1, 2, 4, 5])
def test_svgd(session, n):
    data = golden("svgd")
    theta, gradients = data[f"n{n}_theta"], data[f"n{n}_grads"]
    assert_allclose(svgd_direction(theta, gradients[0]), data[f"n{n}_phi"], atol=1e-6)

    adam = MpiAdam([tf.get_variable("theta", initializer=theta)])
    tf_util.initialize()
    for gradient, expected in zip(gradients, data[f"n{n}_theta_after_adam"]):
        adam.update(-svgd_direction(adam.getflat().reshape(n, -1), gradient).ravel(), 0.01)
        assert_allclose(adam.getflat(), expected.ravel(), atol=1e-6)


@pytest.mark.parametrize("recording", ["Hopper-v2", "Hopper-v2_logsumexp", "CartPole-v1", "MountainCar-v0"])
@pytest.mark.slow
def test_the_classifier_of_bgail(session, recording):
    data, (env_id, _, logsumexp) = golden(f"bgail_classifier_{recording}"), recording.partition("_")
    settings = AdversarialSettings(
        num_particles=3,
        classifier_network="mlp(num_hidden=16)",
        use_classifier_logsumexp=bool(logsumexp),
        use_reward_logsumexp=bool(logsumexp),
        reward_form=rewards.default_form(env_id),
    )
    discriminator = make_discriminator(env_id, settings)
    policy, expert = (
        Pairs(data[f"{side}_obs"], data[f"{side}_acs"], np.repeat(np.arange(len(lengths)), lengths))
        for side, lengths in (("agent", data["agent_lens"]), ("expert", data["expert_lens"]))
    )
    discriminator.update_statistics(policy, expert)
    assert_allclose(discriminator.variables.read()["runningsumsq"], data["w:runningsumsq"], rtol=1e-6)
    discriminator.variables.write({key[2:]: value for key, value in data.items() if key.startswith("w:")})

    gradients, _ = discriminator.gradients(policy, expert, None)
    assert_allclose(gradients, data["grads"], rtol=1e-4, atol=1e-4)
    assert_allclose(discriminator.reward(policy), data["reward"], rtol=1e-5, atol=1e-5)

    before = discriminator.adam.getflat()
    assert_allclose(svgd_direction(before.reshape(3, -1), gradients), data["phi"], rtol=1e-4, atol=1e-4)
    discriminator.step(policy, expert, 0.01, None)
    clear = np.abs(data["phi"].ravel()) > 1e-3  # Adam's first step is the step size times the direction's sign
    assert_allclose((discriminator.adam.getflat() - before)[clear], 0.01 * np.sign(data["phi"].ravel())[clear], 1e-2)


def test_the_preset_gives_the_discriminator_of_baselines_gail(session):
    data = golden("gail_discriminator")
    plan = plan_from(["--alg=gail", "--preset=baselines-gail", "--classifier_network=mlp(num_hidden=32)"])
    discriminator = make_discriminator("Hopper-v2", plan.settings)
    policy, expert = (Pairs(data[f"{side}_obs"], data[f"{side}_acs"], np.zeros(48)) for side in ("gen", "expert"))
    discriminator.update_statistics(policy, expert)
    discriminator.adam.setfromflat(np.concatenate([data[f"w:{name}"].ravel() for name in data["var_order"]]))

    gradients, columns = discriminator.gradients(policy, expert, None)
    recorded = dict(zip(data["loss_names"], data["losses"]))
    assert_allclose(columns, [recorded[name.replace("disc_", "")] for name in COLUMNS], atol=1e-5)
    assert_allclose(-gradients[0], data["grad"], atol=1e-5)
    assert_allclose(discriminator.reward(policy), data["reward"][:, 0], atol=1e-5)


@pytest.mark.parametrize(("loss", "pairs"), [("mean", 1), ("sum", 8)])
def test_the_gradient_penalty_of_a_linear_logit_is_its_squared_weights(session, loss, pairs):
    linear = dict(classifier_network="mlp(num_layers=0)", num_particles=2, use_classifier_logsumexp=False)
    rng = np.random.default_rng(0)
    sides = [Pairs(rng.normal(size=(8, 11)), rng.normal(size=(8, 3)), np.zeros(8)) for _ in range(2)]
    weights, gradients = rng.normal(size=(2, 15)), []
    for penalty in (0, 0.25):
        with tf.variable_scope(f"penalty_{penalty}"):
            settings = AdversarialSettings(gradient_penalty=penalty, classifier_loss=loss, **linear)
            discriminator = make_discriminator("Hopper-v2", settings)
        discriminator.adam.setfromflat(weights.ravel())
        gradients.append(discriminator.gradients(*sides, rng)[0])
    weights[:, -1] = 0  # the bias
    assert_allclose(gradients[1] - gradients[0], -0.25 * 2 * pairs * weights, atol=1e-4)


def test_reward_forms():
    logits = np.array([-100, np.log(3), 100])  # D = 0, 3/4, 1
    assert_allclose(rewards.positive(logits), [0, np.log(4), 18.420681], atol=1e-6)
    assert_allclose(rewards.negative(logits), [-18.420681, np.log(0.75), 0], atol=1e-6)
    assert_allclose(rewards.logit(logits), [-18.420681, np.log(3), 18.420681], atol=1e-6)
    assert_allclose(rewards.constant(logits), np.log(2))


def numbered_pairs(lengths, every=1):
    """Step t of episode e has the observation 100 e + t."""
    trajectories = [Trajectory(100 * e + np.arange(n + 1)[:, None], np.zeros(n)) for e, n in enumerate(lengths)]
    return thin(trajectories, spaces.Discrete(2), every)


def test_thinning_keeps_every_kth_step_and_something_of_each_episode():
    pairs = numbered_pairs([60, 60, 3], every=20)
    assert pairs.obs[:, 0].tolist() == [12, 32, 52, 115, 135, 155, 200]
    assert pairs.episodes.tolist() == [0, 0, 0, 1, 1, 1, 2]


def test_whole_trajectories_are_drawn_until_there_are_enough_and_each_once_a_pass():
    sampler = ExpertSampler(numbered_pairs([5, 5, 5, 5]), "trajectories", np.random.default_rng(0))
    draws = [sampler.draw(6) for _ in range(2)]
    assert sorted(np.concatenate([draw.obs[:, 0] for draw in draws])) == sampler.pairs.obs[:, 0].tolist()
    assert len(set(sampler.draw(40).episodes)) == 8


def test_pairs_are_drawn_once_a_pass_and_a_small_pool_whole():
    sampler = ExpertSampler(numbered_pairs([6, 6]), "pairs", np.random.default_rng(0))
    assert len({it for _ in range(3) for it in sampler.draw(4).obs[:, 0]}) == 12
    assert len(sampler.draw(100).obs) == 12


def test_the_discriminator_sees_clipped_actions_only_if_the_experts_are():
    env = envs.make("Hopper-v2")
    settings = AdversarialSettings().with_inputs(env)
    assert settings.classifier_clip_actions is True
    wild = [Trajectory(it.obs, 2 * it.acts) for it in settings.demonstrations.trajectories]
    assert AdversarialSettings(expert_trajs_path=wild).with_inputs(env).classifier_clip_actions is False


@pytest.mark.slow
def test_g_step_multiplies_the_steps_and_updates_of_an_iteration():
    model = run.main("--alg=gail --max_iters=2 --timesteps_per_batch=64 --g_step=3 --d_step=2 --num_eval=0".split())
    assert model.num_timesteps == 2 * 3 * 64
    assert model.generator.value_fit.adam.t == 2 * 3 * model.settings.vf_iters
    assert model.discriminator.adam.t == 2 * 2
