"""`ppo2.learn` for a script with a policy class, as until August 2018, or that needs a `Model`. `exec` leads here."""

from __future__ import annotations

import collections
import os
import time
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from baselines_imit import logger
from baselines_imit.common import explained_variance, set_global_seeds
from baselines_imit.common.policies import build_policy
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

from .model import Model
from .runner import Runner

__all__ = ["constfn", "learn", "safemean"]


def constfn(val: float) -> Callable[[float], float]:
    return lambda _: val


def safemean(xs: Sequence[float]) -> float:
    return float(np.mean(xs)) if len(xs) else np.nan


def _minibatches(arrays: Sequence[np.ndarray], states: Any, count: int) -> Iterator[list[np.ndarray]]:
    """A recurrent policy's hold whole envs, and end with their first states."""
    rows = np.arange(len(arrays[0])).reshape(len(arrays[0] if states is None else states), -1)
    for chosen in np.split(np.random.permutation(len(rows)), count):
        yield [*(array[rows[chosen].ravel()] for array in arrays), *([] if states is None else [states[chosen]])]


def _log_episodes(prefix: str, episodes: Sequence[dict[str, float]]) -> None:
    logger.logkv(f"{prefix}eprewmean", safemean([episode["r"] for episode in episodes]))
    logger.logkv(f"{prefix}eplenmean", safemean([episode["l"] for episode in episodes]))


def learn(
    *,
    env: Env,
    total_timesteps: int,
    policy: Any = None,
    network: Any = None,
    model_fn: Any = None,
    eval_env: Env = None,
    seed: int | None = None,
    nsteps: int = 2048,
    ent_coef: float = 0.0,
    lr: Any = 3e-4,
    vf_coef: float = 0.5,
    max_grad_norm: float | None = 0.5,
    gamma: float = 0.99,
    lam: float = 0.95,
    log_interval: int = 10,
    nminibatches: int = 4,
    noptepochs: int = 4,
    cliprange: Any = 0.2,
    save_interval: int = 0,
    load_path: str | None = None,
    init_fn: Callable[[], Any] | None = None,
    update_fn: Callable[[int], Any] | None = None,
    mpi_rank_weight: float = 1,
    comm: Any = None,
    **network_kwargs: Any,
) -> Any:
    """Returns the model. With a policy class, the metrics have the names of 2018, without 'misc/' and 'loss/'."""
    if policy is not None and network_kwargs:
        raise UserError(f"ppo2.learn with a policy class does not take {', '.join(network_kwargs)}.")
    batch = env.num_envs * nsteps
    if batch % nminibatches:
        raise UserError(f"nminibatches ({nminibatches}) must divide the batch of {batch} steps.")
    if seed is not None:
        set_global_seeds(seed)
    model = (model_fn or Model)(
        policy=policy or build_policy(env, network, **network_kwargs),
        ob_space=env.observation_space,
        ac_space=env.action_space,
        nbatch_act=env.num_envs,
        nbatch_train=batch // nminibatches,
        nsteps=nsteps,
        ent_coef=ent_coef,
        vf_coef=vf_coef,
        max_grad_norm=max_grad_norm,
        mpi_rank_weight=mpi_rank_weight,
        comm=comm,
    )
    if load_path is not None:
        model.load(load_path)
    runner = Runner(env=env, model=model, nsteps=nsteps, gamma=gamma, lam=lam)
    eval_runner = None if eval_env is None else Runner(env=eval_env, model=model, nsteps=nsteps, gamma=gamma, lam=lam)
    misc, loss = ("misc/", "loss/") if policy is None else ("", "")
    episodes: collections.deque[dict[str, float]] = collections.deque(maxlen=100)
    eval_episodes = episodes.copy()
    if init_fn is not None:
        init_fn()
    updates, started = int(total_timesteps) // batch, time.monotonic()
    for update in range(1, updates + 1):
        rates = [it(1 - (update - 1) / updates) if callable(it) else it for it in (lr, cliprange)]
        *arrays, states, ended = runner.run()
        episodes.extend(ended)
        if eval_runner is not None:
            eval_episodes.extend(eval_runner.run()[-1])
        losses = [
            model.train(*rates, *minibatch)
            for _ in range(noptepochs)
            for minibatch in _minibatches(arrays, states, nminibatches)
        ]
        if update_fn is not None:
            update_fn(update)
        if update == 1 or update % log_interval == 0:
            _, returns, _, _, values, _ = arrays
            seconds = time.monotonic() - started
            progress = dict(nupdates=update, serial_timesteps=update * nsteps, total_timesteps=update * batch)
            logger.logkvs({misc + name: value for name, value in progress.items()})
            logger.logkvs({loss + name: value for name, value in zip(model.loss_names, np.mean(losses, 0))})
            logger.logkv(f"{misc}explained_variance", explained_variance(values, returns))
            logger.logkv(f"{misc}time_elapsed", seconds)
            logger.logkv("fps", int(update * batch / seconds))
            _log_episodes("", episodes)
            if eval_runner is not None:
                _log_episodes("eval_", eval_episodes)
            logger.dumpkvs()
        folder = logger.get_dir()
        if save_interval and (update == 1 or update % save_interval == 0) and folder and mpi.world().rank == 0:
            model.save(os.path.join(folder, "checkpoints", f"{update:05}"))
    return model
