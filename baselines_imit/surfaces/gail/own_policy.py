"""Cloning, training and evaluating a policy that a script builds. `exec` gives these baselines' paths."""

from __future__ import annotations

import os
import tempfile
from typing import Any, Callable

import numpy as np

from baselines_imit import logger
from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf

from . import trpo_mpi

__all__ = ["learn", "runner", "train", "traj_1_generator"]


def learn(
    env: Env,
    policy_func: Callable[..., Any],
    dataset: Any,
    optim_batch_size: int = 128,
    max_iters: float = 1e4,
    adam_epsilon: float = 1e-5,
    optim_stepsize: float = 3e-4,
    ckpt_dir: str | None = None,
    log_dir: str | None = None,
    task_name: str | None = None,
    verbose: bool = False,
) -> str:
    """Minimises the squared error of sampled actions, and returns the path of the saved variables."""
    pi = policy_func("pi", env.observation_space, env.action_space)
    actions, variables = pi.pdtype.sample_placeholder([None]), pi.get_trainable_variables()
    loss = tf.reduce_mean(tf.square(actions - pi.ac))
    inputs = [tf_util.get_placeholder_cached("ob"), actions, tf_util.get_placeholder_cached("stochastic")]
    loss_and_gradient = tf_util.function(inputs, [loss, tf_util.flatgrad(loss, variables)])
    adam = MpiAdam(variables, epsilon=adam_epsilon)
    tf_util.initialize()
    adam.sync()
    for step in range(int(max_iters)):
        training_loss, gradient = loss_and_gradient(*dataset.get_next_batch(optim_batch_size, "train"), True)
        adam.update(gradient, optim_stepsize)
        if verbose and step % max(int(max_iters) // 10, 1) == 0:
            validation_loss, _ = loss_and_gradient(*dataset.get_next_batch(-1, "val"), True)
            logger.log(f"Training loss: {training_loss}, Validation loss: {validation_loss}")
    path = os.path.join(ckpt_dir or tempfile.mkdtemp(), task_name or "model")
    tf_util.save_variables(path, pi.get_variables())
    return path


def train(
    env: Env,
    seed: int,
    policy_fn: Callable[..., Any],
    reward_giver: Any,
    dataset: Any,
    algo: str,
    g_step: int,
    d_step: int,
    policy_entcoeff: float,
    num_timesteps: int,
    save_per_iter: int,
    checkpoint_dir: str,
    log_dir: str,
    pretrained: bool,
    BC_max_iter: int,
    task_name: str | None = None,
) -> None:
    """GAIL with the settings of baselines' launcher."""
    if algo != "trpo":
        raise UserError(f"algo must be trpo, not {algo!r}.")
    cloned = learn(env, policy_fn, dataset, max_iters=BC_max_iter) if pretrained and BC_max_iter > 0 else None
    rank = mpi.world().rank
    set_global_seeds(seed + 10_000 * rank)
    env.seed(seed + 10_000 * rank)
    trpo_mpi.learn(
        env,
        policy_fn,
        reward_giver,
        dataset,
        rank,
        pretrained=pretrained,
        pretrained_weight=cloned,
        g_step=g_step,
        d_step=d_step,
        entcoeff=policy_entcoeff,
        max_timesteps=num_timesteps,
        ckpt_dir=checkpoint_dir,
        log_dir=log_dir,
        save_per_iter=save_per_iter,
        task_name=task_name or "model",
        timesteps_per_batch=1024,
        max_kl=0.01,
        cg_iters=10,
        cg_damping=0.1,
        gamma=0.995,
        lam=0.97,
        vf_iters=5,
        vf_stepsize=1e-3,
    )


def traj_1_generator(pi: Any, env: Env, horizon: int, stochastic: bool) -> dict[str, Any]:
    """One episode, cut after `horizon` + 1 steps."""
    rows: list[tuple[Any, ...]] = []
    ob = env.reset()
    while len(rows) <= horizon:
        before, (ac, _) = np.array(ob), pi.act(stochastic, ob)
        ob, reward, done, _ = env.step(ac)
        rows.append((before, ac, reward, not rows))
        if done:
            break
    episode = dict(zip(("ob", "ac", "rew", "new"), map(np.array, zip(*rows))))
    return {**episode, "ep_ret": episode["rew"].sum(), "ep_len": len(rows)}


def runner(
    env: Env,
    policy_func: Callable[..., Any],
    load_model_path: str,
    timesteps_per_batch: int,
    number_trajs: int,
    stochastic_policy: bool,
    save: bool = False,
    reuse: bool = False,
) -> tuple[float, float]:
    """The mean length and return. With `save`, the episodes are written to `<model's name>.<env>.npz`."""
    pi = policy_func("pi", env.observation_space, env.action_space, reuse=reuse)
    tf_util.load_variables(load_model_path, pi.get_variables())
    episodes = [traj_1_generator(pi, env, timesteps_per_batch, stochastic_policy) for _ in range(number_trajs)]
    lengths, returns = ([episode[key] for episode in episodes] for key in ("ep_len", "ep_ret"))
    if save:
        kind = None if len(set(lengths)) == 1 else object
        obs, acs = (np.array([episode[key] for episode in episodes], kind) for key in ("ob", "ac"))
        np.savez(f"{os.path.basename(load_model_path)}.{env.spec.id}", obs=obs, acs=acs, lens=lengths, rets=returns)
    print(f"Average length: {np.mean(lengths)}\nAverage return: {np.mean(returns)}")
    return float(np.mean(lengths)), float(np.mean(returns))
