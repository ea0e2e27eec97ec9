"""A rollout in one call gives what stepping gives, bit for bit."""

import dataclasses

import numpy as np
import pytest

from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.engine.collector import Collector
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.mujoco import batch_class
from baselines_imit.runtime.policy import Dense, Layer, Policy, Scaling

FORK = "baselines_imit.envs.variants:ForwardHalfCheetah"


def make(env_id, count, limit=13, **how):
    return make_vec_env(env_id, "mujoco", count, 0, env_kwargs={"max_episode_steps": limit}, force_dummy=True, **how)


def wild_policy(venv):
    """Its actions often leave their bounds."""
    rng, (inputs,), (outputs,) = np.random.default_rng(1), venv.observation_space.shape, venv.action_space.shape
    layer = Layer(rng.normal(0, 0.3, (inputs, outputs)).astype(np.float32), np.zeros(outputs, np.float32), "identity")
    scaling = Scaling(np.zeros(inputs), np.full(inputs, 2.0), 5.0)
    return Policy(venv.observation_space, venv.action_space, [scaling], Dense([layer]), np.zeros(outputs, np.float32))


def play(venv, steps=17, between=lambda venv: None, **how):
    """Several batches, some of them watched, and all that the monitors and the snapshot then hold."""
    collector, policy, batches = Collector(venv, steps, np.random.default_rng(2), **how), wild_policy(venv), []
    for number in range(6):
        batch = collector.collect(policy, deterministic=number == 1, on_step=(lambda *_: True) if number == 3 else None)
        for info in batch.last_infos:
            del info["episode"]["t"]
        batches.append({it.name: getattr(batch, it.name) for it in dataclasses.fields(batch)})
        between(venv)
    monitors = [(env.get_episode_rewards(), env.get_episode_lengths(), env.get_total_steps()) for env in venv.envs]
    states = [env.unwrapped.state_vector() for env in venv.envs]
    return batches, monitors, states


@pytest.mark.parametrize("env_id", ["Hopper-v2", "Walker2d-v2", "HalfCheetah-v2", FORK])
@pytest.mark.parametrize(("count", "clips"), [(1, True), (2, False), (5, True)])
def test_batches_and_monitors_equal_those_of_stepping(env_id, count, clips):
    plain = play(make(env_id, count, clip_actions=clips))
    assert any(batch["truncated"].any() for batch in plain[0]) or count < 5
    assert any(batch["terminated"].any() for batch in plain[0]) or count < 5 or "Cheetah" in env_id
    for threads in (1, 3, None):
        venv = make(env_id, count, clip_actions=clips, batched=True, threads=threads)
        venv.reset()
        assert venv.can_roll_out_whole() == (env_id != FORK)
        np.testing.assert_equal(play(make(env_id, count, clip_actions=clips, batched=True, threads=threads)), plain)


@pytest.mark.skipif(batch_class() is None, reason="needs mujoco.batch")
@pytest.mark.parametrize(
    ("env_id", "count", "clips"), [("Ant-v2", 3, True), ("Humanoid-v2", 2, False), ("Humanoid-v2", 3, True)]
)
def test_free_bodies_in_one_call(env_id, count, clips):
    def heavier(venv):
        venv.envs[1].unwrapped.model.body_mass[1] *= 1.1

    plain = play(make(env_id, count, 34, clip_actions=clips), between=heavier)
    venv = make(env_id, count, 34, clip_actions=clips, batched=True, threads=2)
    np.testing.assert_equal(play(venv, between=heavier), plain)
    assert venv.can_roll_out_whole()
    assert any(batch["terminated"].any() for batch in plain[0])


@pytest.mark.skipif(batch_class() is None, reason="needs mujoco.batch")
@pytest.mark.parametrize(("count", "clips", "threads"), [(5, True, 1), (2, False, 2)])
def test_reacher_in_one_call(count, clips, threads):
    venv = make("Reacher-v2", count, clip_actions=clips, batched=True, threads=threads)
    np.testing.assert_equal(play(venv), play(make("Reacher-v2", count, clip_actions=clips)))
    assert venv.can_roll_out_whole()


def test_contact_forces_need_ordinary_steps():
    venv = make_vec_env("Ant-v2", "mujoco", 3, 0, env_kwargs={"contact_forces": True}, force_dummy=True, batched=True)
    venv.reset()
    assert not venv.can_roll_out_whole()


@pytest.mark.parametrize(("steps", "limit"), [(1, 1), (4, 9), (9, 9), (30, 1000)])
def test_whole_episodes_run_on_to_an_end(steps, limit):
    plain, fast = (play(make("Hopper-v2", 1, limit, batched=it), steps, whole_episodes=True) for it in (False, True))
    np.testing.assert_equal(fast, plain)


def test_changes_to_one_simulator_between_rollouts_take_effect():
    def change(venv):
        venv.envs[1].unwrapped.model.opt.gravity[2] += 1.0
        venv.envs[2].unwrapped.data.qfrc_applied[0] = 20.0

    plain = play(make("HalfCheetah-v2", 4), between=change)
    np.testing.assert_equal(play(make("HalfCheetah-v2", 4, batched=True), between=change), plain)
    assert not np.array_equal(plain[2], play(make("HalfCheetah-v2", 4))[2])


def test_an_action_that_is_nan_never_reaches_the_simulator():
    venv = make("Hopper-v2", 4, batched=True)
    policy = wild_policy(venv)
    policy.network.layers[0].w[0, 0] = np.nan
    with pytest.raises(TrainingError, match="The policy gave an action that is NaN or infinite, at step 1"):
        Collector(venv, 5, np.random.default_rng(0)).collect(policy)
    assert [env.get_total_steps() for env in venv.envs] == [0] * 4
