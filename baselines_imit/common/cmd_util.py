"""baselines' command-line flags. Its functions for making envs are offered here too."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import os
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, ClassVar, Sequence

from baselines_imit import logger
from baselines_imit.bench import Monitor
from baselines_imit.common.misc_util import set_global_seeds
from baselines_imit.common.wrappers import ObservationWrapper
from baselines_imit.envs.catalog import make
from baselines_imit.envs.training_envs import make_env, make_mujoco_env, make_vec_env
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Env, gym
from baselines_imit.runtime.settings import Settings, convert, setting, split_flags

__all__ = [
    "arg_parser",
    "atari_arg_parser",
    "common_arg_parser",
    "make_env",
    "make_mujoco_env",
    "make_robotics_env",
    "make_vec_env",
    "mujoco_arg_parser",
    "parse_unknown_args",
    "robotics_arg_parser",
]


@dataclass
class RunFlags(Settings):
    """The flags of run.py that belong to no learner, with the defaults of BGAIL and the COPOS/SIL fork."""

    heading: ClassVar[str] = "The run"

    env: str = setting("HalfCheetah-v2", "The env's id, or module:Id.", aliases=["env_name", "env_id"])
    alg: str = setting("ppo2", "The learner.")
    env_type: str | None = setting(None, "The type whose defaults apply. None: that of the env.")
    num_env: int | None = setting(
        None, "Envs on each rank. None: 1, or for Atari one for each core.", at_least=1, at_most=4096, main=True
    )
    reward_scale: float = setting(1.0, "Multiplies the rewards that are trained on. Logs keep the env's own.")
    normalize_env_obs: bool = setting(
        False,
        "Normalise observations by VecNormalize. With neither this nor normalize_env_ret, RL does both on MuJoCo.",
    )
    normalize_env_ret: bool = setting(False, "Normalise the rewards that are trained on by VecNormalize.")
    log_path: str | None = setting(
        None, "The run folder. None: OPENAI_LOGDIR, or else a new folder under log/.", main=True
    )
    save_path: str | None = setting(None, "A file for the last model.")
    save_video_interval: int = setting(
        0, "Record a video of rank 0 every this many steps of each env, into videos/; 0 never does.", at_least=0
    )
    save_video_length: int = setting(200, "Steps in each video.", at_least=1)
    gamestate: str | None = setting(None, "The level of a retro game. Those games are not supported.")
    play: bool = setting(False, "After training, run the policy until interrupted.")


def arg_parser() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)


def common_arg_parser() -> argparse.ArgumentParser:
    """run.py's old parser, for scripts of your own. What it does not know is left for the learner."""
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


mujoco_arg_parser = atari_arg_parser = common_arg_parser


def robotics_arg_parser() -> argparse.ArgumentParser:
    parser = arg_parser()
    parser.add_argument("--env", default="FetchReach-v0", help="The env's id.")
    parser.add_argument("--seed", type=int, help="The random seed.")
    parser.add_argument("--num-timesteps", type=int, default=10**6, help="The budget of env steps.")
    return parser


class FlattenDictWrapper(ObservationWrapper):
    """One vector of the parts `dict_keys` of a Dict observation, in that order."""

    def __init__(self, env: Env, dict_keys: Sequence[str]) -> None:
        super().__init__(env)
        parts = self.env.observation_space.spaces
        self._kept = gym.spaces.Dict(OrderedDict((key, parts[key]) for key in dict_keys))
        self.observation_space = spaces.as_box(self._kept)

    def observation(self, obs: Any) -> Any:
        return spaces.flatten(self._kept, obs)


def make_robotics_env(env_id: str, seed: int | None, rank: int = 0) -> Env:
    """An installed goal env that shows its observation and its desired goal, with `is_success` in its monitor."""
    set_global_seeds(seed)
    folder = logger.get_dir()
    env = FlattenDictWrapper(make(env_id), ["observation", "desired_goal"])
    env.seed(seed)
    return Monitor(env, folder and os.path.join(folder, str(rank)), info_keywords=("is_success",))


def parse_unknown_args(args: Sequence[str]) -> dict[str, str]:
    """`--key=value` and `--key value` as a dict of text. Other words, and keys without a value, are skipped."""
    flags, _ = split_flags(args)
    return {key: value for key, value in flags if value is not None}
