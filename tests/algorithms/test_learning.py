"""Every learner learns. An imitator trains where the env's reward misleads and all episodes are equally long."""

import numpy as np
import pytest
from algorithms.learner_table import TABLE, batch_flags, every_learner, settings_of, takes_discrete_actions
from helpers import CARTPOLE_DEMONSTRATIONS

from baselines_imit import Trajectory, envs, run
from baselines_imit.demos import rollout, save_demonstrations


def train(alg, flags, batch):
    return run.main([f"--alg={alg}", *flags.split(), *batch_flags(alg, batch), "--num_eval=0", "--save_interval=0"])


def error_on_follow(alg, more=""):
    """Of the action from the observation that it should follow: 0.52 before training."""
    rng = np.random.default_rng(0)
    targets, actions = rng.uniform(-1, 1, (50, 11, 1)), rng.normal(0, 0.1, (50, 10, 1))
    actions += targets[:, :-1]
    with_last_action = np.concatenate([targets, np.concatenate([0 * actions[:, :1], actions], 1)], 2)
    sees_only_states = settings_of(alg).imitates and not settings_of(alg)().needs_actions
    save_demonstrations(
        "demos", [Trajectory(*it) for it in zip(with_last_action if sees_only_states else targets, actions)]
    )

    task = "--env=toy_envs:Follow-v0"
    if settings_of(alg).imitates:
        task = f"--env=toy_envs:FollowMisled{'Echo' if sees_only_states else ''}-v0 --expert_trajs_path=demos"
    if settings_of(alg).has_setting("expert_policy"):
        train("bc", f"{task} {TABLE['bc'].learning} --save_path=expert", 0)
    model = train(alg, f"{task} {TABLE[alg].learning} {more}", 256)
    obs = np.linspace(-1, 1, 21)[:, None]
    return np.abs(model.predict(np.hstack([obs, 0 * obs]) if sees_only_states else obs)[0] - obs).mean()


def agreement_on_match(alg, more=""):
    """The fraction of sampled actions that are the expert's, which are those that the env does not reward."""
    rng = np.random.default_rng(0)
    obs = rng.uniform(-1, 1, (50, 11, 2))
    save_demonstrations("demos", [Trajectory(it, (it[:-1, 0] <= 0).astype(int)) for it in obs])
    model = train(alg, f"--env=toy_envs:Match-v0 --expert_trajs_path=demos {TABLE[alg].discrete} {more}", 512)
    obs = rng.uniform(-1, 1, (1000, 2))
    return np.mean(model.predict(obs, deterministic=False)[0] == (obs[:, 0] <= 0))


@pytest.mark.parametrize("alg", every_learner())
def test_learns_continuous_actions(alg):
    if not TABLE[alg].learning:
        pytest.skip("it cannot take Follow; its own tests have its learning")
    assert error_on_follow(alg) < 0.2


@pytest.mark.parametrize("alg", every_learner(all_slow=True))
def test_learns_discrete_actions(alg):
    takes_discrete_actions(alg)
    if not settings_of(alg).imitates:
        model = train(alg, f"--env=CartPole-v0 {TABLE[alg].discrete}", 512)
        assert model.history[0][1] < 30
        assert model.history[-1][1] > 60
    elif getattr(settings_of(alg)(), "clones", False):  # no reward, so no bonus for surviving
        model = train(
            alg, f"--env=CartPole-v0 --expert_trajs_path={CARTPOLE_DEMONSTRATIONS} {TABLE[alg].discrete}", 512
        )
        assert rollout.evaluate(model.agent.actor(), envs.make("CartPole-v0"), 10).return_mean > 60
    else:
        assert agreement_on_match(alg) > 0.8


@pytest.mark.slow
def test_with_a_constant_reward_gail_learns_neither_task():
    assert error_on_follow("gail", "--reward_form=constant") > 0.3
    assert agreement_on_match("gail", "--reward_form=constant") < 0.7
