"""The envs of a run, and the flags that change an env."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Mapping

from baselines_imit.common.vec_env import VecEnv, VecFrameStack, VecNormalize
from baselines_imit.envs.training_envs import make_scoring_env, make_vec_env
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.registry import get_env_type
from baselines_imit.runtime import expressions, tasks
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Settings, setting

_OWN_FLAGS = ("max_episode_steps", "mujoco_py")
ATARI_RAM_BYTES = 128


@dataclass
class EnvOptions(Settings):
    """A model remembers these, and they apply again whenever it runs on the same env."""

    heading: ClassVar[str] = "The env"

    env_kwargs: dict | None = setting(
        None,
        """Keywords for the env, such as '{"g": 5}'. Ant and the Humanoids take contact_forces and classical_rk4.""",
    )
    max_episode_steps: int | None = setting(None, "The time limit. None: the env's own.", at_least=1)
    mujoco_py: bool = setting(False, "Run a -v2 or -v3 task on gym's own code and an installed mujoco-py.")
    frame_stack: int | None = setting(
        None, "Atari frames in an observation. None: 4, but 1 for trpo_mpi, as in baselines.", at_least=1, at_most=64
    )


def options_of_model(model: ModelFile, given: Mapping[str, Any]) -> dict[str, Any]:
    """`env` and the EnvOptions that run the model as it was trained, for the flags that are not among `given`."""
    env_id = given.get("env") or model.default_env()
    env_type, env_id = get_env_type(env_id)
    options: dict[str, Any] = {"env": env_id}
    if env_type == "atari":
        shape = model.observation_space.shape
        options["frame_stack"] = max(1, shape[-1] if len(shape) == 3 else shape[-1] // ATARI_RAM_BYTES)
    if env_id.rpartition(":")[2] == (model.env_id or "").rpartition(":")[2]:
        kwargs = expressions.parse(model.env_kwargs)
        if isinstance(kwargs, dict):
            options.update({name: kwargs.pop(name) for name in _OWN_FLAGS if name in kwargs}, env_kwargs=kwargs or None)
        elif "env_kwargs" not in given:
            raise UserError(f"The model {model} was trained with the env keywords {kwargs}. Give --env_kwargs.")
    return options


def _env_kwargs(args: Any) -> dict[str, Any]:
    own = {name: getattr(args, name) for name in _OWN_FLAGS if getattr(args, name, None)}
    return {**(getattr(args, "env_kwargs", None) or {}), **own}


def count_frames(args: Any, env_type: str) -> int:
    frames = getattr(args, "frame_stack", None)
    if env_type != "atari" and (frames or 1) != 1:
        raise UserError("frame_stack is for Atari games. Leave it out, or stack frames in an env of your own.")
    return frames or (4 if env_type == "atari" and getattr(args, "alg", None) != "trpo_mpi" else 1)


def count_envs(args: Any, env_type: str) -> int:
    on_every_core = env_type == "atari" and getattr(args, "alg", None) not in ("trpo_mpi", "ppo1", "deepq")
    return getattr(args, "num_env", None) or (on_every_core and os.cpu_count()) or 1


def build_scoring_env(args: Any) -> Env:
    env_type, env_id = get_env_type(args)
    return make_scoring_env(env_id, _env_kwargs(args), count_frames(args, env_type))


def build_env(
    args: Any, normalize_ob: bool | None = None, normalize_ret: bool | None = None, is_eval: bool = False
) -> VecEnv:
    """The VecEnv for `args`, which has `env` and may have the other flags of a run, such as `seed` and `num_env`.

    By default MuJoCo observations and rewards are normalised, as in baselines. Given `normalize_ob` this is BGAIL's
    function, where rewards are left alone unless `normalize_ret` is true. With `is_eval` the statistics are frozen and
    no monitor file is written.
    """
    env_type, env_id = get_env_type(args)
    parallel = getattr(args, "parallel", None)
    venv = make_vec_env(
        env_id,
        env_type,
        count_envs(args, env_type),
        getattr(args, "seed", None),
        env_kwargs=_env_kwargs(args),
        reward_scale=getattr(args, "reward_scale", 1.0),
        gamestate=getattr(args, "gamestate", None),
        force_dummy=not (_worth_subprocesses(env_id, env_type) if parallel is None else parallel),
        batched=getattr(args, "batched", False),
        threads=1 if parallel is False else None,
        clip_actions=getattr(args, "clip_actions", True),
        reward_delay=getattr(args, "reward_delay", 1),
        monitor_files=not is_eval,
        continue_monitor=getattr(args, "continue_monitor", False),
    )
    frames = count_frames(args, env_type)
    venv = VecFrameStack(venv, frames) if frames > 1 else venv
    if normalize_ob is None:
        normalize_ob = env_type == "mujoco"
        normalize_ret = normalize_ob if normalize_ret is None else normalize_ret
    if env_type == "mujoco" or normalize_ob or normalize_ret:
        return VecNormalize(venv, ob=normalize_ob, ret=bool(normalize_ret), is_training=not is_eval)
    return venv


def _worth_subprocesses(env_id: str, env_type: str) -> bool:
    """A message costs as much as a step of a built-in task. An id that a script registered is unknown to a child."""
    is_built_in = env_id in tasks.BUILT_IN or env_id in tasks.V3_TASKS
    return env_type == "atari" or ":" in env_id or (not is_built_in and env_type in tasks.LIBRARY_TYPES)
