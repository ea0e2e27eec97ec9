from __future__ import annotations

from typing import Any

from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecEnv, VecNormalize
from baselines_imit.registry import get_env_type


def build_env(
    args: Any, normalize_ob: bool | None = None, normalize_ret: bool | None = None, is_eval: bool = False
) -> VecEnv:
    """The VecEnv for `args`, which has `env` and may have `env_type`, `seed`, `num_env` and `reward_scale`.

    By default MuJoCo observations and rewards are scaled, as in baselines. Given `normalize_ob` this is the forks'
    function, where rewards stay unscaled unless `normalize_ret` is true. With `is_eval` the statistics are frozen and
    no monitor file is written.
    """
    env_type, env_id = get_env_type(args)
    venv = make_vec_env(
        env_id,
        env_type,
        getattr(args, "num_env", None) or 1,
        getattr(args, "seed", None),
        reward_scale=getattr(args, "reward_scale", 1.0),
        gamestate=getattr(args, "gamestate", None),
        clip_actions=getattr(args, "clip_actions", True),
        monitor_files=not is_eval,
    )
    if normalize_ob is None:
        normalize_ob = env_type == "mujoco"
        normalize_ret = normalize_ob if normalize_ret is None else normalize_ret
    if env_type == "mujoco" or normalize_ob or normalize_ret:
        return VecNormalize(venv, ob=normalize_ob, ret=bool(normalize_ret), is_training=not is_eval)
    return venv
