"""Trains an expert and records it: the imitation library's `rollouts_and_policy`."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baselines_imit import logger
from baselines_imit.callbacks import ConvertCallback, EveryNTimesteps, SavePolicyCallback, save_policy
from baselines_imit.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack, VecNormalize
from baselines_imit.demos import generation
from baselines_imit.engine import sb_bridge
from baselines_imit.engine.discriminator.reward_file import REWARD_TYPES, load_reward
from baselines_imit.engine.discriminator.wrappers import RewardVecEnvWrapper
from baselines_imit.envs.training_envs import make_env, make_scoring_env
from baselines_imit.objects import COPOS, PPO2, TRPO
from baselines_imit.registry import get_env_type
from baselines_imit.runs import run_folder
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.files import user_path

MODELS = {"ppo2": PPO2, "trpo": TRPO, "trpo_mpi": TRPO, "copos": COPOS}
PPO_SETTINGS = {"learning_rate": 3e-4, "nminibatches": 32, "noptepochs": 10, "ent_coef": 0.0}
ATARI_FRAMES = 4


@dataclass
class ExpertOptions(Settings):
    env_name: str = setting("CartPole-v1", "The env's id, or module:Id.", aliases=["env", "env_id"])
    env_kwargs: dict | None = setting(None, """Keywords for the env, such as '{"g": 5}'.""")
    total_timesteps: int = setting(1_000_000, "The env steps to train for.", at_least=0, aliases=["num_timesteps"])
    seed: int = setting(0, "Fixes the weights, the envs and the noise.", at_least=0, aliases=["_seed"])
    log_dir: str | None = setting(
        None, "The folder for everything. None: a new one under output/expert_demos/.", aliases=["log_path"]
    )
    num_vec: int = setting(8, "The number of envs.", at_least=1, at_most=4096, aliases=["num_env"])
    parallel: bool = setting(False, "Run each env in a process of its own, which helps only with slow envs.")
    max_episode_steps: int | None = setting(None, "The time limit. None: the env's own.", at_least=1)
    normalize: bool = setting(True, "Normalise rewards, and observations that are not images, by VecNormalize.")
    normalize_kwargs: dict | None = setting(None, "Its keywords.")
    init_rl_kwargs: dict | None = setting(
        None,
        f"Keywords of init_rl: model_class ({', '.join(MODELS)}, or sb.sac and the like) and that model's settings.",
        aliases=["make_blank_policy_kwargs"],
    )
    n_episodes_eval: int = setting(50, "The least number of episodes in the last evaluation.", at_least=1)
    reward_type: str | None = setting(None, "Train on a saved reward instead of the env's.", choices=REWARD_TYPES)
    reward_path: str | None = setting(None, "That reward's file, or the folder of the run that learned it.")
    rollout_save_interval: int = setting(0, "Save rollouts every this many env steps; 0 or less never does.")
    rollout_save_final: bool = setting(True, "Save rollouts of the last policy.")
    rollout_save_n_timesteps: int | None = setting(None, "The least number of steps in a file of rollouts.", at_least=1)
    rollout_save_n_episodes: int | None = setting(None, "Or its least number of episodes.", at_least=1)
    policy_save_interval: int = setting(10_000, "Save the policy every this many env steps; 0 or less never does.")
    policy_save_final: bool = setting(True, "Save the last policy.")
    init_tensorboard: bool = setting(False, "Write TensorBoard's files to sb_tb/.")


def init_rl(env: Env, model_class: Any = PPO2, policy_class: Any = None, **model_kwargs: Any) -> Any:
    """An untrained model. The default policy has one trunk of 2 x 32 units, or for images a CNN."""
    if isinstance(model_class, str) and model_class.startswith("sb."):
        model_class = sb_bridge.model_class(model_class)
    elif isinstance(model_class, str):
        if model_class not in MODELS:
            hint = did_you_mean(model_class, MODELS)
            raise UserError(f"Unknown model_class '{model_class}'.{hint} There are: {', '.join(MODELS)}, sb.*.")
        model_class = MODELS[model_class]
    images = spaces.is_image(env.observation_space)
    if policy_class is None and not images and model_class is PPO2:
        model_kwargs.setdefault("policy_kwargs", {"net_arch": [32, 32]})
    policy = policy_class or ("CnnPolicy" if images else "MlpPolicy")
    if sb_bridge.is_model_class(model_class):
        return sb_bridge.make_model(model_class, policy, env, **model_kwargs)
    return model_class(policy, env, **model_kwargs)


def rollouts_and_policy(*args: Any, **kwargs: Any) -> dict[str, float]:
    """`rollouts_and_policy(_seed, env_name, total_timesteps, **options)`, with the fields of ExpertOptions.

    Returns `rollout_stats` of the last policy with sampled actions. A first argument `_run` is ignored.
    """
    values = ExpertOptions.canonical({**dict(zip(("seed", "env_name", "total_timesteps"), args[-3:])), **kwargs})
    values.pop("_run", None)
    for name in set(values) - set(ExpertOptions.spellings()):
        raise UserError(f"Unknown argument '{name}'.{did_you_mean(name, ExpertOptions.spellings())}")
    return train_expert(ExpertOptions(**values))


def train_expert(options: ExpertOptions) -> dict[str, float]:
    limits = (options.rollout_save_n_timesteps, options.rollout_save_n_episodes)
    records = options.rollout_save_final or options.rollout_save_interval > 0 or limits != (None, None)
    sample_until: Any = generation.make_sample_until(*limits) if records else None
    env_type, env_id = get_env_type(options.env_name)
    reward_type = options.reward_type or (options.reward_path and "DiscrimNet")
    world, env_kwargs = mpi.world(), dict(options.env_kwargs or {})
    env_kwargs.update({"max_episode_steps": options.max_episode_steps} if options.max_episode_steps else {})

    with contextlib.ExitStack() as stack:
        # Rollouts come from envs of their own, so that recording changes nothing about training.
        frames = ATARI_FRAMES if env_type == "atari" else 1
        recorded = DummyVecEnv([functools.partial(make_scoring_env, env_id, env_kwargs, frames)] * options.num_vec)
        stack.callback(recorded.close)
        recorded.seed(options.seed + 5000)
        reward_fn = load_reward(reward_type, options.reward_path, recorded) if reward_type else None
        _model_on(recorded, options, reward_fn)  # finds a wrong setting before any file is made
        folder = world.from_root(lambda: _claim(options, env_id, stack))
        stack.enter_context(logger.scoped_configure(str(folder / "rl"), None if world.rank == 0 else []))
        venv = _training_env(options, env_id, env_type, env_kwargs, folder / "monitor")
        stack.callback(venv.close)
        board = {"tensorboard_log": str(folder / "sb_tb")} if options.init_tensorboard else {}
        model, scaling = _model_on(venv, options, reward_fn, **board)

        def recording_env() -> VecEnv:
            if scaling is None or hasattr(model, "agent"):
                return recorded
            scaled = VecNormalize(recorded, ob=False, ret=False)  # which another library's model needs
            scaled.set_statistics(scaling.statistics())
            return scaled

        def record(name: Any) -> None:
            generation.rollout_and_save(folder / "rollouts" / f"{name}.pkl", model, recording_env(), sample_until)

        callbacks = []
        if options.policy_save_interval > 0:
            callbacks.append(
                EveryNTimesteps(options.policy_save_interval, SavePolicyCallback(folder / "policies", scaling))
            )
        if options.rollout_save_interval > 0:
            recorder = ConvertCallback(lambda *_: record(model.num_timesteps))
            callbacks.append(EveryNTimesteps(options.rollout_save_interval, recorder))
        model.learn(options.total_timesteps, callback=callbacks or None)

        if options.policy_save_final:
            save_policy(folder / "policies" / "final", model, scaling)
        if options.rollout_save_final:
            record("final")
        enough = generation.min_episodes(options.n_episodes_eval)
        stats = world.from_root(
            lambda: generation.rollout_stats(generation.generate_trajectories(model, recording_env(), enough))
        )
        if world.rank == 0:
            logger.info(f"The expert is in {folder}")
    return stats


def _claim(options: ExpertOptions, env_id: str, stack: contextlib.ExitStack) -> Path:
    name = f"{datetime.datetime.now():%Y%m%d_%H%M%S}_{secrets.token_hex(3)}"
    folder = user_path(options.log_dir or Path("output", "expert_demos", re.sub(r"[^\w.-]", "_", env_id), name))
    stack.enter_context(run_folder.claim(folder))
    aside = run_folder.set_aside(folder, re.compile("rl|monitor|rollouts|policies|sb_tb"))
    if aside is not None:
        print(f"An earlier expert was moved to {aside}", flush=True)
    return folder


def _training_env(
    options: ExpertOptions, env_id: str, env_type: str, env_kwargs: dict[str, Any], monitors: Path
) -> VecEnv:
    monitors.mkdir(parents=True, exist_ok=True)
    rank = mpi.world().rank
    makers = [
        functools.partial(
            make_env,
            env_id,
            env_type,
            subrank=index,
            seed=options.seed + 10000 * rank,
            env_kwargs=env_kwargs,
            monitor_path=monitors / f"mon{rank * options.num_vec + index:03}",
        )
        for index in range(options.num_vec)
    ]
    venv = SubprocVecEnv(makers) if options.parallel and options.num_vec > 1 else DummyVecEnv(makers)
    return VecFrameStack(venv, ATARI_FRAMES) if env_type == "atari" else venv


def _model_on(venv: VecEnv, options: ExpertOptions, reward_fn: Any, **extra: Any) -> tuple[Any, VecNormalize | None]:
    kwargs = {"seed": options.seed, **(options.init_rl_kwargs or {}), **extra}
    chosen = kwargs.get("model_class", PPO2)
    foreign = sb_bridge.is_model_class(chosen) or str(chosen).startswith("sb.")
    if chosen in (PPO2, "ppo2"):
        kwargs = {**PPO2.settings_class.canonical(PPO_SETTINGS), **PPO2.settings_class.canonical(kwargs)}
    if reward_fn is not None and foreign:
        venv = RewardVecEnvWrapper(venv, reward_fn)
    elif reward_fn is not None:
        kwargs["reward_fn"] = reward_fn
    scaling = None
    if options.normalize:
        scales_obs = spaces.is_box(venv.observation_space) and not spaces.is_image(venv.observation_space)
        try:
            scaling = VecNormalize(venv, **{"ob": scales_obs, **(options.normalize_kwargs or {})})
        except TypeError as error:
            raise UserError(f"normalize_kwargs does not suit VecNormalize ({error}). Check it.") from None
    return init_rl(scaling or venv, **kwargs), scaling
