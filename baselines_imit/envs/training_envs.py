"""Seeded, monitored and wrapped envs, as learners and evaluations use them."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable, Mapping

from baselines_imit import logger, registry
from baselines_imit.bench import Monitor
from baselines_imit.common import atari_wrappers
from baselines_imit.common.misc_util import set_global_seeds
from baselines_imit.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv
from baselines_imit.common.wrappers import ClipActionsWrapper, RewardScaler, flatten_dicts
from baselines_imit.envs.catalog import make
from baselines_imit.envs.delayed_reward import DelayedReward
from baselines_imit.envs.global_generators import SeedsGlobalGenerators
from baselines_imit.envs.runners import RunnersVecEnv
from baselines_imit.runtime import mpi, spaces, tasks
from baselines_imit.runtime.env_api import NativeEnv
from baselines_imit.runtime.env_layers import seed_global_generators
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike, user_path


def make_env(
    env_id: str,
    env_type: str,
    mpi_rank: int = 0,
    subrank: int = 0,
    seed: int | None = None,
    reward_scale: float = 1.0,
    gamestate: str | None = None,
    flatten_dict_observations: bool = True,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    logger_dir: str | None = None,
    initializer: Callable[..., Any] | None = None,
    *,
    clip_actions: bool = True,
    reward_delay: int = 1,
    continue_monitor: bool = False,
    monitor_path: PathLike | None = None,
) -> Env:
    """The env, seeded with `seed + subrank`, in these wrappers from the inside out:

    flattening, a Monitor, for Atari `wrap_deepmind` with `wrapper_kwargs`, action clipping, reward delay and scaling.
    """
    if env_type == "retro" or gamestate is not None:
        raise UserError("Retro games are not supported. Choose another env, and leave gamestate out.")
    if initializer is not None:
        initializer(mpi_rank=mpi_rank, subrank=subrank)
    env = (atari_wrappers.make_atari if env_type == "atari" else make)(env_id, **(env_kwargs or {}))
    if seed is None:
        env.seed(None)
    else:
        _seed(env, seed + subrank)
    env = flatten_dicts(env) if flatten_dict_observations else env
    env = Monitor(
        env,
        monitor_path or (logger_dir and os.path.join(logger_dir, f"{mpi_rank}.{subrank}")),
        allow_early_resets=True,
        override_existing=not continue_monitor,
    )
    if env_type == "atari":
        env = atari_wrappers.wrap_deepmind(env, **(wrapper_kwargs or {}))
    if clip_actions and spaces.is_box(env.action_space):
        env = ClipActionsWrapper(env)
    env = env if reward_delay == 1 else DelayedReward(env, reward_delay)
    return env if reward_scale == 1 else RewardScaler(env, reward_scale)


def _seed(env: Env, seed: int) -> None:
    env.seed(seed)
    env.action_space.seed(seed)


def make_mujoco_env(env_id: str, seed: int | None, reward_scale: float = 1.0) -> Env:
    """One env for this rank, without action clipping."""
    rank = mpi.world().rank
    set_global_seeds(seed)
    seed = None if seed is None else seed + 10000 * rank
    return make_env(env_id, "mujoco", rank, 0, seed, reward_scale, logger_dir=logger.get_dir(), clip_actions=False)


def make_scoring_env(env_id: str, env_kwargs: Mapping[str, Any] | None = None, frames: int = 1) -> Env:
    """An env that is observed as in training, but has whole episodes and unclipped rewards. Atari stacks `frames`."""
    if registry.get_env_type(env_id)[0] != "atari":
        env = make(env_id, **(env_kwargs or {}))
        return flatten_dicts(env if isinstance(env.unwrapped, NativeEnv) else SeedsGlobalGenerators(env))
    game = atari_wrappers.ServeAfterLifeEnv(atari_wrappers.make_atari(env_id, **(env_kwargs or {})))
    env = atari_wrappers.wrap_deepmind(game, episode_life=False, clip_rewards=False)
    return atari_wrappers.FrameStack(env, frames, zero_start=True)


def make_vec_env(env_id: Any, *args: Any, **kwargs: Any) -> VecEnv:
    """baselines' `make_vec_env(env_id, env_type, num_env, seed, ...)`, or stable-baselines' `(env_id, n_envs, ...)`."""
    names_a_type = "env_type" in kwargs or (len(args) > 0 and isinstance(args[0], str))
    make_all: Any = _as_baselines if names_a_type else _as_stable_baselines
    return make_all(env_id, *args, **kwargs)


def _as_baselines(
    env_id: str,
    env_type: str,
    num_env: int,
    seed: int | None,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    start_index: int = 0,
    reward_scale: float = 1.0,
    flatten_dict_observations: bool = True,
    gamestate: str | None = None,
    initializer: Callable[..., Any] | None = None,
    force_dummy: bool = False,
    *,
    monitor_files: bool = True,
    batched: bool = False,
    threads: int | None = None,
    **for_make_env: Any,
) -> VecEnv:
    """Env i of rank r has the seed `seed + 10000 r + i`. The global generators are seeded too.

    Several envs run in subprocesses unless `force_dummy` is true. Then `batched` lets the built-in MuJoCo tasks share
    their bookkeeping, and run on `threads` threads: see RunnersVecEnv.
    """
    rank = mpi.world().rank
    set_global_seeds(seed)
    make_one: Callable[[int], Env] = functools.partial(
        make_env,
        env_id,
        env_type,
        rank,
        seed=None if seed is None else seed + 10000 * rank,
        reward_scale=reward_scale,
        gamestate=gamestate,
        flatten_dict_observations=flatten_dict_observations,
        wrapper_kwargs=wrapper_kwargs,
        env_kwargs=env_kwargs,
        logger_dir=logger.get_dir() if monitor_files else None,
        initializer=initializer,
        **for_make_env,
    )
    indices = range(start_index, start_index + num_env)
    if force_dummy or num_env == 1:
        factories = [functools.partial(make_one, index) for index in indices]
        return RunnersVecEnv(factories, threads) if batched else DummyVecEnv(factories)

    def in_subprocess(index: int) -> Env:
        set_global_seeds(None if seed is None else seed + 10000 * rank + index)  # for envs that draw from them
        return make_one(index)

    return SubprocVecEnv([functools.partial(in_subprocess, index) for index in indices])


def _as_stable_baselines(
    env_id: Any,
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: PathLike | None = None,
    wrapper_class: Callable[[Env], Env] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    vec_env_cls: Callable[..., VecEnv] | None = None,
    vec_env_kwargs: Mapping[str, Any] | None = None,
) -> VecEnv:
    """`env_id` may be a class. Each env is seeded as above, then gets a Monitor and `wrapper_class`.

    For an env that is not built in, the seed also reaches `random` and `np.random` in the env's process.
    """
    rank = mpi.world().rank
    folder = None if monitor_dir is None else user_path(monitor_dir)
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)

    def make_one(index: int) -> Env:
        if seed is not None and env_id not in list(tasks.BUILT_IN):  # which do not draw from them
            seed_global_generators(seed + 10000 * rank + index)
        env = make(env_id, **(env_kwargs or {}))
        if seed is not None:
            _seed(env, seed + 10000 * rank + index)
        env = Monitor(env, folder and folder / (f"{rank}.{index}" if rank else str(index)), allow_early_resets=True)
        return env if wrapper_class is None else wrapper_class(env)

    factories = [functools.partial(make_one, index) for index in range(start_index, start_index + n_envs)]
    return (vec_env_cls or DummyVecEnv)(factories, **(vec_env_kwargs or {}))
