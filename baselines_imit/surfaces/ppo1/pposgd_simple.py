"""baselines' ppo1, for a script that builds its own policy. The update is that of algorithms/ppo1.py.

Such a policy reads the placeholder `ob`, and has `pd`, `pdtype`, `vpred`, `act`, `get_variables` and
`get_trainable_variables`.
"""

from __future__ import annotations

import time
from typing import Any, Callable

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.ppo1 import Epochs, Ppo1Settings
from baselines_imit.common import explained_variance, tf_util
from baselines_imit.common.mpi_util import sync_from_root
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf

from ..trpo_mpi.own_policy import Progress
from ..trpo_mpi.segments import add_vtarg_and_adv, flatten_lists, traj_segment_generator

__all__ = ["add_vtarg_and_adv", "flatten_lists", "learn", "traj_segment_generator"]


def learn(
    env: Env,
    policy_fn: Any = None,
    *,
    timesteps_per_actorbatch: int | None = None,
    clip_param: float,
    entcoeff: float,
    optim_epochs: int,
    optim_stepsize: float,
    optim_batchsize: int | None,
    gamma: float,
    lam: float,
    max_timesteps: float = 0,
    max_episodes: int = 0,
    max_iters: int = 0,
    max_seconds: float = 0,
    callback: Callable[..., Any] | None = None,
    adam_epsilon: float = 1e-5,
    schedule: str = "constant",
    anneal_clip: bool = False,
    timesteps_per_batch: int | None = None,
    policy_func: Any = None,
) -> Any:
    """`policy_fn(name, ob_space, ac_space)` builds the policy, which is returned. The last two are earlier names."""
    horizon = timesteps_per_actorbatch or timesteps_per_batch
    if not horizon:
        raise UserError("Give timesteps_per_actorbatch, the env steps in each rank's batch.")
    if sum(limit > 0 for limit in (max_timesteps, max_episodes, max_iters, max_seconds)) != 1:
        raise UserError("Give exactly one of max_timesteps, max_episodes, max_iters and max_seconds.")
    if schedule == "linear" and not max_timesteps:
        raise UserError("The linear schedule runs over max_timesteps. Give that limit, or schedule='constant'.")
    progress = Progress(max_timesteps or (np.inf if max_seconds else 0), max_episodes, max_iters, window=100)
    settings = Ppo1Settings(
        clip_param=clip_param,
        ent_coef=entcoeff,
        optim_epochs=optim_epochs,
        optim_stepsize=optim_stepsize,
        optim_batchsize=optim_batchsize,
        adam_epsilon=adam_epsilon,
        schedule=schedule,
        anneal_clip=anneal_clip,
    )
    pi, oldpi = ((policy_fn or policy_func)(name, env.observation_space, env.action_space) for name in ("pi", "oldpi"))
    ob, ac = tf_util.get_placeholder_cached("ob"), pi.pdtype.sample_placeholder([None])
    epochs = Epochs(ob, ac, pi.pd, pi.vpred, oldpi.pd, [], pi.get_trainable_variables(), settings)
    copy_to_old = tf_util.function([], [], updates=list(map(tf.assign, oldpi.get_variables(), pi.get_variables())))
    tf_util.initialize()
    sync_from_root(tf_util.get_session(), tf.global_variables())

    segments = traj_segment_generator(pi, env, horizon, stochastic=True)
    shuffles, started = np.random.default_rng(np.random.randint(2**31)), time.monotonic()
    for _ in progress:
        if callback is not None:
            callback({**locals(), **progress.counts()}, globals())
        if max_seconds and mpi.world().from_root(lambda: time.monotonic() - started >= max_seconds):
            break
        seg = next(segments)
        add_vtarg_and_adv(seg, gamma, lam)
        if hasattr(pi, "ob_rms"):
            pi.ob_rms.update(seg["ob"])
        copy_to_old()
        fraction_left = 1 - progress.timesteps_so_far / max_timesteps if max_timesteps else 1.0
        logger.logkvs(epochs([seg["ob"], seg["ac"], seg["tdlamret"]], seg["adv"], fraction_left, shuffles))
        logger.logkv("ev_tdlam_before", explained_variance(seg["vpred"], seg["tdlamret"]))
        progress.log(EpLenMean=seg["ep_lens"], EpRewMean=seg["ep_rets"])
    return pi
