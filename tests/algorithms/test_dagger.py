import numpy as np
import pytest
import toy_envs

from baselines_imit import Trajectory, envs, registry, run
from baselines_imit.algorithms.dagger import DaggerSettings, Mixture
from baselines_imit.demos import save_demonstrations
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Policy

SPACES = toy_envs.Follow.observation_space, toy_envs.Follow.action_space


def dagger(**settings):
    env = envs.make("toy_envs:Follow-v0")
    return registry.get_learn_function("dagger")(env=env, seed=0, num_hidden=8, timesteps_per_batch=50, **settings)


def test_the_experts_share_falls_as_asked():
    assert [DaggerSettings().beta(i) for i in range(3)] == [1, 0, 0]
    assert [DaggerSettings(beta_rounds=4).beta(i) for i in (0, 1, 5)] == [1, 0.75, 0]
    assert [DaggerSettings(beta_decay=0.5).beta(i) for i in range(3)] == [1, 0.5, 0.25]


def test_a_mixture_labels_every_step_and_carries_the_experts_state():
    def counting(obs, state):
        state = np.ones((len(obs), 1)) if state is None else state + 1
        return state, state

    learner = Policy(*SPACES, [], lambda obs: -np.ones_like(obs), np.zeros(1))
    mixture = Mixture(learner, Policy(*SPACES, [], counting, np.zeros(1), recurrent=True), beta=0.3, samples=False)
    noise = mixture.draw_noise(np.random.default_rng(0), (3, 1000))
    actions = np.array([mixture.act(np.zeros((1000, 1)), row) for row in noise])
    assert [np.unique(it).tolist() for it in mixture.labels] == [[1], [2], [2]]  # the last is clipped
    assert np.mean(actions > 0) == pytest.approx(0.3, abs=0.03)


def test_the_data_is_the_demonstrations_and_then_every_round_with_the_experts_actions():
    save_demonstrations("demos", [Trajectory(np.full((8, 1), 0.5), np.full((7, 1), -0.5))])
    model = dagger(expert_policy=lambda obs: -obs, expert_trajs_path="demos", max_iters=2)
    assert len(model.data["obs"]) == 7 + 2 * 50
    np.testing.assert_allclose(model.data["acts"], -model.data["obs"], rtol=1e-6)


def test_an_expert_that_is_missing_or_does_not_fit_is_refused():
    with pytest.raises(UserError, match="No expert for toy_envs:Follow-v0 is shipped"):
        dagger()
    with pytest.raises(UserError, match="an action for each"):
        dagger(expert_policy=lambda obs: np.zeros(5), max_iters=1)


@pytest.mark.parametrize("action", [2, -1, 0.5])
def test_an_experts_action_outside_a_discrete_space_is_refused(action):
    env = envs.make("CartPole-v1")
    learner = Policy(env.observation_space, env.action_space, [], lambda obs: obs[:, :2])
    mixture = Mixture(learner, lambda obs: [action], beta=0, samples=False)
    with pytest.raises(UserError, match="not all in Discrete"):
        mixture.act(np.zeros((1, 4)), np.zeros((1, 3)))


def test_weight_decay_shrinks_only_the_layers_weights():
    def clone(decay):
        settings = dict(seed=0, num_hidden=8, num_expert_trajs=1, max_iters=1, bc_batch_size=1000, bc_lr=0.01)
        learn = registry.get_learn_function("bc")
        return learn(env=envs.make("Hopper-v2"), bc_weight_decay=decay, **settings).agent.variables.read()

    plain, decayed = clone(0), clone(10)  # one step
    for name in plain:
        factor = 0.9 if name.startswith("pi/") and name.endswith("/w") else 1
        np.testing.assert_allclose(decayed[name], factor * plain[name], rtol=1e-6, err_msg=name)


@pytest.mark.slow
def test_gaifo_sees_transitions_and_needs_no_actions():
    save_demonstrations("demos", [Trajectory(np.random.default_rng(0).normal(size=(30, 11)), None)])
    flags = "--alg=gaifo --env=Hopper-v2 --expert_trajs_path=demos --max_iters=1 --timesteps_per_batch=128 --num_eval=0"
    assert run.main(flags.split()).discriminator.inputs.size == 2 * 11
