"""Training in stages, with settings changed and the env used in between or from a callback."""

import numpy as np
import pytest
import toy_envs
from helpers import assert_same_tree

from baselines_imit import PPO2, TRPO, callbacks, run
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import generate_trajectories, min_episodes
from baselines_imit.runtime.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore:No episode ended")


class Steps(callbacks.BaseCallback):
    """Keeps the first env's (observation, next observation)."""

    def _on_training_start(self):
        self.seen = []

    def _on_step(self):
        self.seen.append((self.locals["obs"][0, 0], self.locals["new_obs"][0, 0]))


def weights(model):
    return model.agent.variables.read()


@pytest.fixture(scope="module")
def counter():
    """A model and its env, which counts to 20."""
    env = toy_envs.Counter(20)
    return PPO2("MlpPolicy", env, n_steps=8), env


def test_changing_settings_between_stages_neither_cuts_nor_replays_episodes():
    def stages(model, **changes):
        model.learn(16)
        for name, value in changes.items():
            setattr(model, name, value)
        return weights(model.learn(32, reset_num_timesteps=False))

    plain, changed = (PPO2("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1")), n_steps=16, seed=0) for _ in "ab")
    assert_same_tree(stages(changed, keep_last=3, learning_rate=2.5e-4), stages(plain))  # the first builds it again


@pytest.mark.slow
def test_another_batch_size_goes_on_with_the_episode():
    model, steps = PPO2("MlpPolicy", toy_envs.Counter(20), n_steps=8).learn(8), Steps()
    model.n_steps = 4
    assert model.learn(4, steps, reset_num_timesteps=False).n_batch == 4
    assert steps.seen == [(8, 9), (9, 10), (10, 11), (11, 12)]


@pytest.mark.slow
def test_a_new_env_gets_other_episodes_than_the_last():
    model, first, second = PPO2("MlpPolicy", "CartPole-v1", n_steps=8, seed=0), Steps(), Steps()
    model.learn(8, first).set_env(make_vec_env("CartPole-v1"))
    model.learn(8, second)
    assert first.seen[0][0] != second.seen[0][0]


@pytest.mark.parametrize(
    ("cls", "batch", "wanted"),
    [
        (PPO2, {"n_steps": 16}, {"ent_coef": 5.0, "vf_coef": 2.0, "max_grad_norm": 0.01, "noptepochs": 1}),
        pytest.param(
            TRPO, {"timesteps_per_batch": 16}, {"ent_coef": 5.0, "cg_iters": 2, "max_kl": 0.1}, marks=pytest.mark.slow
        ),
    ],
)
@pytest.mark.slow
def test_a_setting_from_a_callback_acts_as_one_from_the_constructor(cls, batch, wanted):
    def change(names, _):
        model = names["self"]
        if model.num_timesteps == 1:
            model.ent_coef = 1.0  # on its way, as a schedule would set it
        else:
            for name, value in wanted.items():
                setattr(model, name, value)

    late = weights(cls("MlpPolicy", "Pendulum-v0", seed=0, **batch).learn(32, change))
    early = weights(cls("MlpPolicy", "Pendulum-v0", seed=0, **batch, **wanted).learn(32))
    for name in early:
        np.testing.assert_allclose(late[name], early[name], atol=1e-5)


def test_what_cannot_change_is_told(counter):
    model, env = counter
    for name, value in (("n_steps", 16), ("nminibatches", 3), ("env", env)):
        with pytest.raises(UserError, match="during learn"):
            model.learn(8, lambda *_, name=name, value=value: setattr(model, name, value))
    assert (model.n_steps, model.nminibatches, model.learn(8).num_timesteps) == (8, 4, 8)
    with pytest.warns(RuntimeWarning, match="Did you mean 'learning_rate'"):
        model.learing_rate = 0.1
    with pytest.warns(RuntimeWarning, match="init_std has no effect"):
        model.init_std = 0.1


def test_each_call_runs_its_schedules_from_the_start():
    seen = []
    model = PPO2("MlpPolicy", "CartPole-v1", n_steps=8, learning_rate=lambda f: seen.append(f) or 1e-4).learn(16)
    model.learn(32, reset_num_timesteps=False)
    assert (seen[-4:], model.num_timesteps) == ([1, 0.75, 0.5, 0.25], 48)


def test_calls_that_do_nothing_are_told(counter):
    model, _ = counter
    with pytest.warns(RuntimeWarning, match="trains nothing"):
        assert model.learn(7).num_timesteps == 0
    with pytest.warns(RuntimeWarning, match="evaluated nothing"):
        model.learn(8, callbacks.EvalCallback(toy_envs.Counter(3)))
    with pytest.warns(RuntimeWarning, match="reset_num_timesteps=False"):
        model.learn(8)


@pytest.mark.parametrize(
    ("use", "start"),
    [
        (lambda model, env: callbacks.evaluate_policy(model, model.get_env(), 1), 0),
        (lambda model, env: callbacks.evaluate_policy(model, env, 1), 0),
        (lambda model, env: generate_trajectories(model, model.get_env(), min_episodes(1)), 0),
        (lambda model, env: model.get_env().reset(), 0),
        (lambda model, env: env.step(0), 0),
        (lambda model, env: callbacks.evaluate_policy(model, toy_envs.Counter(3), 1), 8),
        (lambda model, env: setattr(env, "ends_at", env.ends_at + 1), 8),
    ],
)
def test_training_starts_new_episodes_only_if_its_env_was_used(counter, use, start):
    (model, env), steps = counter, Steps()
    use(model.learn(24).learn(8), env)
    model.learn(8, steps, reset_num_timesteps=False)
    assert steps.seen[0] == (start, start + 1)


def test_a_callback_that_evaluates_on_the_training_env_truncates_the_episode():
    model, batches = PPO2("MlpPolicy", toy_envs.Counter(20), n_steps=8), []
    model.learner.update = lambda batch, *_: batches.append(batch) or {}
    with pytest.warns(RuntimeWarning, match="second env"):
        model.learn(8, callbacks.EveryNTimesteps(5, lambda *_: callbacks.evaluate_policy(model, model.env, 1)))
    (batch,) = batches
    assert batch.obs.ravel().tolist() == [0, 1, 2, 3, 4, 0, 1, 2]
    assert (batch.next_obs - batch.obs == 1).all()
    assert (np.flatnonzero(batch.truncated).tolist(), batch.episodes) == ([4], [])


@pytest.mark.slow
def test_the_training_env_as_eval_env():
    learn, env = run.get_learn_function("ppo2"), VecNormalize(make_vec_env("CartPole-v1"))
    with pytest.raises(UserError, match="second env"):
        learn(env=env, eval_env=env)
    learn(env=env, eval_env=env, eval_interval=1, num_eval=1, nsteps=8, max_iters=2)
    assert env.ob_rms.count == pytest.approx(16, abs=0.01)
