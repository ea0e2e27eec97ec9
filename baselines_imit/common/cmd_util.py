"""baselines' command-line flags, and making seeded, monitored envs."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import os
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence

from baselines_imit import envs, logger
from baselines_imit.bench import Monitor
from baselines_imit.common.misc_util import set_global_seeds
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.common.wrappers import ClipActionsWrapper, RewardScaler
from baselines_imit.core import mpi
from baselines_imit.core.errors import UserError
from baselines_imit.core.gym import Env, spaces
from baselines_imit.core.settings import Settings, convert, setting, split_flags


@dataclass
class RunFlags(Settings):
    """The flags of run.py that belong to no learner, with the forks' defaults."""

    env: str = setting("HalfCheetah-v2", "The env's id, or module:Id.", aliases=["env_name", "env_id"])
    alg: str = setting("ppo2", "The learner.")
    env_type: str | None = setting(None, "The type whose defaults apply. None: that of the env.")
    num_env: int | None = setting(None, "Envs on each rank. None: 1.", at_least=1, at_most=4096)
    reward_scale: float = setting(1.0, "Multiplies the rewards that are trained on. Logs keep the true ones.")
    normalize_env_obs: bool = setting(
        False,
        "Scale observations by VecNormalize. With neither this nor normalize_env_ret, trpo_mpi scales both on MuJoCo.",
    )
    normalize_env_ret: bool = setting(False, "Scale the rewards that are trained on by VecNormalize.")
    log_path: str | None = setting(None, "The run folder. None: OPENAI_LOGDIR, or else a new folder under log/.")
    save_path: str | None = setting(None, "A file for the last model.")
    save_video_interval: int = setting(0, "Record a video every this many steps; 0 records none.", at_least=0)
    save_video_length: int = setting(200, "Steps in each video.", at_least=1)
    gamestate: str | None = setting(None, "The level of a retro game. Those games are not supported.")
    play: bool = setting(False, "After training, run the policy until interrupted.")


def arg_parser() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)


def common_arg_parser() -> argparse.ArgumentParser:
    """The parser of the forks' run.py, for scripts of your own. What it does not know is left for the learner."""
    parser = arg_parser()
    for field in dataclasses.fields(RunFlags):
        how: dict[str, Any] = (
            {"action": "store_true"} if field.type == "bool" else {"type": functools.partial(convert, field)}
        )
        parser.add_argument(f"--{field.name}", default=field.default, help=field.metadata["help"], **how)
    parser.add_argument("--seed", type=int, default=0, help="The random seed.")
    parser.add_argument("--num_timesteps", type=float, default=1e6, help="The budget of env steps.")
    parser.add_argument("--network", help="The network's name. None: the learner's default.")
    parser.add_argument("--store_ckpt", action="store_true", help="Save every iteration.")
    for name, default in {
        "sil_update": 10.0,
        "sil_loss": 0.1,
        "sil_value": 0.01,
        "sil_alpha": 0.6,
        "sil_beta": 0.1,
        "lr": 3e-4,
    }.items():
        parser.add_argument(f"--{name}", type=float, default=default, help="For the script itself to pass on.")
    return parser


def parse_unknown_args(args: Sequence[str]) -> dict[str, str]:
    """`--key=value` and `--key value` as a dict of text. Other words, and keys without a value, are skipped."""
    flags, _ = split_flags(args)
    return {key: value for key, value in flags if value is not None}


def make_env(
    env_id: str,
    env_type: str,
    mpi_rank: int = 0,
    subrank: int = 0,
    seed: int | None = None,
    reward_scale: float = 1.0,
    gamestate: str | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    logger_dir: str | None = None,
    initializer: Callable[..., Any] | None = None,
    clip_actions: bool = True,
) -> Env:
    """From the inside out: the env seeded with `seed + subrank`, a Monitor, action clipping, reward scaling."""
    if env_type in ("atari", "retro") or gamestate is not None:
        raise UserError("Atari and retro games are not supported: their wrappers are missing. Choose another env.")
    if initializer is not None:
        initializer(mpi_rank=mpi_rank, subrank=subrank)
    env = envs.make(env_id, **(env_kwargs or {}))
    env.seed(None if seed is None else seed + subrank)
    env = Monitor(env, logger_dir and os.path.join(logger_dir, f"{mpi_rank}.{subrank}"), allow_early_resets=True)
    if clip_actions and isinstance(env.action_space, spaces.Box):
        env = ClipActionsWrapper(env)
    return env if reward_scale == 1 else RewardScaler(env, reward_scale)


def make_vec_env(
    env_id: str,
    env_type: str,
    num_env: int,
    seed: int | None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    start_index: int = 0,
    reward_scale: float = 1.0,
    gamestate: str | None = None,
    initializer: Callable[..., Any] | None = None,
    force_dummy: bool = False,
    clip_actions: bool = True,
    monitor_files: bool = True,
) -> DummyVecEnv:
    """`num_env` envs in this process. Env i of rank r has the seed `seed + 10000 r + i`.

    The global generators are seeded too.
    """
    rank = mpi.world().rank
    set_global_seeds(seed)
    make = functools.partial(
        make_env,
        env_id,
        env_type,
        rank,
        seed=None if seed is None else seed + 10000 * rank,
        reward_scale=reward_scale,
        gamestate=gamestate,
        env_kwargs=env_kwargs,
        logger_dir=logger.get_dir() if monitor_files else None,
        initializer=initializer,
        clip_actions=clip_actions,
    )
    return DummyVecEnv([functools.partial(make, start_index + index) for index in range(num_env)])
