"""on_ranks.py [CHECK ...]: checks that two or three ranks run together. A failure on any ends the job."""

import shutil
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from algorithms.learner_table import LEARNERS, TABLE
from numpy.testing import assert_allclose

from baselines_imit import PPO2, envs, logger, run
from baselines_imit.adversarial.expert_data import Pairs
from baselines_imit.callbacks import EvalCallback
from baselines_imit.commands.train import plan_from
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.engine import saving
from baselines_imit.runs import training_run
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError, UserError

world = mpi.world()
CHECKS = []  # those that run by default
PPO = "--alg=ppo2 --env=CartPole-v1 --nsteps=64 --nminibatches=1 --noptepochs=1 --num_hidden=4 --num_eval=0".split()


def check(function):
    CHECKS.append(function.__name__)
    return function


def learner(alg, env=None, **kwargs):
    env = env or VecNormalize(make_vec_env("Hopper-v2", "mujoco", 1, 0))
    return run.get_learn_function(alg)(env=env, timesteps_per_batch=100, num_hidden=8, **kwargs)


class Alone:
    """Makes this rank act as a single process."""

    def __enter__(self):
        self.size, world.size = world.size, 1

    def __exit__(self, *_):
        world.size = self.size


@check
def shares_of_a_batch_give_the_step_of_the_whole():
    rng = np.random.default_rng(0)
    obs, acts, advantages = rng.normal(size=(300, 11)), rng.normal(size=(300, 3)), rng.normal(size=300)
    mine = np.split(np.arange(300), world.size)[world.rank]
    mean_loss = dict(classifier_loss="mean", use_classifier_logsumexp=False, normalize_observations=True)

    def update(model, rows):
        model.agent.update_statistics(3 + obs[rows])
        model.generator.policy_step(obs[rows], acts[rows], advantages[rows], 0.01)
        model.generator.value_fit.fit([obs[rows], advantages[rows]], 3, 1000, 0.01, rng)
        sides = [Pairs(obs[rows] + shift, acts[rows], rows) for shift in (0, 1)]
        model.discriminator.update_statistics(*sides)
        for _ in range(3):
            model.discriminator.step(*sides, 0.01, None)
        return {
            **model.agent.variables.read(),
            **{f"d/{k}": v for k, v in model.discriminator.variables.read().items()},
        }

    shared, whole = (learner("bgail", envs.make("Hopper-v2"), seed=0, cg_damping=1, **mean_loss) for _ in range(2))
    ours = update(shared, mine)
    with Alone():
        expected = update(whole, np.arange(300))
    for name in expected:
        assert_allclose(ours[name], expected[name], atol=2e-4, err_msg=name)


@check
def weights_stay_identical_and_streams_differ(learners=("gail",)):
    """gail's whole episodes make batches of unequal size, and only rank 0 has episodes for SIL."""
    for alg in learners:
        unequal = dict(seed=None, whole_episodes=True, vf_batch_size=8) if alg == "gail" else dict(seed=0)
        env = make_vec_env(TABLE[alg].hopper, "mujoco", 1, 0, reward_scale=-1 if world.rank else 1)
        env = VecNormalize(env)
        env.reset()  # which leaves each rank with statistics of its own
        model = run.get_learn_function(alg)(env=env, num_hidden=8, max_iters=3, **{**LEARNERS[alg], **unequal})
        state = model.state()
        world.check_identical("weights", state["shared"])
        if alg in ("bc", "bco"):  # all ranks hold all their data
            continue
        if alg == "dagger":  # which draws nothing but its actions
            state["own"]["draws"] = state["own"]["collector"]["rng"]
        assert model.agent.normalizer.wrapper.ob_rms.count == pytest.approx(model.num_timesteps + 1, abs=0.01)
        own = state["own"]
        for stream in (own["collector"]["rng"], own.get("shuffles") or own["draws"], own["collector"]["obs"]):
            assert len(set(world.allgather(repr(stream)))) == world.size
        if alg == "copos":
            assert model.optimizers["sil"].t > 0


def the_other_learners_stay_identical_too():
    weights_stay_identical_and_streams_differ([alg for alg in LEARNERS if alg != "gail"])


def shares_of_a_batch_give_the_baseline_of_the_whole():
    inputs, times = np.random.default_rng(0).normal(size=(300, 11)), np.linspace(0, 1, 300)
    returns, mine = 10 * times + inputs[:, 0], np.split(np.arange(300), world.size)[world.rank]
    shared, whole = (learner("trpo_gae", seed=0, cg_damping=1).baseline for _ in range(2))
    for _ in range(2):
        shared.fit(inputs[mine], times[mine], returns[mine])
        with Alone():
            whole.fit(inputs, times, returns)
    assert_allclose(shared(inputs, times), whole(inputs, times), atol=1e-3)


def ranks_clone_as_one_process_does():
    for epoch_length in (None, 3):
        clone_on_all_ranks_and_alone(bc_epoch_length=epoch_length)


def clone_on_all_ranks_and_alone(**settings):
    settings.update(seed=0, num_hidden=8, max_iters=2, num_expert_trajs=1, bc_batch_size=300, rescale_actions=False)
    shared = run.get_learn_function("bc")(env=envs.make("Hopper-v2"), **settings).agent.variables.read()
    with Alone():
        world.rank, rank = 0, world.rank
        alone = run.get_learn_function("bc")(env=envs.make("Hopper-v2"), **settings).agent.variables.read()
        world.rank = rank
    for name in alone:
        assert_allclose(shared[name], alone[name], atol=2e-4, err_msg=name)


@check
def an_evaluation_is_pooled_and_one_rank_stops_all():
    scores = EvalCallback(
        make_vec_env(toy_envs.Counter, env_kwargs={"ends_at": world.rank + 1}),
        n_eval_episodes=4,
        eval_freq=8,
        log_path=f"rank{world.rank}",
        best_model_save_path=f"rank{world.rank}",
        verbose=0,
    )
    model = PPO2("MlpPolicy", toy_envs.Counter(5), n_steps=16)
    model.learn(1000, [scores, lambda names, _: world.rank != 1 or names["self"].num_timesteps < 20 * world.size])
    assert (model.iteration, model.num_timesteps) == (1, 32 * world.size)
    assert scores.evaluations["results"][0] == {2: (1, 1, 3, 3), 3: (1, 1, 3, 6)}[world.size]
    assert [path.name for path in Path().glob("rank*")] == ["rank0"]


@check
def a_saved_state_goes_on_exactly():
    def save(names, _):
        if names["iters_so_far"] == 1:
            names["self"].save_state("state")

    unbroken, resumed = learner("gail", seed=0, max_iters=3, callback=save), learner("gail", seed=1)
    resumed.load_state("state")
    resumed.settings.max_iters = 3
    resumed.run()
    np.testing.assert_equal(resumed.state()["shared"], unbroken.state()["shared"])


@check
def a_sum_is_that_of_mpi():
    values = np.random.default_rng(world.rank).normal(size=(2, 3000)).astype(np.float32)
    assert_allclose(world.sum(values), sum(world.comm.allgather(values)), atol=1e-6)
    assert world.allgather(world.rank) == list(range(world.size))


@check
def drift_is_noticed():
    def nudge(names, _):
        if world.rank == 1:
            step = names["self"].policy_step
            step.set_weights(step.get_weights() + 1e-6)

    with pytest.raises(TrainingError, match="on rank 1 differ"):
        learner("trpo_mpi", seed=0, max_iters=1, callback=nudge)


@check
def the_logger_averages_over_ranks():
    with logger.scoped_configure("averaged", [], comm=world.comm):
        for _ in range(world.rank + 1):
            logger.logkv_mean("x", world.rank)
        assert logger.dumpkvs() == {"x": pytest.approx({2: (0 + 2 * 1) / 3, 3: (0 + 2 * 1 + 3 * 2) / 6}[world.size])}


@check
def a_replay_buffer_goes_between_its_rank_and_the_disk_alone():
    buffer = np.arange(2**23, dtype=np.float64).reshape(-1, 8) + world.rank  # 64 MiB
    own = {"filled": buffer[: -1 - world.rank], "column": buffer[:1000, 0]}
    tracemalloc.start()
    saving.write_state("large", {"shared": {"weights": np.ones(3)}, "own": own})
    while_writing = tracemalloc.get_traced_memory()[1]
    saved = saving.read_state("large")
    while_reading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert while_writing < 32 * 2**20
    assert while_reading < (64 + 32) * 2**20
    assert [it is not None for it in saved["ranks"]] == [rank == world.rank for rank in range(world.size)]
    assert all(np.array_equal(saved["ranks"][world.rank][name], own[name]) for name in own)
    assert saved["shared"]["weights"].tolist() == [1, 1, 1]

    def damage_the_last_ranks_part():
        with open("large", "r+b") as file:
            file.seek(-(2**20), 2)
            file.write(b"damage")

    world.from_root(damage_the_last_ranks_part)
    with pytest.raises(UserError, match="damaged"):
        saving.read_state("large")


def a_run_is_extended_on_more_ranks_and_rescued_when_its_folder_is_deleted():
    def train(*flags, callback=None):
        plan = plan_from(flags)
        plan.settings.callback = callback
        return training_run.run(plan, flags)

    def train_alone():
        with Alone():
            train(*PPO, "--num_timesteps=64", "--log_path=run")

    def delete_the_folder(names, _):
        if world.rank == 0 and names["iters_so_far"] == 2:
            shutil.rmtree("run")

    world.from_root(train_alone)
    with pytest.raises(TrainingError, match="run was deleted"):
        train("--resume", "--log_path=run", "--num_timesteps=320", callback=delete_the_folder)
    assert f"had 1 rank(s) and now has {world.size}" in Path("run-rescued/log.txt").read_text()
    # ppo2 counts each rank's steps, of which there have been 192.
    with pytest.raises(UserError, match="total_timesteps=192"):
        train("--resume", "--log_path=run-rescued", "--num_timesteps=191")
    assert train("--resume", "--log_path=run-rescued", "--num_timesteps=256").iteration == 4


if __name__ == "__main__":
    logger.configure("logs", [])
    for name in sys.argv[1:] or CHECKS:
        started = time.process_time()
        globals()[name]()
        if world.rank == 0:
            print(f"{name} took {time.process_time() - started:.1f} s of CPU", flush=True)
    world.sum(0)  # waits for all ranks
    if world.rank == 0:
        print("passed")
