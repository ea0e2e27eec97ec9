"""baselines' own loop for her, on the parts that scripts replace: its `DDPG` and two `RolloutWorker`s."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from baselines_imit import logger
from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.common.mpi_moments import mpi_mean
from baselines_imit.engine.budgets import check_one_batch_fits
from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env

from .ddpg import DDPG
from .experiment import config
from .rollout import RolloutWorker

__all__ = ["learn", "mpi_average", "set_up", "train"]


def mpi_average(value: Any) -> float:
    """The mean of the numbers of all ranks. An empty list counts as one 0."""
    return float(mpi_mean(np.ravel(value) if np.size(value) else [0.0])[0])


def train(
    *,
    policy: Any,
    rollout_worker: Any,
    evaluator: Any,
    n_epochs: int,
    n_test_rollouts: int,
    n_cycles: int,
    n_batches: int,
    policy_save_interval: int,
    save_path: str | None,
    demo_file: str | None,
    **kwargs: Any,
) -> Any:
    """Returns the policy. The folder `save_path` gets policy_best.pkl, policy_latest.pkl and policy_<epoch>.pkl."""
    if policy.bc_loss:
        if demo_file is None:
            raise UserError("bc_loss needs demonstrations. Give demo_file.")
        policy.init_demo_buffer(demo_file)
    best_rate = -1.0
    for epoch in range(n_epochs):
        rollout_worker.clear_history()
        for _ in range(n_cycles):
            policy.store_episode(rollout_worker.generate_rollouts())
            for _ in range(n_batches):
                policy.train()
            policy.update_target_net()

        evaluator.clear_history()
        for _ in range(n_test_rollouts):
            evaluator.generate_rollouts()

        logger.logkv("epoch", epoch)
        for name, value in [*evaluator.logs("test"), *rollout_worker.logs("train"), *policy.logs()]:
            logger.logkv(name, mpi_average(value))
        rate = mpi_average(evaluator.current_success_rate())
        names = ["best", "latest"] if rate >= best_rate else []
        if policy_save_interval > 0 and epoch % policy_save_interval == 0:
            names.append(str(epoch))
        best_rate = max(best_rate, rate)
        logger.dumpkvs()
        for name in names if save_path and mpi.world().rank == 0 else ():
            evaluator.save_policy(os.path.join(str(save_path), f"policy_{name}.pkl"))
    return policy


def set_up(env_id: str, given: Mapping[str, Any], clip_return: bool, env: Env = None, eval_env: Env = None) -> Any:
    """The parameters, with `policy`, `rollout_worker` and `evaluator`. Without an `env`, the workers make their own."""
    for name in set(given) - {*config.DEFAULT_PARAMS, "lr"}:
        raise UserError(f"Unknown setting '{name}' for her.{did_you_mean(name, config.DEFAULT_PARAMS)}")
    params = {**config.DEFAULT_PARAMS, **config.DEFAULT_ENV_PARAMS.get(env_id, {}), **given, "env_name": env_id}
    folder = logger.get_dir()
    if folder and mpi.world().rank == 0:
        Path(folder, "params.json").write_text(json.dumps(params, default=str))
    params = config.prepare_params(params)
    config.log_params(params)
    dims = config.configure_dims(params)
    policy = config.configure_ddpg(dims, params, clip_return=clip_return)

    source = params["make_env"] if env is None else env
    shared = {name: params[name] for name in ("T", "rollout_batch_size", "noise_eps", "random_eps")}
    testing = {"exploit": True, "compute_Q": True, "use_target_net": params["test_with_polyak"]}
    rollout_worker = RolloutWorker(source, policy, dims, logger, **shared)
    evaluator = RolloutWorker(eval_env or source, policy, dims, logger, **shared, **testing)
    return {**params, "policy": policy, "rollout_worker": rollout_worker, "evaluator": evaluator}


def learn(
    *,
    env: Env,
    total_timesteps: int,
    seed: int | None = None,
    eval_env: Env = None,
    policy_save_interval: int = 5,
    clip_return: bool = True,
    demo_file: str | None = None,
    load_path: str | None = None,
    save_path: str | None = None,
    **given: Any,
) -> DDPG:
    """`env` is a VecEnv of a registered task. The other keywords are those of `config.DEFAULT_PARAMS`."""
    env_id = env_id_of(env)
    if env_id is None or not hasattr(env, "num_envs"):
        raise UserError("This form of her makes its env again. Give a VecEnv of an env that has a registered id.")
    set_global_seeds(None if seed is None else seed + 1_000_000 * mpi.world().rank)
    given = {"bc_loss": int(demo_file is not None), **given, "rollout_batch_size": env.num_envs}
    parts = set_up(env_id, given, clip_return, env, eval_env)
    if load_path is not None:
        tf_util.load_variables(load_path)
    epoch_steps = parts["n_cycles"] * parts["T"] * env.num_envs
    check_one_batch_fits(total_timesteps, epoch_steps, "n_cycles x the time limit x num_env", "n_cycles")
    saving: dict[str, Any] = {"policy_save_interval": policy_save_interval, "save_path": save_path}
    return train(n_epochs=int(total_timesteps) // epoch_steps, demo_file=demo_file, **saving, **parts)
