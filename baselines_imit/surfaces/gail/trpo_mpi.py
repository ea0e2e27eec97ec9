"""baselines' GAIL loop, for a script that builds the policy and the discriminator. `--alg=gail` is much faster."""

from __future__ import annotations

import os
from typing import Any, Callable, Iterator

import numpy as np

from baselines_imit import logger
from baselines_imit.common import fmt_row, tf_util
from baselines_imit.common.dataset import iterbatches
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.runtime.gym import Env

from ..trpo_mpi import segments
from ..trpo_mpi.own_policy import Progress, Update
from ..trpo_mpi.segments import add_vtarg_and_adv, flatten_lists

__all__ = ["add_vtarg_and_adv", "flatten_lists", "learn", "traj_segment_generator"]


def traj_segment_generator(pi: Any, env: Env, reward_giver: Any, horizon: int, stochastic: bool) -> Iterator[Any]:
    return segments.traj_segment_generator(pi, env, horizon, stochastic, reward_giver)


def learn(
    env: Env,
    policy_func: Callable[..., Any],
    reward_giver: Any,
    expert_dataset: Any,
    rank: int,
    pretrained: bool,
    pretrained_weight: str | None,
    *,
    g_step: int,
    d_step: int,
    entcoeff: float,
    save_per_iter: int,
    ckpt_dir: str | None,
    log_dir: str | None,
    timesteps_per_batch: int,
    task_name: str,
    gamma: float,
    lam: float,
    max_kl: float,
    cg_iters: int,
    cg_damping: float = 1e-2,
    vf_stepsize: float = 3e-4,
    d_stepsize: float = 3e-4,
    vf_iters: int = 3,
    max_timesteps: float = 0,
    max_episodes: int = 0,
    max_iters: int = 0,
    callback: Callable[..., Any] | None = None,
) -> None:
    """As in baselines, only the last of an iteration's `g_step` batches is counted and trains the discriminator.

    `EpRewMean` is the discriminator's return, and `EpTrueRewMean` the environment's. `log_dir` is not used.
    """
    progress = Progress(max_timesteps, max_episodes, max_iters)
    pi = policy_func("pi", env.observation_space, env.action_space, reuse=pretrained_weight is not None)
    adam = MpiAdam(reward_giver.get_trainable_variables())
    update = Update(pi, entcoeff, cg_iters, cg_damping, vf_batch_size=128)
    if pretrained_weight is not None:
        tf_util.load_variables(pretrained_weight, pi.get_variables())
    batches = traj_segment_generator(pi, env, reward_giver, timesteps_per_batch, stochastic=True)
    checkpoint = os.path.join(ckpt_dir, task_name) if rank == 0 and ckpt_dir is not None else None
    for iteration in progress:
        if callback is not None:
            callback({**locals(), **progress.counts()}, globals())
        if checkpoint is not None and iteration % save_per_iter == 0:
            tf_util.save_state(checkpoint)
        for _ in range(g_step):
            seg = next(batches)
            add_vtarg_and_adv(seg, gamma, lam)
            update(seg, max_kl, vf_iters, vf_stepsize)
        losses, size = [], timesteps_per_batch // d_step
        for obs, actions in iterbatches((seg["ob"], seg["ac"]), batch_size=size, include_final_partial_batch=False):
            expert_obs, expert_actions = expert_dataset.get_next_batch(size)
            if hasattr(reward_giver, "obs_rms"):
                reward_giver.obs_rms.update(np.concatenate([obs, expert_obs]))
            *values, gradient = reward_giver.lossandgrad(obs, actions, expert_obs, expert_actions)
            adam.update(gradient, d_stepsize)
            losses.append(values)
        logger.log(f"{fmt_row(13, reward_giver.loss_name)}\n{fmt_row(13, np.mean(losses, 0))}")
        progress.log(EpLenMean=seg["ep_lens"], EpRewMean=seg["ep_rets"], EpTrueRewMean=seg["ep_true_rets"])
    if checkpoint is not None:
        tf_util.save_state(checkpoint)
