"""baselines' parameters for her, and the functions that make its parts from them."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable, Dict

import numpy as np

from baselines_imit import envs, logger
from baselines_imit.bench import Monitor
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

from ..ddpg import DDPG
from ..her_sampler import make_sample_her_transitions

__all__ = [
    "CACHED_ENVS",
    "DEFAULT_ENV_PARAMS",
    "DEFAULT_PARAMS",
    "cached_make_env",
    "configure_ddpg",
    "configure_dims",
    "configure_her",
    "log_params",
    "prepare_params",
    "simple_goal_subtract",
]

Params = Dict[str, Any]

_OF_THE_AGENT: Params = {
    "max_u": 1.0,
    "layers": 3,
    "hidden": 256,
    "network_class": "baselines_imit.her.actor_critic:ActorCritic",
    "Q_lr": 0.001,
    "pi_lr": 0.001,
    "buffer_size": 1_000_000,
    "batch_size": 256,
    "polyak": 0.95,
    "action_l2": 1.0,
    "clip_obs": 200.0,
    "norm_eps": 0.01,
    "norm_clip": 5,
    "scope": "ddpg",
    "relative_goals": False,
}
_OF_DEMONSTRATIONS: Params = {
    "bc_loss": 0,
    "q_filter": 0,
    "num_demo": 100,
    "demo_batch_size": 128,
    "prm_loss_weight": 0.001,
    "aux_loss_weight": 0.0078,
}
DEFAULT_PARAMS: Params = {
    **_OF_THE_AGENT,
    **_OF_DEMONSTRATIONS,
    "n_cycles": 50,
    "rollout_batch_size": 2,
    "n_batches": 40,
    "n_test_rollouts": 10,
    "test_with_polyak": False,
    "random_eps": 0.3,
    "noise_eps": 0.2,
    "replay_strategy": "future",
    "replay_k": 4,
}
DEFAULT_ENV_PARAMS: dict[str, Params] = {f"FetchReach-v{version}": {"n_cycles": 10} for version in (1, 4)}
CACHED_ENVS: dict[Any, Env] = {}


def cached_make_env(make_env: Callable[[], Env]) -> Env:
    """One env for each function, to be asked for its spaces and rewards."""
    if make_env not in CACHED_ENVS:
        CACHED_ENVS[make_env] = make_env()
    return CACHED_ENVS[make_env]


def _make_env(env_id: str, subrank: int | None = None) -> Env:
    env, folder = envs.make(env_id), None if subrank is None else logger.get_dir()
    if folder is None:
        return env
    return Monitor(env, os.path.join(folder, f"{mpi.world().rank}.{subrank}"), allow_early_resets=True)


def prepare_params(kwargs: Params) -> Params:
    """Adds `make_env`, `T` and `gamma`. The agent's parameters move to `ddpg_params`, and stay with an underscore."""
    kwargs["make_env"] = functools.partial(_make_env, kwargs["env_name"])
    kwargs["T"] = cached_make_env(kwargs["make_env"]).spec.max_episode_steps
    if kwargs["T"] is None:
        raise UserError(f"{kwargs['env_name']} has no time limit. Register it with max_episode_steps.")
    kwargs["gamma"] = 1 - 1 / kwargs["T"]
    if isinstance(kwargs["max_u"], list):
        kwargs["max_u"] = np.array(kwargs["max_u"])
    if "lr" in kwargs:
        kwargs["Q_lr"] = kwargs["pi_lr"] = kwargs.pop("lr")
    kwargs["ddpg_params"] = {name: kwargs.pop(name) for name in _OF_THE_AGENT}
    kwargs.update({f"_{name}": value for name, value in kwargs["ddpg_params"].items()})
    return kwargs


def log_params(params: Params, logger: Any = logger) -> None:
    for name, value in sorted(params.items()):
        logger.info(f"{name}: {value}")


def configure_her(params: Params) -> Callable[..., Any]:
    """The sampler. Its two parameters then stay in `params` with an underscore."""
    env = cached_make_env(params["make_env"])
    env.reset()

    def reward_fun(ag_2: np.ndarray, g: np.ndarray, info: Any) -> np.ndarray:
        return env.compute_reward(ag_2, g, info)

    for name in ("replay_strategy", "replay_k"):
        if name in params:
            params[f"_{name}"] = params.pop(name)
    return make_sample_her_transitions(params["_replay_strategy"], params["_replay_k"], reward_fun)


def simple_goal_subtract(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a - b


def configure_ddpg(
    dims: dict[str, int], params: Params, reuse: bool = False, use_mpi: bool = True, clip_return: bool = True
) -> DDPG:
    """`use_mpi` has no effect, as in baselines."""
    params["ddpg_params"].update(
        {name: params.get(name, default) for name, default in _OF_DEMONSTRATIONS.items()},
        input_dims=dict(dims),
        T=params["T"],
        gamma=params["gamma"],
        rollout_batch_size=params["rollout_batch_size"],
        clip_pos_returns=True,
        clip_return=1 / (1 - params["gamma"]) if clip_return else np.inf,
        subtract_goals=simple_goal_subtract,
        sample_transitions=configure_her(params),
        info={"env_name": params["env_name"]},
    )
    return DDPG(reuse=reuse, use_mpi=use_mpi, **params["ddpg_params"])


def configure_dims(params: Params) -> dict[str, int]:
    """The sizes of o, g, u and of each entry of a step's info."""
    env = cached_make_env(params["make_env"])
    env.reset()
    obs, _, _, info = env.step(env.action_space.sample())
    dims = {"o": len(obs["observation"]), "u": env.action_space.shape[0], "g": len(obs["desired_goal"])}
    return {**dims, **{f"info_{key}": len(np.atleast_1d(value)) for key, value in info.items()}}
